"""`/healthz`, `/metrics` and `/api/status`."""

from contextlib import suppress

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from crcstream.console.api.shapes import Shape, as_json, gives, gives_json
from crcstream.console.state import Shared
from crcstream.errors import WireError
from crcstream.wire.control import Status

router = APIRouter(tags=["Health"])


class Health(Shape):
    status: str


@router.api_route("/healthz", methods=["HEAD"], include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": []}, responses={503: {"model": Health}})
def healthz(state: Shared, response: Response) -> Health:
    """200 while the daemon is ready and has a worker, otherwise 503. Needs no token, and tells no more."""
    with suppress(WireError):
        now = state.control.status()
        if now.ready and any(worker.ready for worker in now.workers):
            return Health(status="ok")
    response.status_code = 503
    return Health(status="unavailable")


@router.get("/api/status", **gives_json(Status))
def status(state: Shared) -> Response:
    """What `crcstream status --json` prints."""
    return as_json(state.control.status())


@router.get("/metrics", **gives("text/plain"))
def metrics(state: Shared) -> Response:
    """For Prometheus."""
    return Response(state.metrics.render(), media_type=CONTENT_TYPE_LATEST)
