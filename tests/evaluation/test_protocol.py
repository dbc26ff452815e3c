"""Splits, damage and rates: the parts that a wrong figure would come from."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from crcstream.errors import InputError
from crcstream.evaluation.damage import Damage
from crcstream.evaluation.rates import named_rates
from crcstream.evaluation.splits import draw_split

LABELS = np.repeat(np.arange(11), [5] * 10 + [1])


def test_a_split_uses_every_picture_once_and_enrols_no_stranger():
    enrolled, probes, strangers = split = draw_split(LABELS, 1, strangers=0.2)
    assert sorted(np.concatenate(split)) == list(range(len(LABELS)))
    assert (len(enrolled), len(probes), len(strangers)) == (8 * 3, 8 * 2, 2 * 5 + 1)
    assert set(LABELS[probes]) == set(LABELS[enrolled]) and not set(LABELS[strangers]) & set(LABELS[enrolled])


def test_the_seed_decides_the_split():
    first, again, other = (draw_split(LABELS, seed).enrolled.tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert draw_split(LABELS, None, 2).enrolled[:4].tolist() == [0, 1, 5, 6]


def test_two_people_are_always_enrolled():
    assert len(set(LABELS[draw_split(LABELS, 0, strangers=1).enrolled])) == 2
    with pytest.raises(InputError, match="two people with at least 6 pictures each, and found 0"):
        draw_split(LABELS, 0, train=5)


@pytest.mark.parametrize("shape", [(96, 84), (30, 100, 3)])
@pytest.mark.parametrize("kind", ["occlusion", "corruption"])
@pytest.mark.parametrize("share", [0.1, 0.5, 1.0])
def test_damage_covers_its_share(shape, kind, share):
    crops = np.zeros((4, *shape), np.uint8)
    spoilt = Damage(kind, share).apply(crops, 3)
    assert (spoilt != 0).mean(axis=(1, 2)) == pytest.approx(share, abs=0.015)
    assert share == 1 or (spoilt[0] != spoilt[1]).any()
    assert_array_equal(spoilt, Damage(kind, share).apply(crops, 3))
    assert not crops.any()


def test_a_rate_counts_right_names_above_the_strangers_let_through():
    known, right = np.array([9, 9, 4, 3, 0.5]), np.array([True, False, True, True, True])
    assert named_rates(known, right, np.array([1, 4, 2, 3]), [0, 0.25, 0.49, 0.5, 1]).tolist() == [
        0.2,
        0.4,
        0.4,
        0.6,
        0.8,
    ]
