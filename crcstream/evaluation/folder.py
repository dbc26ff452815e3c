"""From a folder and the user's choices to results: reads the pictures and loads the models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

from threadpoolctl import threadpool_limits

from crcstream.errors import SettingsError
from crcstream.evaluation.daemon import DAEMON, DaemonMethod
from crcstream.evaluation.damage import Damage
from crcstream.evaluation.experiment import Result, run
from crcstream.evaluation.faces import FaceSet, Size, list_people, look_like_crops, read_aligned, read_crops
from crcstream.evaluation.features import CLASSIC, EMBEDDINGS, Features
from crcstream.evaluation.methods import Contender, Method
from crcstream.evaluation.splits import draw_split
from crcstream.records import FeatureKind, Preset
from crcstream.settings import Settings
from crcstream.vision.features import open_features
from crcstream.vision.recipes import Models, make_recipe, obtain_models, open_detector


@dataclass(frozen=True)
class Plan:
    """What to compare, and how; docs/evaluate.md describes each choice."""

    methods: Sequence[str] = ()
    sci: bool = False
    features: Sequence[str] = ()
    dimensions: tuple[int, ...] = (300,)
    cropped: bool | None = None
    size: Size | None = None
    equalise: bool = False
    train: int | None = None
    strangers: float = 0.2
    splits: int = 3
    seed: int = 0
    damages: Sequence[Damage] = (Damage(),)


def evaluate_folder(folder: Path, plan: Plan, settings: Settings) -> list[Result]:
    if unknown := [kind for kind in plan.features if kind not in CLASSIC + EMBEDDINGS]:
        raise SettingsError(
            f"{unknown[0]!r} is not a kind of features; use {', '.join(CLASSIC + EMBEDDINGS)}"
        )
    methods: list[Contender] = [
        DaemonMethod(name) if name.partition(":")[0] == DAEMON else Method(name, sci=plan.sci)
        for name in plan.methods or ["crc-rls", "nn"]
    ]
    if any(method.partitioned for method in methods) and "pixels" not in plan.features:
        raise SettingsError("voting by blocks needs --features pixels")
    people, models = list_people(folder), Models.of(settings)
    cropped = look_like_crops(people) if plan.cropped is None else plan.cropped
    preset = settings.preset or "neural"
    kinds = plan.features or (
        ["eigenfaces", "lbp"] if cropped else [make_recipe(preset, settings.features, models).features]
    )
    if not plan.methods and (not cropped or set(kinds) & set(EMBEDDINGS)):
        methods.insert(0, DaemonMethod(DAEMON))
    # Models are fetched before any picture is read, so that a missing one fails at once.
    contests = [contest for kind in kinds for contest in _contests(kind, methods, plan, preset, models)]

    @cache
    def read(aligned: bool) -> FaceSet:
        if not aligned:
            return read_crops(people)
        return read_aligned(
            people, open_detector(make_recipe(preset, "lbp", models), models), cropped=cropped
        )

    results = []
    for features, contenders in contests:
        # The daemon's features expect the daemon's alignment, whatever that of the crops.
        faces = read(not cropped or features.embed is not None)
        seeds = range(plan.seed, plan.seed + plan.splits)
        splits = [draw_split(faces.labels, seed, plan.train, plan.strangers) for seed in seeds]
        # Idle pool threads spin, and would be counted in the time per face.
        with threadpool_limits(1):
            results += run(faces, features, contenders, splits, plan.damages, plan.seed)
    return results


def _contests(
    kind: str, methods: list[Contender], plan: Plan, preset: Preset, models: Models
) -> Iterator[tuple[Features, list[Contender]]]:
    """The methods that suit a kind of features: those on the daemon's form of it, then on the papers'."""
    methods = [method for method in methods if kind == "pixels" or not method.partitioned]
    if embedded := [method for method in methods if kind in EMBEDDINGS or isinstance(method, DaemonMethod)]:
        recipe = make_recipe(preset, cast(FeatureKind, kind), models)
        obtain_models(recipe, models)
        yield Features(kind, embed=open_features(recipe, models)), embedded
    if rest := [method for method in methods if method not in embedded]:
        yield Features(kind, plan.dimensions, plan.size, plan.equalise), rest
