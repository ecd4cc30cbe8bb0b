"""Keeps the in-memory index true to the store, whichever process wrote to it."""

from contextlib import suppress
from typing import TYPE_CHECKING

from mnemesh.core.bulk import in_bulk
from mnemesh.core.progress import Progress, silent
from mnemesh.engine.records import record_in
from mnemesh_storage.rows import chunks
from mnemesh_storage.snapshots import Position
from mnemesh_storage.store import Store
from mnemesh_storage.tally import Tally
from mnemesh_storage.vectors import model_id
from mnemesh_storage.view import View

if TYPE_CHECKING:
    from mnemesh.recall.index import Index

_ROWS_AT_ONCE = 8192
# A new process reads this many rows in a few tens of milliseconds; past that, a snapshot pays.
ROWS_WORTH_A_SNAPSHOT = 1000
# In a large store, reading this share of the rows takes as long as loading the snapshot.
_SHARE_WORTH_A_SNAPSHOT = 0.04


class Indexing:
    """The store's read lock guards the index, so it is used only inside `Store.read`."""

    def __init__(self, store: Store, model: str | None) -> None:
        self._store, self._model = store, model
        self.model_id = model_id(model or "")
        self._index: Index | None = None
        self.position = Position(-1, 0, 0)
        self._unsaved_rows = 0
        self._tally = Tally()

    @property
    def loaded(self) -> bool:
        return self._index is not None

    def current(self, view: View, progress: Progress = silent) -> "Index":
        """The index, caught up with what `view` sees."""
        if self._index is None or self.position.epoch != view.meta.epoch:
            self._index = self._load(view)
        index, (epoch, changed, vector_seq) = self._index, self.position
        if changed != view.meta.changed:
            self._index_rows(index, view, changed, progress)
        last_vector = view.vectors.last_seq() if self._model else 0
        if vector_seq < last_vector:
            for vectors in chunks(view.vectors.after(self.model_id, vector_seq), _ROWS_AT_ONCE):
                index.put_vectors(vectors)
                self._unsaved_rows += len(vectors)
        self.position = Position(epoch, view.meta.changed, last_vector)
        return index

    def save(self, wait: float) -> None:
        """Write a snapshot, if it would spare the next process enough work."""
        if not self.loaded:
            return
        with self._store.read() as view:
            index = self.current(view)
            if self._unsaved_rows < max(ROWS_WORTH_A_SNAPSHOT, view.meta.rows * _SHARE_WORTH_A_SNAPSHOT):
                return
            position, saved = self.position, self._unsaved_rows
            parts = {**index.dump(), "tally": self._tally.dump()}
        with self._store.write(wait) as txn:
            txn.snapshots.save(self.model_id, position, parts)
        self._unsaved_rows -= saved

    def _index_rows(self, index: "Index", view: View, changed: int, progress: Progress) -> None:
        done = 0
        for rows in chunks(view.rows.changed_after(changed), _ROWS_AT_ONCE):
            progress("Indexing", done, view.meta.rows)
            with in_bulk(len(rows)):
                index.put([(row.slot, record_in(row)) for row in rows])
            self._tally.count(rows)
            done += len(rows)
        # A damaged SQLite index skips or repeats rows without any error.
        self._tally.require_all(view.meta)
        self._unsaved_rows += done

    def _load(self, view: View) -> "Index":
        from mnemesh.recall.index import Index

        self._index, self._unsaved_rows, self._tally = None, 0, Tally()
        if snapshot := view.snapshots.load(self.model_id):
            with suppress(ValueError, KeyError):
                index = Index.load(self._model, snapshot[1])
                self.position, self._tally = snapshot[0], Tally(snapshot[1]["tally"])
                return index
        self.position = Position(view.meta.epoch, 0, 0)
        return Index(self._model)
