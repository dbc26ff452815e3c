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


_SFACE = Likeness(0.2, 0.42, 0.3, 0.97, 0.5, 0.03)
_LBP = Likeness(0.6, 0.84, 0.75, 0.985, 0.95, 0.005)
_PIXELS = Likeness(0.6, 0.92, 0.8, 0.998, 0.99, 0.001)


def likeness(features: FeatureKind) -> Likeness:
    return {"sface": _SFACE, "onnx": _SFACE, "lbp": _LBP}.get(features, _PIXELS)
