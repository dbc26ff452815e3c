"""Strangers on the camera that people were enrolled from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.openset import faces
from crcstream.matching.dictionary import assemble
from crcstream.matching.matcher import Matcher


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
            # The daemon gives a track's mean half of the rate.
            tracks += [matcher.rank(faces.track_mean(walk)).risk <= faces.RATE / 2 for walk in strangers]
            frames += [matcher.rank(shot.features).risk <= faces.RATE for walk in strangers for shot in walk]
            rankings = [matcher.rank(faces.track_mean(walk)) for walk in own]
            known += [ranking.person == 0 and ranking.risk <= faces.RATE / 2 for ranking in rankings]
        yield label, faces.share(tracks), faces.share(frames), faces.share(known)
