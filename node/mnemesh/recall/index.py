"""The index: everything that is kept in memory to list, count and search the records."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal, Self

import msgpack
import numpy as np

from mnemesh.core.record import TIERS, Record
from mnemesh.core.times import from_micros
from mnemesh.recall.arrays import Array, Parts, Scratch, as_keys, digest, highest, under, within
from mnemesh.recall.catalogue import GONE, LIVE, Catalogue, fingerprint
from mnemesh.recall.embedders import Embedder, Reranker
from mnemesh.recall.evidence import Evidence, Fetch, Indexes, Newest
from mnemesh.recall.filters import RANKERS, SIGNALS, Filter
from mnemesh.recall.grouping import sorted_by
from mnemesh.recall.keywords import Keywords
from mnemesh.recall.meanwhile import Helper
from mnemesh.recall.search import Scored, by_all_signals, by_one_signal
from mnemesh.recall.vectors import Vectors, dimension_of
from mnemesh_storage.errors import InvalidInput

__all__ = ["SIGNALS", "Index", "Scored", "fingerprint"]

# Raise this with any change to the snapshot's layout, the tokeniser or the entity extractor.
LAYOUT = 9
_BATCH = 16_384


class Index:
    """A slot is a dense positive number that names a record for good. Calls must not overlap."""

    def __init__(self, model: str | None) -> None:
        self.model = model
        self.catalogue = Catalogue()
        self.keywords = Keywords()
        self.vectors = Vectors()
        self._helper, self._scratch = Helper(), Scratch()
        self._waiting: tuple[int, Array] | None = None

    @property
    def indexes(self) -> Indexes:
        return Indexes(self.catalogue, self.keywords, self.vectors, self._helper, self._scratch)

    def put(self, rows: Sequence[tuple[int, Record | None]]) -> None:
        """File records, in place of what their slots held. None empties a slot."""
        for start in range(0, len(rows), _BATCH):
            self._put(dict(rows[start : start + _BATCH]))

    def _put(self, records: dict[int, Record | None]) -> None:
        slots, table, self._waiting = list(records), self.catalogue.table, None
        table.reach(max(slots))
        self.keywords.table.reach(table.size - 1)
        self.vectors.reach(table.size - 1)
        at = np.array(slots)
        before = table["fingerprint"][at]
        self.catalogue.put(slots, list(records.values()))
        reworded = at[table["fingerprint"][at] != before]
        self.vectors.drop(reworded)
        changed = reworded.tolist()
        self.keywords.put(changed, [record.text if (record := records[slot]) else "" for slot in changed])

    def select(
        self,
        where: Filter,
        now: float,
        *,
        order: Literal["newest", "oldest", "importance"] = "newest",
        limit: int | None = None,
        offset: int = 0,
        collapse: bool = True,
    ) -> list[int]:
        """Slots by `Record.time`, or by importance and then newest first."""
        slots = self._passing(where, now, collapse).nonzero()[0]
        table = self.catalogue.table
        end = len(slots) if limit is None else offset + limit
        columns = ["importance", "time"] if order == "importance" else ["time"]
        # Narrow down to the page and its ties before sorting.
        ahead, tied = slots[:0], slots
        for name in [*columns, "created"]:
            if not 0 < (wanted := end - len(ahead)) < len(tied):
                break
            keys = table[name][tied] * (1 if order == "oldest" else -1)
            cut = np.partition(keys, wanted - 1)[wanted - 1]
            ahead, tied = np.concatenate([ahead, tied[keys < cut]]), tied[keys == cut]
        slots = np.concatenate([ahead, tied])
        slots = sorted_by(table, slots, *(table[name][slots] for name in reversed(columns)))
        return (slots if order == "oldest" else slots[::-1])[offset:end].tolist()  # type: ignore[no-any-return]

    def count(self, where: Filter, now: float, collapse: bool = True) -> int:
        return int(np.count_nonzero(self._passing(where, now, collapse)))

    def tally(self, by: str, where: Filter, now: float) -> dict[str, int]:
        """Counts by agent, project, kind, tier, source, tag or entity, the largest first.

        Tags and entities are casefolded. Records with no project, or no source, are left out of that tally.
        """
        passes = self._passing(where, now, collapse=True)
        if by in ("tag", "entity"):
            counts = (self.catalogue.tags if by == "tag" else self.catalogue.entities).tally(passes)
        else:
            names = TIERS if by == "tier" else self.catalogue.names[by]
            totals = np.bincount(self.catalogue.table[by][passes]).tolist()
            counts = {name: n for name, n in zip(names, totals, strict=False) if n and name is not None}
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    def last_activity(self, where: Filter, now: float) -> datetime | None:
        """When a record that passes was last written."""
        updated = self.catalogue.table["updated"][self.catalogue.matching(where, now)]
        return from_micros(round(updated.max() * 1e6)) if len(updated) else None

    def _passing(self, where: Filter, now: float, collapse: bool) -> Array:
        passes = self.catalogue.matching(where, now)
        return self.catalogue.collapsed(passes) if collapse else passes

    def labelled(self, label: str) -> list[int]:
        """The slots, in any state, that have the label."""
        return sorted(self.catalogue.labelled(label).tolist())

    def copies(self, record: Record) -> list[int]:
        """The slots, in any state, with its kind, agent, project, speaker and text, or its origin."""
        return sorted(self.catalogue.copies(record).tolist())

    def texts_held(self, texts: Sequence[str]) -> list[bool]:
        """Whether any record may have each text: far quicker, for many, than asking for their copies."""
        return np.isin(as_keys(b"".join(map(digest, texts))), self.catalogue.table["fingerprint"]).tolist()  # type: ignore[no-any-return]

    def similar(self, record: Record, where: Filter, now: float, k: int) -> list[int]:
        """Up to k slots that share the record's rarest words, the closest first. It may be among them."""
        slots, scores = self.keywords.sharing_rare_terms(record.text)
        if not len(slots) or k < 1:
            return []
        best = highest(scores * self.catalogue.matching(where, now, slots), k)
        return slots[best[(-scores[best]).argsort(kind="stable")]].tolist()  # type: ignore[no-any-return]

    def search(
        self,
        query: str,
        *,
        k: int,
        where: Filter,
        now: float,
        fetch: Fetch,
        embedder: Embedder | None,
        reranker: Reranker | None = None,
        signal: str | None = None,
        ranker: str = "fitted",
        partial: bool = False,
        begin_newest: Callable[[], Newest] = lambda: list,
    ) -> list[Scored]:
        """The k best answers, or fewer if fewer fit. `signal` searches by one of SIGNALS alone.

        With `partial`, the last word may be half typed.
        """
        if signal is not None and signal not in SIGNALS:
            raise InvalidInput(f"the signal {signal!r:.40} is not one of {', '.join(SIGNALS)}")
        if ranker not in RANKERS:
            raise InvalidInput(f"the ranker {ranker!r:.40} is not one of {', '.join(RANKERS)}")
        allowed = self.catalogue.searchable(where, now)
        if k < 1 or not allowed.any():
            return []
        newest = begin_newest()
        if signal or not self.vectors.size:
            newest()
            newest = list
        evidence = Evidence(
            self.indexes,
            query,
            allowed,
            now,
            fetch,
            embedder if signal in (None, "vector") else None,
            partial,
        )
        if signal:
            return by_one_signal(evidence, k, signal)
        return by_all_signals(evidence, evidence.candidates(k, newest), k, ranker == "rrf", reranker)

    def _unembedded(self) -> Array:
        """It is asked for by every search, so it is kept until a record or a vector changes."""
        if self._waiting is None or self._waiting[0] != self.vectors.changes:
            table = self.catalogue.table
            self.vectors.reach(table.size - 1)
            lacking = (table["state"] == LIVE) & (self.vectors.counts[: table.size] == 0)
            self._waiting = self.vectors.changes, lacking.nonzero()[0]
        return self._waiting[1]

    def unembedded(self, limit: int) -> list[int]:
        """Live records that have no vector, the latest first: they are the likeliest to be asked for."""
        return self._unembedded()[::-1][:limit].tolist() if self.model else []

    def backlog(self) -> int:
        return len(self._unembedded()) if self.model else 0

    def backlog_words(self) -> int:
        return int(self.keywords.table["length"][self._unembedded()].sum()) if self.model else 0

    def put_vectors(self, rows: Sequence[tuple[int, int, bytes]], *, fresh: bool = False) -> None:
        """Take (slot, fingerprint, vector) rows, ignoring those that are stale or malformed.

        `fresh` ones come straight from the model, so they settle what its dimension is.
        """
        if fresh and rows:
            self.vectors.expect(dimension_of(rows[0][2]))
        states, marks = self.catalogue.table["state"], self.catalogue.table["fingerprint"]
        current = {
            slot: packed
            for slot, mark, packed in rows
            if 0 < slot < len(marks) and states[slot] != GONE and marks.item(slot) == mark
            # A process reads back from the store the vectors that it has made itself.
            if self.vectors.accepts(packed) and not self.vectors.holds(slot, packed)
        }
        if current:
            self.vectors.put(np.array(list(current)), list(current.values()))

    def optimise(self) -> bool:
        """Do one short slice of upkeep, and say whether more remains. Search is right without it."""
        return self.vectors.optimise()

    def drop_vectors(self) -> None:
        """Have every record embedded again."""
        self.vectors.drop(self.vectors.counts.nonzero()[0])

    def dump(self) -> Parts:
        return {
            "layout": msgpack.packb([LAYOUT, self.model]),
            **under("catalogue", self.catalogue.dump()),
            **under("keywords", self.keywords.dump()),
            **under("vectors", self.vectors.dump()),
        }

    @classmethod
    def load(cls, model: str | None, parts: Parts) -> Self:
        """The index that `dump` saved. Raises ValueError if the snapshot cannot be used."""
        if parts.get("layout") != msgpack.packb([LAYOUT, model]):
            raise ValueError("the snapshot is of another layout or another model")
        index = cls(model)
        try:
            index.catalogue = Catalogue.load(within(parts, "catalogue"))
            index.keywords = Keywords.load(within(parts, "keywords"))
            index.vectors = Vectors.load(within(parts, "vectors"))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError("the snapshot is incomplete or damaged") from error
        return index
