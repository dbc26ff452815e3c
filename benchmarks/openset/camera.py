"""Strangers on the camera that people were enrolled from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.openset import faces
from crcstream.classify.arrays import unit_rows
from crcstream.matching.dictionary import assemble
from crcstream.matching.likeness import likeness
from crcstream.matching.matcher import Matcher
from crcstream.records import Finding
from crcstream.vision.lens import Shot
from crcstream.voting import Ballot, Reading, Rules, Sight


def names(matcher: Matcher, walk: list[Shot]) -> set[str]:
    """Whom the daemon's voting takes a pass for, from crops as far apart as ingest takes them."""

    def find(probe: np.ndarray) -> Finding:
        person, *rest = matcher.rank(unit_rows(probe))
        return Finding(str(person), *rest)

    ballot, rules, verdicts = Ballot(lambda: 1), Rules(faces.RATE, likeness("sface")), []
    for i in (0, 1, *range(4, len(walk), 5)):
        features, weight = walk[i].features, walk[i].quality.weight
        reading = Reading(features, find(features), [find(t + weight * features) for t in ballot.totals()])
        verdicts += ballot.add(Sight(i, i / 15, walk[i].box, weight), reading, rules)
    return {verdict.person for verdict in verdicts if verdict.person}


def camera_table(arguments, scratch: Path) -> Iterator[tuple]:
    lens, rng = faces.open_lens(arguments.models, "neural"), np.random.default_rng(0)
    walks = faces.doorway_passes(lens, arguments.data)["report"]
    others = faces.photo_rows(lens, [files[:5] for files in faces.lfw_people(arguments.data, "report")])
    a, c = (
        [
            max(faces.passes(lens, clip), key=len)
            for clip in sorted((arguments.data / "video/webcam" / who).iterdir())
        ]
        for who in "ac"
    )
    orders = [faces.shuffled(walks, rng) for _ in range(60)]
    alone = [([walk], [], [other for other in walks if other is not walk]) for walk in walks]
    threes = [(order[:3], [], order[3:]) for order in orders]
    webcam = [
        ([clip], [o for o in own if o is not clip], rest) for own, rest in ((a, c), (c, a)) for clip in own
    ]
    yield "Enrolled", "Strangers' tracks named", "Strangers' single frames named", "Own other clips named"
    for label, trials, company in (
        ("1 doorway pass", alone, []),
        ("3 doorway passes", threes, []),
        ("3 doorway passes and 100 LFW people", threes, others),
        ("1 webcam clip", webcam, []),
        ("1 webcam clip and 100 LFW people", webcam, others),
    ):
        tracks, frames, known = [], [], []
        for enrolled, own, strangers in trials:
            people = [faces.enrolled_from(lens, walk) for walk in enrolled] + company
            matcher = Matcher("sface", *assemble("sface", people), "crc-rls", None)
            tracks += [bool(names(matcher, walk)) for walk in strangers]
            frames += [matcher.rank(shot.features).risk <= faces.RATE for walk in strangers for shot in walk]
            known += [names(matcher, walk) == {"0"} for walk in own]
        yield label, faces.share(tracks), faces.share(frames), faces.share(known)
