"""Time travel: reading the memories as they stood at a moment, by replaying the log up to it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from mnemesh.core.record import Record
from mnemesh.core.times import parse_time
from mnemesh.engine.embedding import BATCH
from mnemesh.engine.reading import Reading
from mnemesh.engine.records import record_of
from mnemesh.memory.history import Disclosure, ops_until
from mnemesh.memory.lookup import can_see, is_guest
from mnemesh.memory.operation import Context
from mnemesh_crdt.reducer import RecordState
from mnemesh_storage.errors import Unavailable

if TYPE_CHECKING:
    from mnemesh.recall.index import Index


@contextmanager
def reading_at(
    context: Context, as_of: datetime | str | None, *, to_search: bool = True
) -> Iterator[Reading]:
    """A reading of the present, or of what had been written by `as_of`, by each writer's own clock.

    Unless `to_search`, the past's index can only list and count, which spares copying words and vectors.
    """
    moment = None if as_of is None else parse_time(as_of, "as_of")
    with context.engine.read() as reading:
        yield reading if moment is None else Past(context, reading, moment, to_search)


class Past(Reading):
    """Erased memories are gone from the past too."""

    def __init__(self, context: Context, present: Reading, moment: datetime, to_search: bool) -> None:
        super().__init__(present.view, context.engine.indexing, moment.timestamp())
        self._context, self._present, self._moment = context, present, moment
        self._to_search = to_search

    @cached_property
    def index(self) -> "Index":
        """A copy of today's index, in which only what has changed since is filed again."""
        from mnemesh.recall.catalogue import GONE, Catalogue
        from mnemesh.recall.index import Index

        today = self._present.index
        table = today.catalogue.table
        later = (table["updated"] > self.now) | (table["last_used"] > self.now)
        slots = (later & (table["state"] != GONE)).nonzero()[0]
        if not len(slots):
            return today
        unborn = table["created"][slots] > self.now
        changed = slots[~unborn].tolist()
        rewound = self._rewound(self._present.fetch(changed))
        if self._to_search:
            index = Index.load(today.model, today.dump())
            index.put([(slot, None) for slot in slots[unborn].tolist()])
            index.put(list(zip(changed, rewound, strict=True)))
        else:
            index = Index(None)
            index.catalogue = Catalogue.load(today.catalogue.dump())
            index.catalogue.table["state"][slots[unborn]] = GONE
            if changed:
                index.catalogue.put(changed, rewound)
        return index

    def embed(self) -> None:
        """Give vectors to some of the texts that have since changed; all are found by keyword anyway."""
        from mnemesh.recall.index import fingerprint

        embedding = self._context.engine.embedding
        if (embedder := embedding.usable) and (slots := self.index.unembedded(BATCH)):
            records = self.fetch(slots)
            try:
                vectors = embedder.embed(records)
            except Unavailable as error:
                embedding.failed(error)
            else:
                self.index.put_vectors(list(zip(slots, map(fingerprint, records), vectors, strict=True)))

    def fetch(self, slots: Sequence[int]) -> list[Record]:
        return list(filter(None, self._rewound(self._present.fetch(slots))))

    def by_ids(self, ids: Iterable[str]) -> dict[str, Record]:
        return {r.id: r for r in self._rewound(list(self._present.by_ids(ids).values())) if r}

    def with_prefix(self, prefix: str, limit: int) -> list[Record]:
        return list(filter(None, self._rewound(self._present.with_prefix(prefix, limit))))

    def _rewound(self, records: Sequence[Record]) -> list[Record | None]:
        stale = [r.id for r in records if max(r.updated, r.rehearsed or r.updated) > self._moment]
        ops = self._present.ops(stale)
        rewound: list[Record | None] = []
        for record in records:
            then: Record | None = record
            # Unsharing also closes the past.
            shown = can_see(self._context, record)
            if record.id in ops:
                state = RecordState(ops_until(ops[record.id], self._moment))
                then = record_of(bytes.fromhex(record.id), state)
                if shown and is_guest(self._context, record):
                    shown = Disclosure(ops[record.id], self._context.agent).covers(state)
            rewound.append(then and (then if shown else replace(then, shared_with=[])))
        return rewound
