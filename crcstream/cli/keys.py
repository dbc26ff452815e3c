"""`crcstream keys ...`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from crcstream.cli.options import Config, Json, print_json, print_table, settings_for

app = Typer(help="Make, list and revoke the keys of other hosts.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="NAME", help="What to call the key, such as its host's name.")]


@app.command()
def make(
    name: Name,
    role: Annotated[
        Literal["subscriber", "ingest", "worker"], Option(help="The one thing that the key may do.")
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the key (NAME.key).")] = None,
    config: Config = None,
) -> None:
    """Allow a new client, and write the key file to give it."""
    from urllib.parse import quote

    from crcstream.wire.keys import make_key

    file = out or Path(f"{quote(name, safe='')}.key")
    make_key(settings_for(config).keyring, name, role, file)
    print(f"Wrote {file}. Move it to that host, and give it there as --key.")


@app.command("list")
def list_(json: Json = False, config: Config = None) -> None:
    """The clients that are allowed."""
    from crcstream.wire.keys import read_keyring

    keyring = settings_for(config).keyring
    clients = read_keyring(keyring).clients if keyring.exists() else {}
    if json:
        for name, permit in clients.items():
            print_json({"name": name, "role": permit.role, "public_key": permit.public_key})
    else:
        print_table(
            ("NAME", "ROLE", "PUBLIC KEY"), ((name, p.role, p.public_key) for name, p in clients.items())
        )


@app.command()
def revoke(name: Name, config: Config = None) -> None:
    """Shut a client out. A running daemon drops it within two seconds."""
    from crcstream.wire.keys import revoke_key

    revoke_key(settings_for(config).keyring, name)
    print(f"Revoked {name}.")
