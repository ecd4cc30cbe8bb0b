"""Embedding, off the write path: works through the records that have no vector, and stores the results."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from mnemesh.core.progress import Progress, silent
from mnemesh.core.record import Record
from mnemesh.engine.indexing import Indexing
from mnemesh.engine.reading import Reading
from mnemesh.recall.embedders import Embedder
from mnemesh.recall.meanwhile import Helper
from mnemesh_storage.database import WAIT_SECONDS
from mnemesh_storage.errors import Unavailable
from mnemesh_storage.store import Store
from mnemesh_storage.vectors import Vector

if TYPE_CHECKING:
    from mnemesh.recall.index import Index

BATCH = 256
# A batch of long texts is cut short, so that nothing waits long for it.
_BATCH_CHARS = 48_000
_ALWAYS_AWAITED = 32
# So few are embedded beside a search, and not before it; and are too few to be spread over the cores.
FEW, _FEW_WORDS = 3, 300
_CATCH_UP_SECONDS = 1.0
_AFTER_A_SEARCH_SECONDS = 0.3
SAVE_EVERY = 2048
_RETRY_SECONDS = 60

_Found = TypeVar("_Found")

log = logging.getLogger("mnemesh")


class Embedding:
    def __init__(self, store: Store, indexing: Indexing, embedder: Embedder | None) -> None:
        self._store, self._indexing, self.embedder = store, indexing, embedder
        self.problem: str | None = None
        """Why the model last failed, until it works again."""
        self.tended = False
        """Whether an actor sees to the backlog."""
        self._retry_at = 0.0
        self._lock = threading.Lock()
        self._stepped_at = self._searched_at = float("-inf")
        self._helper = Helper()
        self._unsaved: list[Vector] = []

    @property
    def usable(self) -> Embedder | None:
        """The embedder, unless it failed a moment ago."""
        return self.embedder if self.problem is None or time.monotonic() > self._retry_at else None

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def failed(self, error: Unavailable) -> None:
        if self.problem is None:
            log.warning("Recall is using keywords only: %s", error)
        self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS

    def load(self) -> bool:
        """Have the model ready, downloading it if need be. False if it cannot be had."""
        if not (embedder := self.usable):
            return False
        try:
            embedder.load()
        except Unavailable as error:
            self.failed(error)
            return False
        return True

    def attempt(self, search: Callable[[Embedder | None], _Found]) -> _Found:
        """Search with the model or, if it fails, without."""
        self._searched_at = time.monotonic()
        if embedder := self.usable:
            try:
                found = search(embedder)
            except Unavailable as error:
                self.failed(error)
            else:
                self.problem = None
                return found
        return search(None)

    def backlog(self) -> int:
        if self.embedder is None:
            return 0
        with self._store.read() as view:
            return self._indexing.current(view).backlog()

    def catch_up(self, *, own_writes: bool) -> int:
        """Before a search, embed for a moment what would be missed. Says how many were left to nobody.

        A large backlog is left to a thread that is at work on it. With none, each search makes a dent in it.
        """
        backlog = self.backlog()
        if not backlog:
            return 0
        started = time.monotonic()
        at_work = self._lock.locked() or started < self._stepped_at + _CATCH_UP_SECONDS
        in_hand = at_work or (self.tended and not own_writes)
        if in_hand and backlog > (BATCH if own_writes else _ALWAYS_AWAITED):
            return 0
        while backlog > 0 and (done := self._embed_batch(BATCH)):
            backlog -= done
            if backlog > 0 and time.monotonic() > started + _CATCH_UP_SECONDS:
                return 0 if in_hand else backlog
        return 0

    def begin_newest(self, reading: Reading, embedder: Embedder | None) -> Callable[[], list[int]]:
        """Start on the last few records, if no more wait. The result finishes, and gives their slots."""
        if not (embedder and reading.index.backlog() and is_nearly_embedded(reading.index)):
            return list
        records = reading.fetch(slots := reading.index.unembedded(FEW))
        embedded = self._helper.begin(lambda: embedder.embed(records))

        def finish() -> list[int]:
            self._keep(reading.index, slots, records, embedded())
            return slots

        return finish

    def step(self, *, giving_way: bool = False) -> int:
        """Embed one batch, and say how many that was. No lock of the store is held meanwhile.

        With `giving_way`, the other cores are left to any searches.
        """
        searching = giving_way and time.monotonic() < self._searched_at + _AFTER_A_SEARCH_SECONDS
        done = self._embed_batch(FEW if searching else BATCH)
        if done:
            self._stepped_at = time.monotonic()
        return done

    def _embed_batch(self, most: int) -> int:
        with self._lock:
            if not (embedder := self.usable):
                return 0
            with self._store.read() as view:
                reading = Reading(view, self._indexing, 0)
                slots = reading.index.unembedded(most)
                records, epoch = _first_batch(reading, slots), view.meta.epoch
            if not records:
                return 0
            try:
                vectors = embedder.embed(records)
            except Unavailable as error:
                self.failed(error)
                return 0
            self.problem = None
            with self._store.read() as view:
                # After an erasure the slots mean something else, and the next batch starts again.
                if view.meta.epoch == epoch:
                    self._keep(self._indexing.current(view), slots, records, vectors)
            return len(records)

    def _keep(self, index: "Index", slots: list[int], records: list[Record], vectors: list[bytes]) -> None:
        from mnemesh.recall.index import fingerprint

        marks = list(map(fingerprint, records))
        index.put_vectors(list(zip(slots, marks, vectors, strict=False)), fresh=True)
        self._unsaved += zip((bytes.fromhex(record.id) for record in records), marks, vectors, strict=True)

    def drain(self, progress: Progress = silent) -> None:
        """Embed all that is waiting, as far as the model allows."""
        done, total = 0, self.backlog()
        while count := self.step():
            done += count
            progress("Embedding", done, max(done, total))
            if self.unsaved >= SAVE_EVERY:
                self.save()
        self.save()

    def save(self, wait: float = WAIT_SECONDS) -> None:
        if self._unsaved:
            with self._store.write(wait) as txn:
                vectors, self._unsaved = self._unsaved, []
                txn.vectors.put(self._indexing.model_id, vectors)


def is_nearly_embedded(index: "Index") -> bool:
    """Whether so little waits that it can be embedded while a search holds the store."""
    return index.backlog() <= FEW and index.backlog_words() <= _FEW_WORDS


def _first_batch(reading: Reading, slots: list[int]) -> list[Record]:
    records: list[Record] = []
    room = _BATCH_CHARS
    for start in range(0, len(slots), 32):
        for record in reading.fetch(slots[start : start + 32]):
            records.append(record)
            room -= len(record.text)
            if room <= 0:
                return records
    return records
