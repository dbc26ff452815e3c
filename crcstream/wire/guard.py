"""Admits encrypted connections by the keyring's allow-list, and follows that list as it changes."""

import logging
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from crcstream.errors import SettingsError
from crcstream.wire.keys import ClientKey, Keyring, Role, new_pair, read_keyring

log = logging.getLogger(__name__)

_DOORS: dict[str, tuple[Role, ...]] = {"feed": ("subscriber",), "work": ("ingest", "worker")}


class Guard:
    def __init__(self, context: zmq.Context, keyring: Path | None) -> None:
        """Without a keyring, only keys from `issue` are admitted."""
        self._path = keyring
        self._ring = read_keyring(keyring) if keyring else Keyring(*new_pair())
        self._issued: dict[str, Role] = {}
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

    def issue(self, role: Role) -> ClientKey:
        """A key that is written nowhere, and lasts as long as this daemon."""
        key = ClientKey(role, role, self._ring.public_key, *new_pair())
        self._issued[key.public_key] = self.roles[key.public_key] = role
        return key

    def protect(self, socket: zmq.Socket, door: str) -> None:
        """Encrypt the endpoints that `socket` binds from now on."""
        socket.curve_secretkey = self._ring.secret_key.encode()
        socket.curve_server = True
        socket.zap_domain = door.encode()

    def refresh(self) -> set[Role]:
        """Read the list again, and return the roles of the keys that were revoked."""
        try:
            permits = read_keyring(self._path).clients if self._path else {}
        except SettingsError as error:
            if self.roles != self._issued:
                log.error("no remote client is admitted: %s", error)
            permits = {}
        roles = {permit.public_key: permit.role for permit in permits.values()} | self._issued
        revoked = {role for key, role in self.roles.items() if key not in roles}
        self.roles = roles
        return revoked

    def close(self) -> None:
        self._authenticator.stop()
