"""ORL people for tests: PEOPLE[i] is ten photos. The first three are enrolled in the `gallery` fixture."""

import cv2
import numpy as np

from crcstream.demo.faces import orl_people
from crcstream.demo.film import Visit, draw, write_video

PEOPLE = [photos for photos in orl_people().values() if len(photos) == 10]
NAMES = ["Zoë O'Neil", "person b", "person c"]
SIZE, FPS = (640, 360), 15
LEFT, MIDDLE, RIGHT = (160, 180), (320, 180), (480, 180)


def face(person, photo=9, zoom=1.6):
    """BGR pixels. Photos from 5 on are never enrolled by the fixtures."""
    return cv2.resize(cv2.imread(str(PEOPLE[person][photo])), None, fx=zoom, fy=zoom)


def visit(person, start, end, centre=MIDDLE, photo=9):
    return Visit(NAMES[person] if person < len(NAMES) else None, face(person, photo), start, end, centre)


def scene(*people, photo=9, size=SIZE):
    """A still picture of up to three people side by side."""
    centres = [MIDDLE] if len(people) == 1 else [LEFT, RIGHT, MIDDLE]
    visits = [visit(person, 0, 1, centre, photo) for person, centre in zip(people, centres, strict=False)]
    return np.array(next(draw(visits, size, 1, seconds=1)))


def film(path, visits, seconds=None, size=SIZE):
    write_video(path, draw(visits, size, FPS, seconds), FPS)
    return path
