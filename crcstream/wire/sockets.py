"""ZeroMQ sockets with safe options: bounded, private, and encrypted beyond this machine."""

import os
import socket as unix
import stat
from pathlib import Path

import zmq

from crcstream.addresses import leaves_machine
from crcstream.errors import SettingsError, WireError
from crcstream.files import private_folder
from crcstream.wire.keys import ClientKey

MAX_IPC_PATH = 107


def new_socket(context: zmq.Context, kind: int, max_message: int, queue: int = 1000) -> zmq.Socket:
    socket = context.socket(kind)
    socket.linger = 0
    socket.maxmsgsize = max_message
    socket.sndhwm = socket.rcvhwm = queue
    socket.reconnect_ivl, socket.reconnect_ivl_max = 50, 1000
    socket.connect_timeout = 2000
    socket.handshake_ivl = 5000
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 3
    return socket


def _ipc_path(endpoint: str) -> Path | None:
    if not endpoint.startswith("ipc://"):
        return None
    path = endpoint.removeprefix("ipc://")
    if len(os.fsencode(path)) > MAX_IPC_PATH:
        raise SettingsError(f"a socket's path can have at most {MAX_IPC_PATH} bytes: {path}")
    return Path(path)


def _is_live(path: Path) -> bool:
    with unix.socket(unix.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(path)) == 0


def bind(socket: zmq.Socket, endpoint: str, for_group: bool = False) -> None:
    """`for_group` opens an ipc socket to its folder's group, if that folder is closed to everyone else."""
    path = _ipc_path(endpoint)
    taken = WireError(
        f"{endpoint} is in use, probably by another daemon: stop it, or choose another endpoint"
    )
    mask = os.umask(0o077)
    try:
        if path:
            private_folder(path.parent)
            # libzmq would delete whatever is at the path, even a live socket or somebody's file.
            if path.exists() and not path.is_socket():
                raise WireError(f"{path} exists and is not a socket")
            if _is_live(path):
                raise taken
        socket.ipv6 = "[" in endpoint
        socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        if path:
            shared = for_group and path.parent.stat().st_mode & (stat.S_IXGRP | stat.S_IRWXO) == stat.S_IXGRP
            path.chmod(0o660 if shared else 0o600)
    except (zmq.ZMQError, OSError) as error:
        raise (
            taken
            if error.errno == zmq.EADDRINUSE
            else WireError(f"cannot listen on {endpoint}: {error.strerror}")
        ) from None
    finally:
        os.umask(mask)


def connect(socket: zmq.Socket, endpoint: str, key: ClientKey | None = None) -> None:
    """`key` is used for any tcp endpoint, and is required for one beyond loopback."""
    if leaves_machine(endpoint) and not key:
        raise SettingsError(
            f"{endpoint} is on another host, which needs a key: give --key FILE from `crcstream keys make`"
        )
    if path := _ipc_path(endpoint):
        try:
            path.stat()
        except PermissionError:
            raise WireError(
                f"{path} is closed to this user: join the group that owns {path.parent}"
            ) from None
        except OSError:
            pass  # the daemon may start later
    elif key:
        socket.curve_serverkey = key.server_key.encode()
        socket.curve_publickey, socket.curve_secretkey = key.public_key.encode(), key.secret_key.encode()
    socket.ipv6 = "[" in endpoint
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise SettingsError(f"cannot connect to {endpoint}: {error.strerror}") from None
