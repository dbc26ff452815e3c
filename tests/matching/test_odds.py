import numpy as np
import pytest

from crcstream.errors import GalleryError
from crcstream.matching.odds import Odds
from crcstream.matching.tails import Tail, fit_tail


@pytest.mark.parametrize("people", [1, 10, 300])
def test_a_tail_is_recovered_from_best_scores(people):
    scores = np.random.default_rng(0).normal(0.1, 0.08, (4000, people))
    assert fit_tail(scores.max(axis=1), people, typical=scores[:, 0]) == pytest.approx((0.1, 0.08), abs=0.004)


@pytest.mark.parametrize("chance", [0.4, 1e-3, 3e-5, 1e-12])
def test_score_inverts_chance(chance):
    tail = Tail(0.1, 0.08)
    assert tail.chance(tail.score(chance)) == pytest.approx(chance, rel=1e-6)


def test_risk_falls_with_the_score_and_never_reaches_zero():
    risks = [Odds("sface", 100, None, None).risk(score, 0.8) for score in np.linspace(0.3, 1, 200)]
    assert (np.diff(risks) < 0).all()
    assert 0 < risks[-1] < 1e-12


def test_more_people_and_more_photos_mean_more_risk():
    def risk(people, growth):
        return Odds("sface", people, None, None).risk(0.45, growth)

    assert risk(1, 0) < risk(1, 0.9) < risk(1000, 0.9) < risk(100_000, 0.9)


def test_only_thousands_of_strangers_can_loosen_the_shipped_calibration():
    def threshold(site):
        return Odds("sface", 5, None, site).threshold(1e-3, 0.8)

    easy = {"shift": -2.0, "stretch": 0.7}
    assert threshold(easy | {"strangers": 2999}) == threshold(None) > threshold(easy | {"strangers": 3000})
    assert threshold({"shift": 2.0, "stretch": 1.0, "strangers": 1}) > threshold(None)


@pytest.mark.parametrize("site", [{"shift": 0.0}, {"shift": 0.0, "stretch": 0.0, "strangers": 50}])
def test_a_damaged_site_calibration_is_refused(site):
    with pytest.raises(GalleryError, match="--reset"):
        Odds("sface", 5, None, site)
