"""Fits crcstream/matching/calibration.json, on the fitting part of the benchmark data only."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.openset import faces
from crcstream.matching.dictionary import assemble
from crcstream.matching.odds import SAFETY
from crcstream.matching.ranker import Ranker
from crcstream.matching.tails import Tail, fit_tail
from crcstream.records import FeatureKind

OUTPUT = faces.ROOT / "crcstream" / "matching" / "calibration.json"
PHOTOS = 5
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
    """Fitted where a pair's chance is below 2%, leaving out the very top, where LFW has wrong labels."""
    scores = np.minimum(scores, np.sort(scores)[-max(3, len(scores) // 4000)])
    return fit_tail(scores, size, min(0.5, 0.02 * size))


def fit_lift(features: FeatureKind, people: list[np.ndarray], size: int, probes: int) -> float:
    one, several = (stranger_scores(features, people, size, photos, 0, probes) for photos in (1, PHOTOS))
    growth = Ranker(features, *assemble(features, people[:1]), "crc-rls", 0).scorer.growth
    return float(np.quantile(several, 0.98) - np.quantile(one, 0.98)) / (growth(PHOTOS) - growth(1))


def camera_scores(rows: list[np.ndarray], means: list[np.ndarray], lift: float) -> Iterator[float]:
    """Each pass enrolled alone, and the other passes' track means against it."""
    for i, enrolled in enumerate(rows):
        ranker = Ranker("sface", *assemble("sface", [enrolled]), "crc-rls", lift)
        yield from (ranker.lead(mean).score for j, mean in enumerate(means) if j != i)


def fit_sface(arguments) -> dict:
    lens = faces.open_lens(arguments.models, "neural")
    files = faces.lfw_people(arguments.data, "fit") + [
        [f] for f in faces.lfw_strangers(arguments.data, "fit")
    ]
    people = [rows for rows in faces.photo_rows(lens, files) if len(rows)]
    lift, sizes = fit_lift("sface", people, 16, 20000), [1, 4, 16, 64, 256]
    tails = [upper_tail(stranger_scores("sface", people, size, PHOTOS, lift, 40000), size) for size in sizes]
    walks = faces.doorway_passes(lens, arguments.data)["fit"]
    scores = camera_scores(
        [faces.enrolled_from(lens, w) for w in walks], list(map(faces.track_mean, walks)), lift
    )
    # So few people pin a tail down poorly, so take one that is a standard error wider than fitted.
    camera = fit_tail(np.array(list(scores)), 1, 0.5).widened(len(walks), 1)
    crowd = 1e-3 / tails[0].chance(camera.score(1e-3)) - SAFETY
    return entry(lift, sizes, tails) | {"camera_crowd": round(max(crowd, 0))}


def fit_classic(arguments, features: FeatureKind) -> dict:
    """Each set was taken with one camera, so the worst of them holds the margin for that."""
    lens = faces.open_lens(arguments.models, "classic", features)
    splits = (faces.orl_people, faces.yale_people, faces.lfw_people)
    sets = [faces.photo_rows(lens, split(arguments.data, "fit")) for split in splits]
    lift = max(fit_lift(features, people, 4, 3000) for people in sets)
    if features != "lbp":  # their tails differ too much from camera to camera to ship one
        return {"lift": round(lift, 4)}
    sizes = [1, 8]
    tails = [
        max(
            (
                upper_tail(stranger_scores(features, people, size, PHOTOS, lift, 8000), size)
                for people in sets
            ),
            key=lambda tail: tail.score(DEEP),
        )
        for size in sizes
    ]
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
