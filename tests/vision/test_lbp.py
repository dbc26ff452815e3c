import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates

from crcstream.vision.lbp import lbp

IMAGE = np.random.default_rng(0).integers(0, 120, (24, 20), dtype=np.uint8)


@pytest.mark.parametrize("radius", [1, 2])
def test_it_counts_the_patterns_of_the_definition(radius):
    changes = [sum(f"{code:08b}"[i] != f"{code:08b}"[i - 1] for i in range(8)) for code in range(256)]
    uniform = [code for code in range(256) if changes[code] <= 2]
    angles, counts = np.arange(8) * np.pi / 4, np.zeros((2, 2, 59))
    height, width = np.array(IMAGE.shape) - 2 * radius
    for row, column in np.ndindex(height, width):
        circle = np.array([row + radius - radius * np.sin(angles), column + radius + radius * np.cos(angles)])
        points = map_coordinates(IMAGE.astype(float), np.round(circle * 256) / 256, order=1)
        code = int((points >= IMAGE[row + radius, column + radius]) @ 2 ** np.arange(8))
        counts[2 * row // height, 2 * column // width, uniform.index(code) if code in uniform else 58] += 1
    assert_allclose(lbp(IMAGE, radius, (2, 2)), np.sqrt(counts / counts.sum()).ravel(), atol=1e-6)


def test_brightness_and_contrast_do_not_matter():
    assert (lbp(IMAGE) == lbp(2 * IMAGE + 9)).all()


def test_a_flat_image_fills_one_bin_of_each_patch():
    assert np.count_nonzero(lbp(np.full((30, 30), 77, np.uint8))) == 80


@pytest.mark.parametrize(("image", "message"), [(IMAGE[:8], "too small"), (IMAGE[..., None], "grey")])
def test_an_unusable_image_is_refused(image, message):
    with pytest.raises(ValueError, match=message):
        lbp(image)
