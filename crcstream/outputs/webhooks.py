"""POSTs events to the configured addresses: signed, in order, and at least once."""

import asyncio
import hmac
import itertools
import logging
import ssl
import threading
import time

import httpx

from crcstream.daemon.orders import Tether
from crcstream.errors import SettingsError
from crcstream.outputs.backlog import Backlog
from crcstream.outputs.notes import notes_folder
from crcstream.outputs.roster import Roster
from crcstream.outputs.tap import follow, subscribe_within
from crcstream.records import Event
from crcstream.settings import Settings, Webhook

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60.0
PARTING_S = 3.0
_WORTH_RETRYING = {408, 425, 429}
"""Besides every 5xx."""


def run(tether: Tether) -> None:
    settings = tether.orders.settings
    roster = Roster(settings.gallery)
    with subscribe_within(settings.gallery, timeout=0.25) as events:
        senders = [Sender(i, hook, settings, roster) for i, hook in enumerate(settings.webhooks, 1)]
        cursors = {sender.backlog.cursor.path for sender in senders}
        for path in set(notes_folder(settings.gallery).glob("webhook-*")) - cursors:
            path.unlink()
        for sender in senders:
            sender.start()
        for event in follow(tether, events):
            sealed = event and roster.sealed(event)
            for sender in senders:
                if not sender.is_alive():
                    raise RuntimeError(f"{sender.name} has crashed")
                if sealed:
                    sender.backlog.add(sealed)
    deadline = time.monotonic() + PARTING_S
    for sender in senders:
        sender.backlog.close()
    for sender in senders:
        sender.join(max(0, deadline - time.monotonic()))


class Sender(threading.Thread):
    """Known in the log by its number alone, since any part of its address may be a secret."""

    def __init__(self, number: int, hook: Webhook, settings: Settings, roster: Roster) -> None:
        super().__init__(name=f"webhook {number}", daemon=True)
        try:
            self._url = httpx.URL(hook.url)
            if not self._url.host or not 0 < (self._url.port or 80) < 65536:
                raise ValueError
        except (httpx.InvalidURL, ValueError):
            raise SettingsError(f"the url of {self.name} has no valid host and port") from None
        self._hook, self._roster = hook, roster
        self._secret = hook.secret.reveal().encode() if hook.secret else None
        self._failing = False
        self.backlog = Backlog(hook, settings, roster)

    def run(self) -> None:
        # Asynchronous only so that the timeout bounds a whole attempt, and not each read of a trickle.
        verify = self._url.scheme == "https" and ssl.create_default_context()
        client = httpx.AsyncClient(verify=verify, trust_env=False, follow_redirects=False, timeout=None)
        with asyncio.Runner() as runner:
            while (event := self.backlog.take()) and self._deliver(runner, client, event):
                self.backlog.advance(event.seq)

    def _deliver(self, runner: asyncio.Runner, client: httpx.AsyncClient, event: Event) -> bool:
        """False if the daemon stops first; the event is then sent after its next start."""
        for attempt in itertools.count():
            fault, passing = runner.run(self._post(client, self._roster.named(event)))
            if not fault:
                if self._failing:
                    log.info("%s is reached again", self.name)
                self._failing = False
                break
            if not passing or attempt == self._hook.retries:
                log.error("%s: gave up on event %d: %s", self.name, event.seq, fault)
                break
            if not self._failing:
                log.warning("%s: %s; trying again", self.name, fault)
            self._failing = True
            if not self.backlog.pause(min(FIRST_PAUSE_S * 2**attempt, LONGEST_PAUSE_S)):
                return False
        return True

    async def _post(self, client: httpx.AsyncClient, event: Event) -> tuple[str | None, bool]:
        """What went wrong, if anything, and whether that may pass."""
        body = event.to_json()
        headers = {"Content-Type": "application/json", "User-Agent": "crcstream"}
        headers["X-Crcstream-Event"] = event.type
        if self._secret is not None:
            headers["X-Crcstream-Signature"] = f"sha256={hmac.digest(self._secret, body, 'sha256').hex()}"
        try:
            # Streamed, so that the answer's body, which may be of any size, is never read.
            async with (
                asyncio.timeout(self._hook.timeout),
                client.stream("POST", self._url, content=body, headers=headers) as answer,
            ):
                status = answer.status_code
        except TimeoutError:
            return f"no answer within {self._hook.timeout:g} s", True
        except (httpx.HTTPError, OSError) as error:
            return _cause(error), True
        if answer.is_success:
            return None, False
        note = ", and redirects are not followed" if answer.is_redirect else ""
        return f"the answer was HTTP {status}{note}", answer.is_server_error or status in _WORTH_RETRYING


def _cause(error: BaseException) -> str:
    """In our own words, because a library's may quote the address."""
    link: BaseException | None = error
    while link:
        if isinstance(link, ssl.SSLCertVerificationError):
            return "its certificate is not trusted, or is for another host"
        link = link.__cause__ or link.__context__
    return "cannot connect" if isinstance(error, httpx.ConnectError) else "the connection broke"
