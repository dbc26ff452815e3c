import av
import numpy as np
import pytest

from crcstream.demo.film import draw
from crcstream.vision.frame import Frame
from crcstream.vision.scout import Scout
from crcstream.vision.yunet import YuNet
from tests.support.faces import FPS, SIZE, scene, visit


@pytest.fixture
def watch(models):
    """Plays pictures to a scout. Returns its crops as (frame, track), the ended tracks, and the scans."""

    class Counting(YuNet):
        scans = 0

        def __call__(self, pixels, close):
            self.scans += not close
            return super().__call__(pixels, close)

    def play(pictures, **options):
        detector, crops, ended = Counting(models), [], []
        scout = Scout(detector, 32, **options)
        for index, pixels in enumerate(pictures):
            views, gone = scout.see(Frame(av.VideoFrame.from_ndarray(pixels, "bgr24"), index, index / FPS))
            crops += [(index, view.track) for view in views]
            ended += [track.number for track in gone]
        return crops, ended, detector.scans

    return play


def test_sensor_noise_starts_no_search(watch):
    noise, empty = np.random.default_rng(0), scene()
    pictures = ((empty + noise.normal(0, 6, (*empty.shape[:2], 1))).astype(np.uint8) for _ in range(5 * FPS))
    assert watch(pictures) == ([], [], 2)


def test_a_face_that_stands_still_stays_tracked_at_a_crop_a_second(watch):
    crops, ended, scans = watch([scene(0)] * 6 * FPS)
    assert ({track for _, track in crops}, ended, scans) == ({1}, [], 2)
    gaps = np.diff([frame for frame, _ in crops])
    assert gaps[0] == 1 and gaps.max() <= FPS and len(crops) <= 10


def test_a_face_that_goes_ends_its_track(watch):
    assert watch(draw([visit(0, 0.5, 1.5)], SIZE, FPS, seconds=4))[1] == [1]


def test_every_face_skips_nothing(watch):
    assert len(watch([scene(0, 1)] * 10, every_face=True)[0]) == 20
