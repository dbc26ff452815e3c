"""Scores the classic features, in which an occluder spoils only the patches that it covers.

The probe is coded over the nearest samples of the nearest people. The patches which that code explains
worst are set aside, and each person is scored by how well they alone reconstruct the rest.
"""

import math
from collections.abc import Sequence

import numpy as np

from crcstream.classify.arrays import unit_rows
from crcstream.matching.coding import encode, ridge_code
from crcstream.matching.shard import Arrays, Roll, Shard, largest
from crcstream.records import FeatureKind, Method
from crcstream.vision import subspaces
from crcstream.vision.features import GAUGE, GRID

_PATCHES = math.prod(GRID)
_TRUSTED = round(0.7 * _PATCHES)
_CONTESTED = 4
_ATOMS = 6
"""Rows per person in a code. With no bound, hundreds of photos of one person could reconstruct anybody."""
_SMOOTHNESS = 0.75
"""The power of a mean's coherence that brings strangers' means back below their single photos."""
_DIMENSIONS = 150


def project(features: FeatureKind, shards: Sequence[Shard]) -> Arrays:
    """For Eigenfaces and Fisherfaces, the subspace and every row's coordinates in it."""
    if features not in ("eigenfaces", "fisherfaces"):
        return {}
    rows = np.concatenate([shard.rows for shard in shards])
    counts = np.concatenate([np.diff(shard.offsets) for shard in shards]) * rows.shape[1]
    rows = rows.reshape(-1, rows.shape[2])
    if len(counts) <= _CONTESTED or not np.ptp(rows, axis=0).any():  # there is nobody to rule out
        return {}
    if features == "eigenfaces":
        subspace = subspaces.fit_eigenfaces(rows, _DIMENSIONS)
    else:
        subspace = subspaces.fit_fisherfaces(
            rows, np.repeat(np.arange(len(counts)), counts), _DIMENSIONS, shrinkage=1
        )
    return subspace._asdict() | {"coordinates": subspaces.project(subspace, rows)}


class Patches:
    """A subspace only draws up the shortlist: projected on the gallery's faces, a stranger looks like one."""

    shortlisted = _CONTESTED

    def __init__(self, roll: Roll, shards: Sequence[Shard], projection: Arrays) -> None:
        self._roll, self._shards, self._projection = roll, shards, projection
        counts = np.concatenate([np.diff(shard.offsets) for shard in shards]) * shards[0].rows.shape[1]
        self._firsts = np.cumsum(counts) - counts

    @staticmethod
    def growth(samples: int) -> float:
        """Every further sample is another chance for a stranger to find a near one."""
        return math.log(samples)

    def closeness(self, probe: np.ndarray) -> np.ndarray:
        """The cosine of each person's nearest row (people,)."""
        if "basis" in self._projection:
            subspace = subspaces.Subspace(self._projection["basis"], self._projection["centre"])
            cosines = self._projection["coordinates"] @ subspaces.project(subspace, probe)
        else:
            cosines = np.concatenate([shard.rows.reshape(-1, len(probe)) @ probe for shard in self._shards])
        return np.maximum.reduceat(cosines, self._firsts)

    def contest(self, probe: np.ndarray, people: np.ndarray, method: Method) -> tuple[np.ndarray, np.ndarray]:
        """These people, the best first, and their scores."""
        groups = [self._roll.rows(person).reshape(-1, len(probe)) for person in people.tolist()]
        groups = [rows[largest(rows @ probe, _ATOMS)] for rows in groups]
        reconstruction = unit_rows(encode(method, groups, probe).sum(axis=0))
        # The methods shrink their codes by different amounts, which says nothing about any patch.
        misfit = (probe - (probe @ reconstruction) * reconstruction)[:-1]
        patch = np.arange(len(misfit)) * _PATCHES // len(misfit)
        trusted = np.zeros(_PATCHES, bool)
        trusted[largest(-np.bincount(patch, misfit**2, _PATCHES), _TRUSTED)] = True
        seen = np.flatnonzero(trusted[patch])
        query = unit_rows(probe[seen])
        scores = np.array([_fit(unit_rows(atoms[:, seen]), query) for atoms in groups])
        # The mean of a track's crops is smoother than any photo, and a smooth face fits everybody.
        scores *= (GAUGE / max(float(probe[-1]), GAUGE)) ** _SMOOTHNESS
        order = largest(scores, _CONTESTED)
        return people[order], scores[order]


def _fit(atoms: np.ndarray, query: np.ndarray) -> float:
    code = ridge_code(atoms, query)
    # A reconstruction is blind to sign: a photographic negative fits as well as the photo.
    return math.copysign(float(query @ unit_rows(code @ atoms)), code.sum())
