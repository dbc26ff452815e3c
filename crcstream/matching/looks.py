"""Scores embeddings against each person's looks: bare-faced, in sunglasses and in a mask.

With X holding everybody's mean and the changes that the disguises make to it, CRC-RLS codes a probe y as
Xᵀ(XXᵀ + λI)⁻¹y. Dividing an entry of that code by the lengths of its atom and of y, in the same metric,
makes it a cosine in which whatever many people share counts for little. Unlike the class residual, it means
the same for one person as for thousands, and for one photo as for hundreds.
"""

from collections.abc import Sequence

import numpy as np

from crcstream.classify.arrays import Floats, Indices, frozen, kernel, unit_rows
from crcstream.classify.spectrum import Spectrum, ridge_dual
from crcstream.matching.coding import encode
from crcstream.matching.shard import Arrays, Roll, Shard, largest
from crcstream.records import Method

_BLEND = np.array([3, 3, 1], np.float32) / 7
"""The part that each look plays in a person's mean."""
_OWN_SHARE = 0.55
"""An atom is this much its own look and the rest the person's mean: real disguises differ from painted."""
_HANDICAP = np.array([0, 0.05, 0.04], np.float32)
"""Strangers in the same disguise are more alike than bare-faced ones, by about this much in the tail."""

_RIDGE = 6.0
_VARIATION = 2.0
_COMMON = 3.0
"""Extra weight on the mean of all people: faces that lie along it attract every stranger."""
_REPEAT_FROM, _REPEAT_TO = 0.75, 0.95
"""Between these cosines, two samples go from counting as two to counting as one."""

_CONTESTED = 4


def summarise(shard: Shard) -> Arrays:
    """Each person's atoms (people, k, d) and mean (people, d), and the shard's part of XXᵀ."""
    looks = np.zeros((len(shard.offsets) - 1, *shard.rows.shape[1:]), np.float32)
    _average(frozen(shard.rows), frozen(shard.offsets, np.int64), looks)
    blend = _BLEND @ looks
    changes = (looks - blend[:, None]).reshape(-1, looks.shape[2])
    means = unit_rows(blend)
    return {
        "atoms": _OWN_SHARE * looks + (1 - _OWN_SHARE) * blend[:, None],
        "means": means,
        "scatter": means.T @ means + _VARIATION * (changes.T @ changes),
        "total": means.sum(axis=0),
    }


@kernel
def _average(rows: Floats, offsets: Indices, out: Floats) -> None:
    """Each person's mean rows, weighted so that a hundred frames of one moment don't drown five photos."""
    _, k, d = rows.shape
    for person in range(len(out)):
        whole = np.float32(0)
        for i in range(offsets[person], offsets[person + 1]):
            repeats = 0.0
            for j in range(offsets[person], offsets[person + 1]):
                cosine = np.float32(0)
                for c in range(d):
                    cosine += rows[i, 0, c] * rows[j, 0, c]
                repeats += min(max((float(cosine) - _REPEAT_FROM) / (_REPEAT_TO - _REPEAT_FROM), 0.0), 1.0)
            weight = np.float32(1 / max(repeats, 1.0))
            whole += weight
            for look in range(k):
                for c in range(d):
                    out[person, look, c] += weight * rows[i, look, c]
        for look in range(k):
            for c in range(d):
                out[person, look, c] /= whole


def project(summaries: Sequence[Arrays]) -> Arrays:
    """The spectrum of XXᵀ + λI."""
    people = sum(len(summary["means"]) for summary in summaries)
    total = np.sum([summary["total"] for summary in summaries], axis=0, dtype=np.float64)
    scatter = np.sum([summary["scatter"] for summary in summaries], axis=0, dtype=np.float64)
    # The mean of a few people is mostly those people, so it is trusted only as they grow in number.
    scatter += _COMMON * np.outer(total, total) / (people + 4)
    # Growing with the gallery, λ keeps the directions that faces barely use from being blown up.
    scatter[np.diag_indices_from(scatter)] += _RIDGE + people / len(scatter)
    return Spectrum.from_scatter(scatter)._asdict()


class Looks:
    shortlisted = 16

    def __init__(self, roll: Roll, summaries: Sequence[Arrays], projection: Arrays) -> None:
        self._roll, self._summaries = roll, summaries
        self._spectrum = Spectrum(projection["basis"], projection["energies"])

    @staticmethod
    def growth(samples: int) -> float:
        """How far a mean of that many samples has shed its noise; strangers' scores rise in step."""
        return 1 - 1 / samples

    def closeness(self, probe: np.ndarray) -> np.ndarray:
        """The collaborative code (people,): one pass over the means."""
        dual = ridge_dual(self._spectrum, probe, 0)
        return np.concatenate([summary["means"] @ dual for summary in self._summaries])

    def contest(self, probe: np.ndarray, people: np.ndarray, method: Method) -> tuple[np.ndarray, np.ndarray]:
        """The best few of these people, the method's choice first, and their scores."""
        places = map(self._roll.locate, people.tolist())
        atoms = np.array([self._summaries[shard]["atoms"][i] for shard, i in places])
        atoms = self._whitened(atoms.reshape(-1, len(probe))).reshape(atoms.shape)
        query = self._whitened(probe)
        scores = (atoms @ query - _HANDICAP).max(axis=1)
        order = largest(scores, _CONTESTED)
        if method != "crc-rls":  # whose code the scores already are
            residuals = np.linalg.norm(query - encode(method, list(atoms[order]), query), axis=1)
            order = order[np.argsort(residuals, kind="stable")]
        return people[order], scores[order]

    def _whitened(self, rows: np.ndarray) -> np.ndarray:
        """Unit vectors whose dot products are cosines in the metric of (XXᵀ + λI)⁻¹."""
        return unit_rows(rows @ self._spectrum.basis / np.sqrt(self._spectrum.energies))
