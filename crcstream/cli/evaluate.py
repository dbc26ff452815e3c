"""`crcstream evaluate`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crcstream.cli.options import (
    Config,
    Json,
    ModelsPath,
    PresetName,
    count,
    print_json,
    print_table,
    settings_for,
)
from crcstream.errors import InputError, SettingsError

if TYPE_CHECKING:
    from crcstream.evaluation.damage import Damage
    from crcstream.evaluation.experiment import Result

log = logging.getLogger(__name__)

_METHODS_HELP = (
    "Repeatable: crc-rls, r-crc, s-src, r-src, rns-l1, rns-l2, lrc, group-src, llc, lgsr, nn, knn or svm, "
    "with settings as in lgsr:sigma=0.5,alpha_group=0.01. blocks-M votes by blocks of pixels; daemon or "
    "daemon:M scores as serve does. [default: crc-rls and nn, and daemon for photos or embeddings]"
)
_FEATURES_HELP = (
    "Any of pixels, eigenfaces, fisherfaces, lbp, sface and onnx. "
    "[default: the preset's for photos; eigenfaces,lbp for crops]"
)


def _option(name: str, metavar: str, text: str, **limits: Any) -> Any:
    return Option(name, metavar=metavar, help=text, **limits)


def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="One folder of photos or face crops per person.")],
    method: Annotated[list[str] | None, _option("--method", "M", _METHODS_HELP)] = None,
    features: Annotated[list[str] | None, _option("--features", "LIST", _FEATURES_HELP)] = None,
    dimensions: Annotated[str, _option("--dimensions", "LIST", "For Eigenfaces and Fisherfaces.")] = "300",
    crops: Annotated[
        bool | None, Option("--crops/--photos", help="Ready crops or whole photos. [default: by their size]")
    ] = None,
    size: Annotated[str | None, _option("--size", "WxH", "Resize crops for the classic features.")] = None,
    equalise: Annotated[bool, Option("--equalise", help="Equalise their histograms too.")] = False,
    train: Annotated[
        int | None, _option("--train", "N", "Pictures enrolled per person. [default: half]", min=1)
    ] = None,
    strangers: Annotated[str, _option("--strangers", "PERCENT", "People left out as strangers.")] = "20",
    splits: Annotated[int, _option("--splits", "N", "Random splits to average.", min=1)] = 3,
    seed: Annotated[int, _option("--seed", "N", "Fixes the splits and the damage.", min=0)] = 0,
    occlusion: Annotated[str, _option("--occlusion", "LIST", "Percentages of a probe to hide.")] = "",
    occluder: Annotated[Path | None, _option("--occluder", "FILE", "The picture that hides them.")] = None,
    corruption: Annotated[str, _option("--corruption", "LIST", "Percentages of pixels to randomise.")] = "",
    sci: Annotated[bool, Option("--sci", help="Reject strangers by SCI instead of by residual.")] = False,
    plots: Annotated[Path | None, _option("--plots", "DIR", "Draw charts into this folder.")] = None,
    json: Json = False,
    preset: PresetName = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Compare methods and features on a folder of labelled faces."""
    settings = settings_for(config, models=models, preset=preset)
    counts = tuple(_parse("--dimensions", dimensions, int, 1, 10**6))
    sides = _parse("--size", size, int, 1, 4096, separator="x", length=2) if size is not None else None
    (left_out,) = _parse("--strangers", strangers, float, 0, 100, length=1)
    damages = _damages(occlusion, corruption, occluder)

    from crcstream.evaluation.folder import Plan, evaluate_folder

    plan = Plan(
        methods=list(dict.fromkeys(method or [])),
        sci=sci,
        features=list(dict.fromkeys(kind for listed in features or [] for kind in listed.split(","))),
        dimensions=counts,
        cropped=crops,
        size=(sides[0], sides[1]) if sides else None,
        equalise=equalise,
        train=train,
        strangers=left_out / 100,
        splits=splits,
        seed=seed,
        damages=damages,
    )
    results = evaluate_folder(folder, plan, settings)
    _show(results, json)
    if plots:
        from crcstream.evaluation.plots import save_plots

        files = save_plots(results, plots)
        log.info(
            "drew %s", ", ".join(map(str, files)) or "nothing: no strangers, damage or dimensions to vary"
        )


def _parse(
    flag: str,
    text: str,
    kind: Callable[[str], Any],
    least: int,
    most: int,
    separator: str = ",",
    length: int = 0,
) -> list[Any]:
    try:
        values = [kind(part) for part in text.lower().split(separator)]
    except ValueError:
        values = []
    if not values or length not in (0, len(values)) or not all(least <= value <= most for value in values):
        wanted = "a number" if length == 1 else f"{length or 'one or more'} numbers, joined by '{separator}',"
        raise SettingsError(f"{flag} needs {wanted} from {least} to {most}, not {text!r}")
    return values


def _damages(occlusion: str, corruption: str, occluder: Path | None) -> "list[Damage]":
    hidden = _parse("--occlusion", occlusion, float, 0, 100) if occlusion else []
    noisy = _parse("--corruption", corruption, float, 0, 100) if corruption else []

    from crcstream.evaluation.damage import Damage
    from crcstream.vision.photos import read_photo

    try:
        picture = read_photo(occluder).pixels if occluder else None
    except InputError as error:
        raise InputError(f"{occluder}: {error}") from None
    return [
        Damage(),
        *(Damage("occlusion", percent / 100, picture) for percent in sorted(set(hidden) - {0})),
        *(Damage("corruption", percent / 100) for percent in sorted(set(noisy) - {0})),
    ]


def _show(results: "list[Result]", json: bool) -> None:
    if json:
        from dataclasses import asdict

        for result in results:
            print_json(asdict(result))
        return
    first = results[0]
    log.info(
        "%s enrolled with %s; %s of them and %d of strangers",
        count(first.people, "person", "people"),
        count(first.enrolled, "picture"),
        count(first.probes, "probe"),
        first.strangers,
    )
    header = "features", "dims", "method", "damage", "rank-1", "at 1%", "at 10%", "feature ms", "method ms"
    print_table(header, map(_row, results))


def _row(result: "Result") -> list[object]:
    return [
        result.features,
        result.dimensions,
        result.method,
        f"{100 * result.damage_share:g}% {result.damage}" if result.damage_share else None,
        f"{100 * result.rank1:.1f} ± {100 * result.rank1_sd:.1f}",
        *(f"{100 * result.roc[rate]:.1f}" if result.roc else None for rate in (0.01, 0.1)),
        f"{result.feature_ms:.3f}",
        f"{result.method_ms:.3f}",
    ]
