"""Admits encrypted connections by the keyring's allow-list, and follows that list as it changes."""

import logging
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from crcstream.errors import SettingsError
from crcstream.wire.keys import Role, read_keyring

log = logging.getLogger(__name__)

_DOORS: dict[str, tuple[Role, ...]] = {"feed": ("subscriber",), "work": ("ingest", "worker")}


class Guard:
    def __init__(self, context: zmq.Context, keyring: Path) -> None:
        self._path = keyring
        self._secret = read_keyring(keyring).secret_key
        self.roles: dict[str, Role] = {}
        """By public key."""
        self.refresh()
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.start()
        for door in _DOORS:
            self._authenticator.configure_curve_callback(door, self)

    def callback(self, door: str, key: bytes) -> bool:
        """Called by the authenticator's thread for each handshake."""
        return self.roles.get(key.decode()) in _DOORS.get(door, ())

    def protect(self, socket: zmq.Socket, door: str) -> None:
        """Encrypt the endpoints that `socket` binds from now on."""
        socket.curve_secretkey = self._secret.encode()
        socket.curve_server = True
        socket.zap_domain = door.encode()

    def refresh(self) -> set[Role]:
        """Read the list again, and return the roles of the keys that were revoked."""
        try:
            roles = {permit.public_key: permit.role for permit in read_keyring(self._path).clients.values()}
        except SettingsError as error:
            if self.roles:
                log.error("no remote client is admitted: %s", error)
            roles = {}
        revoked = {role for key, role in self.roles.items() if key not in roles}
        self.roles = roles
        return revoked

    def close(self) -> None:
        self._authenticator.stop()
