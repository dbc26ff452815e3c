"""Galleries of made-up people, whose features are random directions and whose crops are blank."""

import numpy as np

from crcstream import Gallery
from crcstream.classify.arrays import unit_rows
from crcstream.config import load_settings
from crcstream.gallery.snapshot import SAMPLE
from crcstream.matching.dictionary import sample_rows
from crcstream.vision.recipes import make_recipe


def empty_gallery(path):
    gallery = Gallery(load_settings(gallery=path))
    gallery.ensure(make_recipe("neural", None, gallery.models))
    return gallery


def features_of(number):
    # RandomState is the generator whose stream NumPy promises never to change.
    return unit_rows(np.random.RandomState(number).normal(size=128))


def rows_of(number, samples):
    own, noise = features_of(number), np.random.RandomState(number + 1)

    def describe(_):
        return unit_rows(own + 0.04 * noise.normal(size=128))

    return np.array(
        [
            sample_rows("sface", describe, np.zeros((112, 112, 3), np.uint8), describe(None))
            for _ in range(samples)
        ]
    )


def add_person(gallery, number, samples=1):
    records, rows = np.zeros(samples, SAMPLE), rows_of(number, samples)
    records["crop"] = number % 256
    with gallery.change() as draft:
        draft.store(str(number), records, rows, rows[:0, 0])
