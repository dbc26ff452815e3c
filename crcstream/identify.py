"""Names the faces in a photo."""

import threading

from crcstream.config import amend
from crcstream.gallery.gallery import Gallery
from crcstream.gallery.search import Search
from crcstream.gallery.snapshot import Snapshot
from crcstream.records import Match, Method
from crcstream.vision.lens import Lens, Shot
from crcstream.vision.photos import PhotoSource, read_photo

_EXPLAIN_PEOPLE, _EXPLAIN_SAMPLES = 8, 24


class Identifier:
    """Follows the gallery as it changes, and may be used from several threads."""

    def __init__(
        self, gallery: Gallery, method: Method | None = None, false_name_rate: float | None = None
    ) -> None:
        """`method` and `false_name_rate` default to the settings that the gallery was opened with."""
        self.gallery = gallery
        self._settings = amend(gallery.settings, method=method, false_name_rate=false_name_rate)
        self._lock = threading.Lock()
        self._search: Search | None = None
        self.current()

    def current(self) -> tuple[Lens, Search]:
        """The lens and the search for the gallery as it is now."""

        def load(snapshot: Snapshot) -> tuple[Lens, Search]:
            if not self._search or self._search.snapshot.manifest != snapshot.manifest:
                self._search = None  # an erased person is let go even if the new generation won't load
                snapshot.names  # noqa: B018 read now, while its files are sure to be there
                self._search = Search(snapshot, self._settings.method)
            return self.gallery.lens(snapshot.manifest.recipe), self._search

        with self._lock:
            return self.gallery.read(load)

    def identify(self, photo: PhotoSource) -> list[Match]:
        """A match for each face, largest first. `photo` is a path, a file's content, or a BGR array."""
        return [match for match, _ in self.examine(photo)]

    def examine(self, photo: PhotoSource) -> list[tuple[Match, Shot]]:
        """As `identify`, with each face's crop and features."""
        lens, search = self.current()
        return [(self._match(search, shot), shot) for shot in lens.shots(read_photo(photo))]

    def explain(self, *shots: Shot) -> bytes:
        """A PNG with a row for each face: how R-CRC rebuilds its pixels from the closest people's crops."""
        from crcstream.explain import Case, explain_all

        _, search = self.current()
        snapshot, cases = search.snapshot, []
        people = {person.id: person for person in snapshot.people()}
        for shot in shots:
            closest = [people[identifier] for identifier in search.shortlist(shot.features, _EXPLAIN_PEOPLE)]
            samples = [
                (crop, person.name)
                for person in closest
                for crop in snapshot.samples(person)["crop"][: min(person.samples, _EXPLAIN_SAMPLES)]
            ]
            crops, names = [crop for crop, _ in samples], [name for _, name in samples]
            cases.append(Case(shot.crop, crops, names, self._match(search, shot).identity))
        return explain_all(cases)

    def _match(self, search: Search, shot: Shot) -> Match:
        finding = search.find(shot.features)
        reason = finding.refusal(self._settings.false_name_rate)
        if finding.person and not shot.quality.usable:
            reason = "low_quality"
        name = search.snapshot.names[finding.person] if finding.person and not reason else None
        return Match(shot.box, name, round(finding.score, 4), reason)
