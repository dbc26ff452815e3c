"""The scikit-learn face of the solvers."""

from crcstream.classify.estimators.collaborative import CRCRLS, SRC, RobustCRC, RobustSRC
from crcstream.classify.estimators.grouped import LGSR, LLC, GroupSRC
from crcstream.classify.estimators.partitioned import PartitionedVote
from crcstream.classify.estimators.subspace import LRC, RNS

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
