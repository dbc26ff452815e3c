"""`crcstream console`."""

import logging
import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from typer import Option

from crcstream.cli.options import Config, GalleryPath, gallery_for
from crcstream.errors import SettingsError


def console(
    token: Annotated[bool, Option("--token", help="Print only the API's bearer token.")] = False,
    gallery: GalleryPath = None,
    config: Config = None,
) -> None:
    """Print the link that signs a browser in to the console. Keep it as you would a password."""
    from crcstream.console.token import token_of
    from crcstream.wire.control import Control, NotRunning

    people = gallery_for(config, gallery)
    people.read(lambda snapshot: None)  # a mistyped path gets an error, and no token of its own
    settings = people.settings
    if token:
        return print(token_of(settings))
    url, running = settings.console_url, False
    with suppress(NotRunning):
        url, running = Control(settings.gallery).status().console, True
    if not url:
        raise SettingsError("the console is turned off; `crcstream serve --console HOST:PORT` turns it on")
    if not running:
        logging.getLogger(__name__).warning("no daemon is serving this gallery; `crcstream serve` starts one")
    hosts = settings.console_hosts
    if settings.console_behind_proxy and hosts:
        url = f"https://{hosts[0]}"
    url = re.sub(r"//(0\.0\.0\.0|\[::\]):", lambda _: f"//{hosts[0] if hosts else 'localhost'}:", url)
    return print(f"{url}/#token={quote(token_of(settings), safe='')}")
