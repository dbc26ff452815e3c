"""Fills a draft with people kept elsewhere: an older generation, or an imported gallery."""

from collections.abc import Callable, Sequence

import numpy as np

from crcstream.errors import GalleryError
from crcstream.gallery.draft import Draft, Entry, read_entries
from crcstream.gallery.snapshot import Snapshot
from crcstream.manifest import Person
from crcstream.matching.dictionary import sample_rows
from crcstream.names import clean_name
from crcstream.parallel import map_in_order
from crcstream.progress import progress
from crcstream.records import Recipe
from crcstream.vision.lens import Lens


def rederive(draft: Draft, source: Snapshot, people: Sequence[Person], lens: Lens) -> None:
    """Describe each person's crops with the draft's features."""

    def describe(crop: np.ndarray) -> np.ndarray:
        return sample_rows(draft.recipe.features, lens.describe, crop, lens.describe(crop))

    rows = map_in_order(describe, (crop for person in people for crop in source.samples(person)["crop"]))
    with progress("Describing people", len(people)) as advance:
        for person in people:
            described = np.array([next(rows) for _ in range(person.samples + person.exclusions)])
            draft.put(Entry(person, described[: person.samples], described[person.samples :, 0]))
            advance(1)


def merge(draft: Draft, source: Snapshot, open_lens: Callable[[Recipe], Lens]) -> dict[str, bool]:
    """Add the people whom the draft lacks. Anyone already there, even renamed, is left alone."""
    names, ids = set(draft.base.names.values()), draft.base.names
    added = {person.name: person.name not in names and person.id not in ids for person in source.people()}
    if any(clean_name(name) != name for name in added):
        raise GalleryError("the exported gallery holds a name that crcstream would not have written")
    if source.manifest.recipe != draft.recipe:
        rederive(
            draft,
            source,
            [person for person in source.people() if added[person.name]],
            open_lens(draft.recipe),
        )
        return added
    if not names:
        draft.calibration = source.manifest.calibration
    for chunk in source.manifest.chunks:
        for entry in read_entries(source, chunk):
            if added[entry.person.name]:
                draft.put(entry)
    return added
