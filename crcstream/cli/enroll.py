"""`crcstream enroll`."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crcstream.cli.options import (
    Config,
    FeatureName,
    GalleryPath,
    Json,
    ModelsPath,
    PresetName,
    count,
    gallery_for,
    print_json,
)
from crcstream.errors import InputError, SettingsError

if TYPE_CHECKING:
    from crcstream.gallery.enrolment import Outcome

log = logging.getLogger(__name__)


def enroll(
    name: Annotated[str | None, Argument(metavar="NAME", help="The person's name.")] = None,
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH...", help="Photos, videos or folders of them.")
    ] = None,
    tree: Annotated[Path | None, Option(metavar="DIR", help="A folder with one folder per person.")] = None,
    source: Annotated[
        str | None, Option(metavar="URL", help="Capture from a camera, by address or by its name.")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=600, help="How long to capture.")] = 8,
    force: Annotated[bool, Option("--force", help="Add photos that would be held back as doubtful.")] = False,
    preset: PresetName = None,
    features: FeatureName = None,
    json: Json = False,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Add a person from photos, videos or a camera. Ask for their consent first."""
    if bool(tree) == (name is not None) or sum(map(bool, (tree, paths, source))) != 1:
        raise SettingsError("give NAME PATH..., or NAME --source URL, or --tree DIR")
    if name and os.path.isfile(name):  # noqa: PTH113 Path.is_file raises for a very long name
        raise SettingsError(f"the person's name comes first, and {name} is a file")
    people = gallery_for(config, gallery, models=models, preset=preset, features=features)
    if tree:
        report(people.enroll_many(_people_in(tree), force), json)
    elif source:
        from crcstream.gallery.capture import enroll_from_camera

        report(enroll_from_camera(people, name or "", source, seconds, force), json)
    else:
        report(people.enroll(name or "", *paths or [], force=force), json)


def _people_in(tree: Path) -> list[tuple[str, list[Path]]]:
    from crcstream.names import clean_name
    from crcstream.vision.photos import entries

    people = []
    for entry in entries(tree):
        try:
            if not entry.is_dir():
                raise InputError("it is not in a person's folder")
            if not entries(entry):
                raise InputError("the folder is empty")
            people.append((clean_name(entry.name), [entry]))
        except (InputError, SettingsError) as error:
            log.warning("%s: skipped: %s", entry, error)
    if not people:
        raise InputError(f"{tree} has no folders of photos in it; --tree wants one for each person")
    return people


def report(outcomes: Iterable["Outcome"], json: bool, noun: str = "sample") -> None:
    """A line for each input and a total. Exits 1 if nothing was usable."""
    added: dict[str, int] = {}
    usable = seen = skipped = 0
    for outcome in outcomes:
        seen += 1
        usable += bool(outcome.added or outcome.duplicate)
        if json:
            print_json(outcome._asdict())
        if outcome.added:
            added[outcome.name] = added.get(outcome.name, 0) + outcome.added
            if not json:
                print(f"{outcome.origin}: added {count(outcome.added, noun)} for {outcome.name}")
        else:
            skipped += 1
            verb, hint = ("held back", " (--force adds it)") if outcome.held_back else ("skipped", "")
            log.warning("%s: %s: %s%s", outcome.origin, verb, outcome.reason, hint)
    if not seen:
        raise InputError("no files were found there")
    if not usable:
        raise Exit(1)
    if not json:
        who = next(iter(added)) if len(added) == 1 else count(len(added), "person", "people")
        print(
            f"Added {count(sum(added.values()), noun)} for {who}; {count(skipped, 'file')} skipped."
            if added
            else "Nothing new."
        )
