"""Codes a probe over a shortlist's atoms with any of the three methods."""

import numpy as np

from crcstream.classify.group import lgsr_code
from crcstream.classify.robust import robust_dual
from crcstream.classify.spectrum import Spectrum, ridge_dual
from crcstream.records import Method

RIDGE = 0.1


def ridge_code(atoms: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """CRC-RLS on a few atoms (m, d), by way of their m x m Gram matrix."""
    return ridge_dual(Spectrum.from_scatter(atoms @ atoms.T), atoms @ probe, RIDGE)


def encode(method: Method, groups: list[np.ndarray], probe: np.ndarray) -> np.ndarray:
    """Each person's share (people, d) of the probe's reconstruction from everyone's unit atoms (m, d)."""
    atoms, offsets = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    if method == "r-crc":
        code = atoms @ robust_dual(Spectrum.from_samples(atoms), probe)[0]
    elif method == "lgsr":
        code = lgsr_code(atoms, offsets, probe, alpha_locality=0.01, tolerance=1e-3)
    else:
        code = ridge_code(atoms, probe)
    return np.add.reduceat(code[:, None] * atoms, offsets[:-1])
