"""The gallery as users handle it: each method is one atomic, durable change."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np

from crcstream.config import load_settings
from crcstream.errors import GalleryError, InputError, SettingsError
from crcstream.gallery import store
from crcstream.gallery.archive import Archive, write_archive
from crcstream.gallery.care import Doubt, find_damage, find_doubts
from crcstream.gallery.snapshot import Snapshot, read_latest, read_manifest
from crcstream.journal import forget_person
from crcstream.manifest import Person
from crcstream.names import clean_name
from crcstream.records import FeatureKind, Preset, Recipe
from crcstream.settings import Settings
from crcstream.vision.recipes import Models, make_recipe, obtain_models
from crcstream.wire.control import Control

if TYPE_CHECKING:
    from crcstream.gallery.draft import Draft
    from crcstream.gallery.enrolment import Outcome
    from crcstream.gallery.intake import Take
    from crcstream.vision.lens import Lens
    from crcstream.vision.photos import PhotoSource

T = TypeVar("T")


class Gallery:
    """Listing and verifying load no model and no compiler: those are imported where a method needs them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.path = settings.gallery
        self.models = Models.of(settings)
        self._snapshot: Snapshot | None = None
        self._lens: Lens | None = None

    @classmethod
    def open(
        cls, path: str | os.PathLike[str] | None = None, *, create: bool = False, **settings: Any
    ) -> "Gallery":
        """`settings` are those of docs/settings.md, such as `preset` or `models`, and `config` for a file."""
        gallery = cls(load_settings(gallery=path, **settings))
        if create:
            gallery.ensure()
        gallery.read(lambda snapshot: None)
        return gallery

    def intended_recipe(self) -> Recipe:
        """The gallery's recipe, or the one that the settings would give it while it has nobody."""
        manifest, preset, features = read_manifest(self.path), self.settings.preset, self.settings.features
        if manifest:
            recipe = manifest.recipe
            if preset in (None, recipe.preset) and features in (None, recipe.features):
                return recipe
            if manifest.people:
                raise SettingsError(
                    f"this gallery has the {recipe.preset} preset with {recipe.features} features; "
                    "`crcstream gallery rebuild` changes that"
                )
        return make_recipe(preset or "neural", features, self.models)

    def ensure(self, recipe: Recipe | None = None) -> None:
        """Create the gallery if there is none, having made sure of its models."""
        if recipe is None:
            obtain_models(recipe := self.intended_recipe(), self.models)
        store.ensure(self.path, recipe)

    def read(self, read: Callable[[Snapshot], T]) -> T:
        """`read` of the current generation, consistent even while others write."""

        def remember(snapshot: Snapshot) -> T:
            self._snapshot = snapshot
            return read(snapshot)

        return read_latest(self.path, remember, self._snapshot)

    @property
    def recipe(self) -> Recipe:
        return self.read(lambda snapshot: snapshot.manifest.recipe)

    def people(self) -> list[Person]:
        return self.read(
            lambda snapshot: sorted(snapshot.people(), key=lambda person: person.name.casefold())
        )

    def samples(self, name: str) -> np.ndarray:
        """Records of a BGR `crop` and its `origin`: their own, then their "not this person" examples."""
        return self.read(lambda snapshot: snapshot.samples(snapshot.person(name)).copy())

    def lens(self, recipe: Recipe | None = None) -> "Lens":
        from crcstream.vision.lens import Lens

        recipe = recipe or self.recipe
        if not self._lens or self._lens.recipe != recipe:
            self._lens = Lens(recipe, self.models)
        return self._lens

    @contextmanager
    def change(self, recipe: Recipe | None = None) -> Iterator["Draft"]:
        """Whatever the block does to the draft is applied as a whole, or not at all."""
        from crcstream.gallery.draft import Draft

        with store.writing(self.path, self._snapshot) as base:
            yield (draft := Draft(base, recipe))
            if draft.changed:
                store.publish(self.path, draft.finish())
        self._snapshot = None if draft.erases else base
        if draft.erases:
            Control(self.path).synchronise()

    def enroll(self, name: str, *inputs: "PhotoSource", force: bool = False) -> list["Outcome"]:
        """Add a person, or more samples of one, from photos, videos, folders, file contents or BGR arrays."""
        return list(self.enroll_many([(name, inputs)], force=force))

    def enroll_many(
        self, people: Iterable[tuple[str, Sequence["PhotoSource"]]], force: bool = False
    ) -> Iterator["Outcome"]:
        """As `enroll` for each person, on all cores. An outcome is yielded once it is safely on disk."""
        from crcstream.gallery.intake import take_all

        named = [(clean_name(name), inputs) for name, inputs in people]
        lens = self.lens(self.intended_recipe())
        for batch in take_all(lens, named):
            yield from self.enroll_takes(batch, lens, force)

    def enroll_takes(
        self, people: Sequence[tuple[str, Sequence["Take"]]], lens: "Lens", force: bool = False
    ) -> list["Outcome"]:
        """The second half of enrolment, for inputs that `lens` has already looked at."""
        from crcstream.gallery.enrolment import Enrolment

        self.ensure(lens.recipe)
        with self.change() as draft:
            return Enrolment(draft, lens, force).add([(clean_name(name), takes) for name, takes in people])

    def exclude(self, name: str, *inputs: "PhotoSource") -> list["Outcome"]:
        """Add "not this person" examples: a face closer to one than to `name` never gets that name."""
        from crcstream.gallery.intake import take_all

        self.read(lambda snapshot: snapshot.person(name))
        [[(_, takes)]] = take_all(self.lens(), [(name, inputs)])
        return self.exclude_takes(name, takes, self.lens())

    def exclude_takes(self, name: str, takes: Sequence["Take"], lens: "Lens") -> list["Outcome"]:
        from crcstream.gallery.enrolment import Enrolment

        with self.change() as draft:
            return Enrolment(draft, lens, force=False).exclude(draft.base.person(name).name, takes)

    def remove(self, name: str) -> None:
        """Erase a person: their crops, features and name, on disk, in a running daemon and in the journal."""
        with self.change() as draft:
            person = draft.pop(draft.base.person(name).name).person
            draft.erases = True
        forget_person(self.path, person.id)

    def remove_samples(self, name: str, positions: Iterable[int]) -> None:
        """Erase some of `samples(name)`, by their index from 0. A person keeps at least one of their own."""
        with self.change() as draft:
            person = draft.base.person(name)
            keep = np.ones(person.samples + person.exclusions, bool)
            for position in positions:
                if not 0 <= position < len(keep):
                    raise InputError(f"{person.name!r} has no such sample; there are {len(keep)}")
                keep[position] = False
            own, others = keep[: person.samples], keep[person.samples :]
            if not own.any():
                raise GalleryError(
                    f"that would leave no sample of {person.name!r}; remove the person instead"
                )
            entry = draft.entry(person)
            draft.store(
                person.name, draft.base.samples(person)[keep], entry.rows[own], entry.excluded[others]
            )
            draft.erases = True

    def rename(self, name: str, new_name: str) -> None:
        with self.change() as draft:
            entry, new_name = draft.pop(draft.base.person(name).name), clean_name(new_name)
            if draft.get(new_name):
                raise GalleryError(f"someone called {new_name!r} is already enrolled")
            draft.put(entry._replace(person=msgspec.structs.replace(entry.person, name=new_name)))

    def rebuild(self, preset: Preset | None = None, features: FeatureKind | None = None) -> None:
        """Make every feature again from the kept crops, optionally another way."""
        from crcstream.gallery.rederive import rederive

        old, embedder = self.recipe, self.models.embedder
        if not features and preset in (None, old.preset) and not (embedder and old.features == "sface"):
            features = old.features
        recipe = make_recipe(preset or old.preset, features, self.models)
        lens = self.lens(recipe)
        with self.change(recipe) as draft:
            rederive(draft, draft.base, list(draft.base.people()), lens)

    def verify(self) -> list[str]:
        """A line for each damaged file; none if the gallery is sound. Writers wait meanwhile."""
        with store.still(self.path) as snapshot:
            return find_damage(snapshot)

    def audit(self) -> list[Doubt]:
        return self.read(lambda snapshot: list(find_doubts(snapshot)))

    def export(self, file: str | os.PathLike[str]) -> None:
        self.read(lambda snapshot: write_archive(snapshot, Path(file)))

    def import_(self, file: str | os.PathLike[str]) -> dict[str, bool]:
        """Add the people of an exported gallery. By name: whether they were added, or were here already."""
        from crcstream.gallery.rederive import merge

        with closing(Archive(Path(file))) as archive:
            self.ensure(archive.manifest.recipe)
            with self.change() as draft:
                return merge(draft, archive.unpack(draft.base.objects), self.lens)
