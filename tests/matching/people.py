"""Simulated embeddings with SFace's statistics: strangers at a cosine of 0.1, one person's photos at 0.65."""

import numpy as np

from crcstream.classify.arrays import unit_rows
from crcstream.matching.dictionary import assemble
from crcstream.matching.matcher import Matcher

D = 128
RATE = 1e-3
METHODS = ("crc-rls", "r-crc", "lgsr")


class World:
    def __init__(self, seed=0, common=0.1):
        self.rng = np.random.default_rng(seed)
        self._common, self._own = np.sqrt(common) * self.noise(), np.sqrt(0.65 - min(common, 0.3))

    def noise(self, *shape):
        return unit_rows(self.rng.standard_normal((*shape, D)))

    def faces(self, count):
        return self._common + self._own * self.noise(count)

    def photos(self, face, count):
        return unit_rows(face + np.sqrt(0.35) * self.noise(count))

    def strangers(self, count):
        return self.photos(self.faces(count), count)

    def rows(self, photos):
        copies = unit_rows(photos[:, None] + 0.8 * self.noise(len(photos), 2))
        return np.concatenate([photos[:, None], copies], axis=1)

    def enrol(self, counts):
        faces = self.faces(len(counts))
        return faces, [self.rows(self.photos(face, count)) for face, count in zip(faces, counts, strict=True)]


def matcher_for(people, features="sface", method="crc-rls", site=None, **sharding):
    return Matcher(features, *assemble(features, people, **sharding), method, site)


def named(matcher, probes):
    rankings = map(matcher.rank, probes)
    return [r.person if r.risk <= RATE and not r.ambiguous else None for r in rankings]
