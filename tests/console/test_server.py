"""Where and how the console listens."""

import socket
import ssl
import stat
from urllib.parse import unquote

import httpx
import pytest

from tests.outputs.certificates import self_signed
from tests.support.processes import Served, free_port, run


@pytest.mark.parametrize(
    ("host", "env", "status", "cause"),
    [
        ("127.0.0.1", {}, 1, "already in use"),
        ("0.0.0.0", {}, 2, "console_behind_proxy"),
        ("127.0.0.1", {"CRCSTREAM_CONSOLE_CERTIFICATE": __file__}, 2, "not a PEM certificate"),
    ],
)
def test_serve_stops_where_the_console_cannot_listen_safely(gallery, own, host, env, status, cause):
    port = own(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    done = run("serve", "--gallery", gallery, "--console", f"{host}:{port}", status=status, env=env)
    assert cause in done.stderr


def test_the_printed_link_opens_a_console_with_tls_and_a_private_token(gallery, own, tmp_path):
    certificate, key = self_signed(tmp_path)
    config = tmp_path / "config.yaml"
    config.write_text(
        f"console_certificate: {certificate}\nconsole_key: {key}\nconsole_hosts: [faces.example]"
    )
    address = f"127.0.0.1:{free_port()}"
    daemon = own(Served(gallery, "--console", address, "--config", config))
    daemon.status()
    url, _, token = unquote(run("console", "--gallery", gallery).stdout.strip()).partition("/#token=")
    assert url == f"https://{address}" and len(token) >= 32 and token not in daemon.log
    assert stat.S_IMODE((gallery / "console" / "token").stat().st_mode) == 0o600

    trust = ssl.create_default_context(cafile=certificate)
    http = own(httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=90))
    assert http.get("/api/people").status_code == 401
    http.headers.update({"Authorization": f"Bearer {token}"})
    for proxied in ({}, {"Host": "faces.example"}, {"Origin": "https://faces.example"}):
        assert len(http.get("/api/people", headers=proxied).json()) == 3
    with http.stream("GET", "/api/events/stream") as stream:
        assert daemon.stop() == 0
        assert stream.read().startswith(b": listening")  # it was ended, and not cut off
