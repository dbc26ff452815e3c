"""The daemon's own scorer as a method, so that it can be set beside the papers'."""

from typing import cast, get_args

import numpy as np

from crcstream import records
from crcstream.classify.arrays import Floats
from crcstream.errors import SettingsError
from crcstream.evaluation.methods import Enrolled, Judge, Verdicts
from crcstream.matching.dictionary import assemble, sample_rows
from crcstream.matching.matcher import Matcher

DAEMON = "daemon"


class DaemonMethod:
    """`daemon`, or `daemon:M` for `serve --method M`. It needs the daemon's features, in `Features.embed`."""

    partitioned = False

    def __init__(self, name: str) -> None:
        self.name = name
        method = name.partition(":")[2] or "crc-rls"
        if method not in get_args(records.Method):
            raise SettingsError(f"{name}: the daemon's methods are {', '.join(get_args(records.Method))}")
        self._method = cast(records.Method, method)

    def fit(self, enrolled: Enrolled) -> Judge:
        kind, describe = cast(records.FeatureKind, enrolled.features.kind), enrolled.features.embed
        assert describe is not None
        pairs = zip(enrolled.crops, enrolled.samples, strict=True)
        rows = np.array([sample_rows(kind, describe, crop, own) for crop, own in pairs])
        people = np.unique(enrolled.labels)
        dictionary = assemble(kind, [rows[enrolled.labels == person] for person in people])
        matcher = Matcher(kind, *dictionary, self._method, None)

        def judge(probes: Floats) -> Verdicts:
            rankings = [matcher.rank(probe) for probe in probes]
            # The daemon never names an ambiguous match, however high its score.
            confidence = [-np.inf if ranking.ambiguous else ranking.score for ranking in rankings]
            return Verdicts(people[[ranking.person for ranking in rankings]], np.array(confidence))

        return judge
