"""Decides which requests reach the application at all, and marks every answer as private."""

import hmac
import ipaddress
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crcstream.addresses import is_loopback, split_host_port
from crcstream.settings import Settings

STATIC = Path(__file__).parent / "static"
PAGE = STATIC / "index.html"
MAX_BODY = 64_000_000

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_PRIVATE = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """The token travels only in a header: a cookie would go to the host's every port, and with forgeries."""

    def __init__(self, app: ASGIApp, settings: Settings, token: str) -> None:
        self._app, self._token = app, token.encode()
        listening = split_host_port(settings.console or "")[0].lower()
        self._everywhere = listening in ("0.0.0.0", "::")
        self._proxies = {_host_of(f"//{host}") for host in settings.console_hosts} - {""}
        own = socket.gethostname().lower()
        self._hosts = {listening, *self._proxies, *((own, f"{own}.local") if self._everywhere else ())}
        self._public = {"/", "/healthz", *(f"/static/{file.name}" for file in STATIC.iterdir())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        # Routing on the undecoded path keeps a %2F in a name apart from the slashes between segments.
        scope["path"] = scope["raw_path"].decode("latin-1")
        await (self._refusal(scope["path"], Headers(scope=scope)) or self._app)(scope, receive, send_private)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if not self._knows(_host_of(f"//{headers.get('host', '')}")):
            return _error(
                400, "this host name is not the console's; if it should be, add it to console_hosts"
            )
        if path in self._public:
            return None
        if self._is_cross_site(headers):
            return _error(403, "requests from other sites are refused")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            token.strip().encode("latin-1"), self._token
        ):
            if path == "/docs":  # a browser gets the sign-in page, which goes on to the reference
                return FileResponse(PAGE, 401, _CHALLENGE)
            return _error(401, "send `Authorization: Bearer TOKEN`; `crcstream console --token` prints it")
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return _error(413, f"a request can have at most {MAX_BODY // 10**6} MB")
        return None

    def _knows(self, host: str) -> bool:
        with suppress(ValueError):
            # Only a name can be made to point here by someone else's DNS.
            if self._everywhere and ipaddress.ip_address(host):
                return True
        return host in self._hosts or (is_loopback(host) and host != "lo")

    def _is_cross_site(self, headers: Headers) -> bool:
        if origin := headers.get("origin"):
            return origin.partition("://")[2] != headers["host"] and _host_of(origin) not in self._proxies
        elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return elsewhere and headers.get("sec-fetch-mode") != "navigate"


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, _CHALLENGE if status == 401 else None)
