"""`crcstream calibrate`."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crcstream.cli.options import (
    Config,
    GalleryPath,
    Json,
    MethodName,
    ModelsPath,
    Rate,
    count,
    gallery_for,
    print_json,
)
from crcstream.errors import SettingsError

if TYPE_CHECKING:
    from crcstream.calibrate import Calibration

log = logging.getLogger(__name__)


def calibrate(
    # An option takes one value, so the paths after the first, as a shell pattern gives them, are arguments.
    more: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="More paths for --strangers.")
    ] = None,
    strangers: Annotated[
        list[str] | None,
        Option(
            "--strangers", metavar="PATH...", help="Photos, videos or folders of people who are not enrolled."
        ),
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the shipped calibration.")] = False,
    json: Json = False,
    method: MethodName = None,
    false_name_rate: Rate = None,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Fit the naming threshold to this site's strangers. Nothing of their faces is kept."""
    if reset == bool(strangers) or (reset and more):
        raise SettingsError("give either --strangers PATH... or --reset")
    people = gallery_for(config, gallery, models=models, method=method, false_name_rate=false_name_rate)

    import crcstream.calibrate

    if not strangers:
        removed = crcstream.calibrate.reset(people)
        if json:
            return print_json({"removed": removed})
        return print(
            "The site's calibration is removed." if removed else "This gallery has no site calibration."
        )
    result = crcstream.calibrate.calibrate(people, [*strangers, *(more or [])])
    for file, reason in result.skipped:
        log.warning("%s: skipped: %s", file, reason)
    for file, name in result.enrolled:
        log.warning("%s: a face was left out: it seems to be %r, who is enrolled", file, name)
    for file, name in result.lookalikes:
        log.warning(
            "%s: counted as a look-alike of %r; if it is them, calibrate again without it", file, name
        )
    return print_json(result._asdict()) if json else _show(result, people.settings.false_name_rate)


def _show(result: "Calibration", rate: float) -> None:
    print(f"Calibrated on {count(result.faces, 'face')} of about {count(result.strangers, 'stranger')}.")
    print(f"Named among them: {len(result.lookalikes)} before, {result.still_named} now.")
    print(f"Expected false-name rate: {100 * result.false_name_rate:.2g}% (the setting is {100 * rate:g}%).")
    if result.miss_rate is None:
        print("Expected miss rate: unknown until somebody has two samples.")
    else:
        before = "" if result.miss_rate_before is None else f" ({result.miss_rate_before:.1%} before)"
        print(f"Expected miss rate: {result.miss_rate:.1%}{before}, on views like the enrolled ones.")
    if result.strangers * rate < 3:
        log.info("The false-name rate is extrapolated: measuring it would take %.0f strangers.", 3 / rate)
