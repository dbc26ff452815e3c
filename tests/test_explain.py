import io

import cv2
import numpy as np
import pytest
from PIL import Image

from crcstream.errors import InputError
from crcstream.explain import Case, analyse, explain, explain_all
from tests.support.faces import PEOPLE

CROPS = [cv2.resize(cv2.imread(str(photo)), (112, 112)) for photos in PEOPLE[:3] for photo in photos[:4]]
NAMES = [name for name in ("Zoë $^$", "李", "a name much too long for one panel") for _ in range(4)]


def hidden():
    probe = CROPS[5].copy()
    probe[40:60] = 0
    return probe


def test_a_band_over_the_eyes_is_set_aside_and_filled_in():
    analysis = analyse(hidden(), CROPS)
    band = analysis.probe == 0
    assert analysis.set_aside[band].mean() > 0.95 and analysis.set_aside[~band].mean() < 0.02
    assert analysis.code.argmax() == 5
    assert np.abs(analysis.reconstruction - analysis.samples[5])[band].mean() < 5


@pytest.mark.filterwarnings("error")
def test_the_picture_marks_what_was_set_aside_in_red():
    def red(probe):
        pixels = np.asarray(Image.open(io.BytesIO(explain(probe, CROPS, NAMES, NAMES[5])), formats=["PNG"]))
        return (pixels[..., 0] > pixels[..., 1].astype(int) + 100).sum()

    assert red(hidden()) > 3000 and red(CROPS[5]) < 100


def test_each_face_gets_a_row_even_if_black_unnamed_and_with_one_sample():
    case = Case(np.zeros((112, 112), np.uint8), CROPS[:1], NAMES[:1], None)
    one, two = (Image.open(io.BytesIO(explain_all([case] * count))) for count in (1, 2))
    assert two.width == one.width and two.height == pytest.approx(2 * one.height, abs=2)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "no face"),
        ([Case(CROPS[0], [], [], None)], "no enrolled samples"),
        ([Case(CROPS[0][:50], CROPS, NAMES, None)], "112 pixels square"),
        ([Case(CROPS[0], CROPS, NAMES[:2], None)], "12 crops came with 2 names"),
    ],
)
def test_what_cannot_be_explained_says_why(cases, message):
    with pytest.raises(InputError, match=message):
        explain_all(cases)
