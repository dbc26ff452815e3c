"""Fits crcstream/matching/calibration.json, on the fitting part of the benchmark data only."""

import itertools
import json

import numpy as np

from benchmarks.openset import faces
from crcstream.classify.arrays import unit_rows
from crcstream.matching.dictionary import assemble
from crcstream.matching.odds import SHIPPED_SAFETY
from crcstream.matching.ranker import Ranker
from crcstream.matching.tails import Tail, fit_tail
from crcstream.records import FeatureKind

OUTPUT = faces.ROOT / "crcstream" / "matching" / "calibration.json"
PHOTOS = 5
KIN = 0.55
DEEP = 1e-4
"""The chance per pair at which two tails are compared."""


def stranger_scores(
    features: FeatureKind, people: list[np.ndarray], size: int, photos: int, lift: float, probes: int
) -> np.ndarray:
    """Best scores of the people left out of random galleries. Those with enough photos are enrolled first."""
    rng, scores = np.random.default_rng(0), []
    while len(scores) < probes:
        order = sorted(rng.permutation(len(people)), key=lambda i: len(people[i]) < PHOTOS)
        enrolled = [rng.permutation(people[i])[:photos] for i in order[:size]]
        ranker = Ranker(features, *assemble(features, enrolled), "crc-rls", lift)
        others = rng.permutation(np.concatenate([people[i][:, 0] for i in order[size:]]))
        scores += [ranker.lead(probe).score for probe in others[:500]]
    return np.array(scores)


def upper_tail(scores: np.ndarray, size: int) -> Tail:
    return fit_tail(scores, size, share=0.1)


def unrelated(people: list[np.ndarray]) -> list[np.ndarray]:
    """LFW has siblings, and one photo under two names. No tail describes those, and a few would bend it."""
    means = unit_rows([rows[:, 0].mean(axis=0) for rows in people])
    kin = np.tril(means @ means.T, -1).max(axis=1) > KIN
    return [rows for rows, related in zip(people, kin, strict=True) if not related]


def fit_lift(features: FeatureKind, people: list[np.ndarray], size: int, probes: int) -> float:
    one, several = (stranger_scores(features, people, size, photos, 0, probes) for photos in (1, PHOTOS))
    growth = Ranker(features, *assemble(features, people[:1]), "crc-rls", 0).scorer.growth
    return float(np.quantile(several, 0.99) - np.quantile(one, 0.99)) / (growth(PHOTOS) - growth(1))


def camera_crowd(passes: list[np.ndarray], means: list[np.ndarray], lift: float, alone: Tail) -> int:
    """Enrol each pass alone: how many LFW people would give the other passes' track means the same rate?"""
    scores = []
    for i, rows in enumerate(passes):
        ranker = Ranker("sface", *assemble("sface", [rows]), "crc-rls", lift)
        scores += [ranker.lead(mean).score for j, mean in enumerate(means) if j != i % len(means)]
    return round(SHIPPED_SAFETY * max(1, 1e-3 / alone.chance(fit_tail(scores, 1, 0.5).score(1e-3))))


def fit_sface(arguments) -> dict:
    lens = faces.open_lens(arguments.models, "neural")
    files = faces.lfw_people(arguments.data, "fit") + [
        [f] for f in faces.lfw_strangers(arguments.data, "fit")
    ]
    people = unrelated([rows for rows in faces.photo_rows(lens, files) if len(rows)])
    lift, sizes = fit_lift("sface", people, 16, 20000), [1, 4, 16, 64, 256]
    tails = [upper_tail(stranger_scores("sface", people, size, PHOTOS, lift, 40000), size) for size in sizes]
    walks = faces.doorway_passes(lens, arguments.data)["fit"]
    rows, means = [faces.enrolled_from(lens, walk) for walk in walks], list(map(faces.track_mean, walks))
    stills = [kept[i % len(kept), None] for i in range(12) for kept in rows]
    crowds = [camera_crowd(passes, means, lift, tails[0]) for passes in (stills, rows)]
    return entry(lift, sizes, tails) | {"camera_crowds": crowds}


def fit_classic(arguments, features: FeatureKind) -> dict:
    """Each set was taken with one camera, so the worst of them holds the margin for that."""
    lens = faces.open_lens(arguments.models, "classic", features)
    splits = (faces.orl_people, faces.yale_people, faces.lfw_people)
    sets = [faces.photo_rows(lens, split(arguments.data, "fit")) for split in splits]
    lift = min(fit_lift(features, people, 4, 3000) for people in sets)
    if features != "lbp":  # their tails differ too much from camera to camera to ship one
        return {"lift": round(lift, 4)}
    sizes = [1, 8]
    tails = []
    for size in sizes:
        trials = itertools.product(sets, (1, PHOTOS))
        fits = [
            upper_tail(stranger_scores(features, people, size, n, lift, 6000), size) for people, n in trials
        ]
        tails.append(max(fits, key=lambda tail: tail.score(DEEP)))
    return entry(lift, sizes, tails)


def entry(lift: float, sizes: list[int], tails: list[Tail]) -> dict:
    centres, spreads = np.round(tails, 4).T.tolist()
    return {"lift": round(lift, 4), "people": sizes, "centres": centres, "spreads": spreads}


def main() -> None:
    arguments = faces.parser(__doc__).parse_args()
    fitted = {"sface": fit_sface(arguments)} | {
        kind: fit_classic(arguments, kind) for kind in ("lbp", "pixels")
    }
    lines = ",\n".join(f'  "{kind}": {json.dumps(numbers)}' for kind, numbers in fitted.items())
    OUTPUT.write_text(f"{{\n{lines}\n}}\n")
    print(OUTPUT.read_text(), end="")


if __name__ == "__main__":
    main()
