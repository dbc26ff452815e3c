"""What any subscriber may ask: the events it missed, and who is present."""

from crcstream.wire.messages import Count
from crcstream.wire.requests import Question

PAGE = 500


class Replay(Question):
    """Answered with up to PAGE events after `since`, oldest first."""

    since: Count


class Present(Question):
    """Answered with the latest `identified` or `rejected` event of every open track."""
