"""Representation-based classifiers: arrays in, arrays out.

The estimators named here load scikit-learn, so they are imported on first use. The solvers beneath them need
only NumPy and numba, which keeps the daemon's workers small.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crcstream.classify.estimators import (
        CRCRLS,
        LGSR,
        LLC,
        LRC,
        RNS,
        SRC,
        GroupSRC,
        PartitionedVote,
        RobustCRC,
        RobustSRC,
    )

__all__ = [
    "CRCRLS",
    "LGSR",
    "LLC",
    "LRC",
    "RNS",
    "SRC",
    "GroupSRC",
    "PartitionedVote",
    "RobustCRC",
    "RobustSRC",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("crcstream.classify.estimators"), name)
