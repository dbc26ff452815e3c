"""`crcstream gallery ...`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from crcstream.cli.enroll import report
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
    print_table,
)

log = logging.getLogger(__name__)

app = Typer(help="List, erase, check and move enrolled people.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="NAME")]
File = Annotated[Path, Argument(metavar="FILE")]


@app.command("list")
def list_(json: Json = False, gallery: GalleryPath = None, config: Config = None) -> None:
    """Who is enrolled, with how many samples."""
    people = gallery_for(config, gallery).people()
    if json:
        for person in people:
            print_json({"name": person.name, "samples": person.samples})
    elif people:
        print_table(("NAME", "SAMPLES"), ((person.name, person.samples) for person in people))
    else:
        log.info("Nobody is enrolled; `crcstream enroll NAME PHOTO...` adds someone.")


@app.command()
def samples(name: Name, json: Json = False, gallery: GalleryPath = None, config: Config = None) -> None:
    """A person's samples and "not this person" examples, and where each came from."""
    people = gallery_for(config, gallery)
    own = people.read(lambda snapshot: snapshot.person(name).samples)
    rows = [
        (i + 1, "own" if i < own else "excluded", str(origin))
        for i, origin in enumerate(people.samples(name)["origin"])
    ]
    if json:
        for row in rows:
            print_json(dict(zip(("sample", "kind", "origin"), row, strict=True)))
    else:
        print_table(("SAMPLE", "KIND", "ORIGIN"), rows)


@app.command()
def remove(
    name: Name,
    sample: Annotated[
        list[int] | None, Option(metavar="N", help="Erase only this sample; repeatable.")
    ] = None,
    gallery: GalleryPath = None,
    config: Config = None,
) -> None:
    """Erase a person: their crops, features and name, in the journal too."""
    people = gallery_for(config, gallery)
    if sample:
        people.remove_samples(name, [number - 1 for number in sample])
        print(f"Erased {count(len(set(sample)), 'sample')} of {name}.")
    else:
        people.remove(name)
        print(f"Erased {name}.")


@app.command()
def rename(
    name: Name,
    new_name: Annotated[str, Argument(metavar="NEW_NAME")],
    gallery: GalleryPath = None,
    config: Config = None,
) -> None:
    """Change a person's name, in their history too."""
    gallery_for(config, gallery).rename(name, new_name)
    print(f"Renamed {name} to {new_name}.")


@app.command()
def exclude(
    name: Name,
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Photos or videos of the look-alike, alone.")
    ],
    json: Json = False,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Add "not this person" examples of someone mistaken for NAME. Their face is stored."""
    report(gallery_for(config, gallery, models=models).exclude(name, *paths), json, "counter-example")


@app.command()
def audit(json: Json = False, gallery: GalleryPath = None, config: Config = None) -> None:
    """List doubtful samples, and people who could be confused."""
    doubts = gallery_for(config, gallery).audit()
    for doubt in doubts:
        which = f"{doubt.name}, sample {doubt.sample} ({doubt.origin})"
        text = {
            "unlike": f"{which}: unlike their other samples",
            "misfiled": f"{which}: looks more like {doubt.other}",
            "confusable": f"{doubt.name} and {doubt.other} look alike, or are one person",
        }[doubt.kind]
        print_json(doubt._asdict()) if json else print(f"{text} (similarity {doubt.similarity:.2f})")
    log.info(
        "`crcstream gallery remove NAME --sample N` erases one sample." if doubts else "Nothing doubtful."
    )


@app.command()
def verify(gallery: GalleryPath = None, config: Config = None) -> None:
    """Check every stored byte against its hash."""
    faults = gallery_for(config, gallery).verify()
    for fault in faults:
        log.error("damaged: %s", fault)
    if faults:
        raise Exit(1)
    print("The gallery is sound.")


@app.command()
def rebuild(
    preset: PresetName = None,
    features: FeatureName = None,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Make the features again from the kept crops, optionally of another kind."""
    people = gallery_for(config, gallery, models=models, preset=preset, features=features)
    people.rebuild(people.settings.preset, people.settings.features)
    print(
        f"Rebuilt {count(len(people.people()), 'person', 'people')} with {people.recipe.features} features."
    )


@app.command()
def export(file: File, gallery: GalleryPath = None, config: Config = None) -> None:
    """Write the whole gallery to one file. Erasing someone later doesn't reach that file."""
    gallery_for(config, gallery).export(file)
    print(f"Exported to {file}.")


@app.command("import")
def import_(
    file: File, gallery: GalleryPath = None, models: ModelsPath = None, config: Config = None
) -> None:
    """Add the people of an exported gallery. Nobody who is here already is changed."""
    added = gallery_for(config, gallery, models=models).import_(file)
    for name in (name for name in added if not added[name]):
        log.warning("%s: skipped: already enrolled here", name)
    print(f"Imported {count(sum(added.values()), 'person', 'people')}.")
