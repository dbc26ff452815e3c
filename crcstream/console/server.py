"""The console's process. It listens at once, and loads the web framework when the first caller comes."""

import errno
import os
import select
import socket
from typing import TYPE_CHECKING

from crcstream.addresses import is_loopback, split_host_port
from crcstream.console.relay import Relay
from crcstream.console.token import token_of
from crcstream.daemon.orders import Tether
from crcstream.errors import CrcstreamError, SettingsError
from crcstream.settings import Settings

if TYPE_CHECKING:
    import ssl


def run(tether: Tether) -> None:
    settings = tether.orders.settings
    token, tls = token_of(settings), _tls(settings)
    with _listen(settings) as listener:
        relay = Relay(settings.gallery)
        tether.ready()
        while not select.select([listener], [], [], 1)[0]:
            tether.pulse()
        tether.busy()  # the imports take many seconds on a small board

        from crcstream.console.web import serve

        serve(tether, listener, tls, token, relay)


def _listen(settings: Settings) -> socket.socket:
    host, port = split_host_port(settings.console or "")
    if not (is_loopback(host) or settings.console_certificate or settings.console_behind_proxy):
        raise SettingsError(
            f"{settings.console} is beyond loopback, where faces and the token would travel unencrypted: set "
            "console_certificate for TLS, or console_behind_proxy: true if a proxy provides it"
        )
    try:
        listener = socket.create_server(
            (host, port),
            family=socket.AF_INET6 if ":" in host else socket.AF_INET,
            dualstack_ipv6=host == "::",
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        hint = "; choose another with --console HOST:PORT, or give --no-console"
        raise CrcstreamError(
            f"cannot listen on {settings.console}: {cause}{hint if error.errno == errno.EADDRINUSE else ''}"
        ) from None
    # Connections inherit this. Without it, a body that follows its headers waits 40 ms for their ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls(settings: Settings) -> "ssl.SSLContext | None":
    if not settings.console_certificate:
        if settings.console_key:
            raise SettingsError("console_key needs console_certificate")
        return None
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.console_certificate, settings.console_key, password="")
    except OSError as error:
        mismatch = "they are not a PEM certificate and its unencrypted key"
        cause = mismatch if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingsError(f"cannot use console_certificate and console_key: {cause}") from None
    return context
