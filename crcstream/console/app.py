"""Puts the routes, the static files and the gate together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from crcstream.console.api import cameras, events, health, identify, people, review
from crcstream.console.api.shapes import Problem
from crcstream.console.gate import MAX_BODY, PAGE, STATIC, Gate
from crcstream.console.state import State
from crcstream.errors import CrcstreamError, GalleryError, InputError, SettingsError

_STATUSES = {SettingsError: 422, InputError: 422, GalleryError: 409}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the token, which the gate checks and the routes know nothing of."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        return schema


def make_app(state: State, token: str) -> ASGIApp:
    app = _Api(
        title="crcstream",
        version=version("crcstream"),
        description="Send `Authorization: Bearer TOKEN`; `crcstream console --token` prints it.",
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        max_body_size=MAX_BODY,
        responses={"4XX": {"model": Problem, "description": "Refused, with the cause."}},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            CrcstreamError: _failed,
            RequestValidationError: _malformed,
            ClientDisconnect: _cut,
        },
    )
    app.state.console = state
    for part in (identify, people, events, cameras, review, health):
        app.include_router(part.router)
    for path in ("/", "/docs"):
        app.add_route(path, lambda request: FileResponse(PAGE), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return Gate(app, state.settings, token)


async def _failed(_: Request, error: CrcstreamError) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return JSONResponse({"detail": str(error)}, status)


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    causes = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
    return JSONResponse({"detail": "; ".join(causes)}, 422)


async def _cut(_: Request, __: ClientDisconnect) -> JSONResponse:
    return JSONResponse({"detail": "the upload was cut short"}, 400)
