"""CURVE keys: the daemon's own pair, the allow-list of clients, and the file that a client is handed."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import zmq

from crcstream.errors import SettingsError, WireError
from crcstream.files import locked, private_folder, replacing
from crcstream.names import clean_name

Role = Literal["subscriber", "ingest", "worker"]
Z85 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]
T = TypeVar("T")


class ClientKey(msgspec.Struct):
    name: str
    role: Role
    server_key: Z85
    public_key: Z85
    secret_key: Z85


class Permit(msgspec.Struct):
    role: Role
    public_key: Z85


class Keyring(msgspec.Struct):
    public_key: Z85
    secret_key: Z85
    clients: dict[str, Permit] = {}


def _read(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except OSError as error:
        raise SettingsError(f"cannot read the keys in {path}: {error.strerror}") from None
    except ValueError:
        raise SettingsError(
            f"{path} is not the kind of key file needed here; see `crcstream keys --help`"
        ) from None


def _write(path: Path, value: msgspec.Struct) -> None:
    try:
        with replacing(path) as stream:
            stream.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
    except OSError as error:
        raise WireError(f"cannot write {path}: {error.strerror}") from None


def new_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()


def read_client_key(path: Path) -> ClientKey:
    return _read(path, ClientKey)


def read_keyring(path: Path) -> Keyring:
    if not path.exists():
        raise SettingsError(
            "an endpoint that other hosts can reach is always encrypted, and there are no keys yet: "
            "run `crcstream keys make NAME --role ROLE`, or use 127.0.0.1"
        )
    return _read(path, Keyring)


def make_key(keyring: Path, name: str, role: Role, file: Path) -> None:
    """Allow a new client, and write its key to `file`. The secret half is kept nowhere else."""
    name = clean_name(name)
    with locked(private_folder(keyring.parent)):
        ring = read_keyring(keyring) if keyring.exists() else Keyring(*new_pair())
        if name in ring.clients:
            raise WireError(f"there is a key called {name!r} already; revoke it first")
        if file.exists():
            raise WireError(f"{file} exists already")
        public, secret = new_pair()
        _write(file, ClientKey(name, role, ring.public_key, public, secret))
        ring.clients[name] = Permit(role, public)
        _write(keyring, ring)


def revoke_key(keyring: Path, name: str) -> None:
    with locked(private_folder(keyring.parent)):
        ring = read_keyring(keyring)
        if not ring.clients.pop(clean_name(name), None):
            raise WireError(f"there is no key called {name!r}; `crcstream keys list` shows them")
        _write(keyring, ring)
