"""What a plain cosine between two crops' own features says about them."""

import math
from typing import NamedTuple

from crcstream.records import FeatureKind


class Likeness(NamedTuple):
    unlike: float
    """Below this, two photos almost surely show different people."""
    same: float
    """Above this, a face in a group photo agrees with a reference photo."""
    continues: float
    """A video crop below this against its track's mean shows someone else."""
    duplicate: float
    """Above this, two crops are the same shot."""
    rival: float
    rival_per_decade: float

    def other_person(self, samples: int) -> float:
        """Above this, a new photo almost surely shows the owner of that one of `samples` enrolled samples."""
        return min(self.duplicate, self.rival + self.rival_per_decade * math.log10(max(samples, 1)))


# Read off the cosines of same-person and different-person pairs in LFW, ORL, Yale B and video. The classic
# features' pairs overlap, so their limits leave a wide band in which nothing is concluded.
_LIMITS = {
    "sface": Likeness(
        unlike=0.3, same=0.43, continues=0.32, duplicate=0.97, rival=0.56, rival_per_decade=0.03
    ),
    "onnx": Likeness(
        unlike=0.15, same=0.55, continues=0.3, duplicate=0.985, rival=0.85, rival_per_decade=0.02
    ),
    "lbp": Likeness(
        unlike=0.58, same=0.79, continues=0.75, duplicate=0.95, rival=0.85, rival_per_decade=0.01
    ),
    "pixels": Likeness(
        unlike=0.0, same=0.55, continues=0.3, duplicate=0.97, rival=0.72, rival_per_decade=0.03
    ),
}


def likeness(features: FeatureKind) -> Likeness:
    return _LIMITS.get(features, _LIMITS["pixels"])
