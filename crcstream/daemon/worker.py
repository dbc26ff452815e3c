"""The worker role: describes and matches crops. It keeps no track state, so any job suits any worker."""

import gc
import time
from collections import deque
from contextlib import closing, nullcontext, suppress
from functools import partial

import numpy as np

from crcstream.classify.arrays import unit_rows
from crcstream.daemon.mirror import mirror_folder, mirrored
from crcstream.daemon.orders import Tether
from crcstream.errors import GalleryError
from crcstream.gallery.objects import Objects
from crcstream.gallery.search import Search
from crcstream.gallery.snapshot import OBJECTS, Snapshot
from crcstream.matching.matcher import warm_up
from crcstream.records import Method, Recipe
from crcstream.vision.align import CROP_SHAPE
from crcstream.vision.features import Describe, open_features
from crcstream.vision.recipes import Models
from crcstream.wire.link import Forgotten, Link
from crcstream.wire.messages import Blob, Fetch, Generation, Job, Loaded, Message, Result, Results

RETRY_S = 2.0


def run(tether: Tether) -> None:
    worker, orders = _Worker(tether), tether.orders
    while True:
        with suppress(Forgotten), closing(Link(orders.broker, orders.client_key, tether.pulse)) as link:
            worker.serve(link)


class _Worker:
    _describe: Describe

    def __init__(self, tether: Tether) -> None:
        self._tether = tether
        orders = tether.orders
        settings, self._remote = orders.settings, orders.key is not None
        self._objects = Objects(
            mirror_folder(settings.runtime, orders.broker) if self._remote else settings.gallery / OBJECTS
        )
        self._warm_for: tuple[Recipe, Method] | None = None
        self._search: Search | None = None
        self._inbox: deque[Message] = deque()

    def serve(self, link: Link) -> None:
        self._inbox.clear()
        link.join("worker", self._tether.orders.name)
        generation, failed_at = None, None
        while True:
            batch = []
            message = self._inbox.popleft() if self._inbox else link.receive()
            while isinstance(message, Job):
                batch.append(message)
                message = link.receive(wait=False)
            if isinstance(message, Generation):
                generation, failed_at = message, -RETRY_S  # the broker has taken the batch back
            elif batch and generation and self._search:
                link.send(Results(generation.serial, [self._work(self._search, job) for job in batch]))
            if generation and failed_at is not None and time.monotonic() - failed_at >= RETRY_S:
                error = self._load(link, generation)
                link.send(Loaded(generation.serial, error))
                failed_at = time.monotonic() if error else None

    def _load(self, link: Link, generation: Generation) -> str | None:
        """Let go of the old generation, whatever becomes of the new one. Returns what went wrong."""
        manifest = generation.manifest
        self._tether.busy()
        self._warm(manifest.recipe, generation.method)
        snapshot = Snapshot(manifest, self._objects, self._search.snapshot if self._search else None)
        self._search = None
        try:
            with (
                mirrored(self._objects, manifest, partial(self._fetch, link))
                if self._remote
                else nullcontext()
            ):
                self._search = Search(snapshot, generation.method)
        except GalleryError as error:
            return str(error)
        finally:
            gc.collect()  # a reference cycle must not keep an erased person mapped
            self._tether.ready()
        return None

    def _warm(self, recipe: Recipe, method: Method) -> None:
        if self._warm_for != (recipe, method):
            self._describe = open_features(recipe, Models.of(self._tether.orders.settings))
            self._describe(np.zeros(CROP_SHAPE, np.uint8))
            warm_up(recipe.features, method)
            self._warm_for = recipe, method
            gc.freeze()  # spares every later collection a walk through the compiler's objects

    def _fetch(self, link: Link, digest: str) -> bytes:
        link.send(Fetch(digest))
        while not (isinstance(message := link.receive(), Blob) and message.digest == digest):
            if isinstance(message, Generation):
                self._inbox = deque([message])
        return message.data

    def _work(self, search: Search, job: Job) -> Result:
        features = self._describe(np.frombuffer(job.crop, np.uint8).reshape(CROP_SHAPE))
        totals = [np.frombuffer(total, np.float32) for total in job.totals if len(total) == features.nbytes]
        joined = [search.find(unit_rows(total + features * job.weight)) for total in totals]
        return Result(job.id, features.tobytes(), search.find(features), joined)
