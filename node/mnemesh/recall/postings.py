"""A compact map from 64-bit keys to the slots filed under them: a few sorted runs and a short tail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import msgpack
import numpy as np

from mnemesh.recall.arrays import (
    NO_SLOTS,
    Array,
    Parts,
    as_keys,
    lent,
    one_of,
    restored,
    run_starts,
    spans,
    with_room,
)

_TAIL_ENTRIES = 1024
# Runs are not merged past this size, so that no write waits for a long merge.
_RUN_ENTRIES = 2_000_000
_MERGE_RATIO = 6
_IN_TAIL = -1

_NO_KEYS: Array = np.zeros(0, np.uint64)
_NO_REPEATS: Array = np.zeros(0, np.uint8)
_EDGES = np.array([[0], [1]], np.uint64)
_ALL = slice(None)


@dataclass(slots=True)
class _Run:
    """Entries sorted by key. One counts for as long as this run is its slot's home."""

    number: int
    keys: Array
    starts: Array
    slots: Array
    repeats: Array
    residents: int
    departed: int = 0

    def bounds(self, edges: Array) -> Array:
        """Where the entries of some keys start, and where they end."""
        return self.starts[self.keys.searchsorted(edges)]


class Postings:
    """Filing a slot again replaces its keys. A key may be repeated; repeats are counted up to 255."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._tail_keys = _NO_KEYS
        self._tail_slots = NO_SLOTS
        self._homes = NO_SLOTS
        self._last_number = 0

    def __bool__(self) -> bool:
        return bool(self._runs or len(self._tail_keys))

    def file(self, slots: Sequence[int], keys: Sequence[bytes]) -> None:
        """File each of some distinct slots under its keys, given as digests end to end."""
        if not slots:
            return
        self._homes = with_room(self._homes, max(slots) + 1)
        at = np.array(slots, np.int32)
        self._evict(at)
        if not (joined := b"".join(keys)):
            return
        counts = np.fromiter(map(len, keys), np.intp, len(keys)) >> 3
        self._homes[at[counts > 0]] = _IN_TAIL
        self._tail_keys = np.concatenate([self._tail_keys, as_keys(joined)])
        self._tail_slots = np.concatenate([self._tail_slots, at.repeat(counts)])
        if len(self._tail_keys) > _TAIL_ENTRIES:
            self._seal()

    def slots(self, key: bytes) -> Array:
        """The slots filed under one key, in no order."""
        return self.lookup(as_keys(key))[1]

    def lookup(self, keys: Array, most: int | None = None) -> tuple[Array, Array, Array]:
        """The entries under the keys, as columns: which of the keys, the slot, and its repeats.

        With `most`, each run gives only that many of a key's entries, among those filed last.
        """
        which, slots, repeats = self._in_tail(keys)
        edges, numbers, counts, pieces = _edges(keys), [], [], [(slots, repeats)]
        for run in self._runs:
            for number, (start, end) in enumerate(run.bounds(edges).T.tolist()):
                if start < end:
                    pieces.append(self._current(run, slice(max(start, end - most) if most else start, end)))
                    numbers.append(number)
                    counts.append(len(pieces[-1][0]))
        if not numbers:
            return which, slots, repeats
        slots, repeats = map(np.concatenate, zip(*pieces, strict=True))
        in_runs = np.array(numbers).repeat(counts)
        return np.concatenate([which, in_runs]) if len(which) else in_runs, slots, repeats

    def sizes(self, keys: Array) -> Array:
        """For each key, an upper bound on its entries, without reading them."""
        sizes, edges = np.bincount(self._in_tail(keys)[0], minlength=len(keys)), _edges(keys)
        for run in self._runs:
            bounds = run.bounds(edges)
            sizes += bounds[1] - bounds[0]
        return sizes

    def entries(self) -> Iterator[tuple[Array, Array]]:
        """Every key and slot, once each, in batches."""
        self._seal()
        for run in self._runs:
            yield run.keys.repeat(self._counts(run)), self._current(run)[0]

    def _in_tail(self, keys: Array) -> tuple[Array, Array, Array]:
        if not len(self._tail_keys):
            return NO_SLOTS, NO_SLOTS, _NO_REPEATS
        which, at = np.divmod((keys[:, None] == self._tail_keys).ravel().nonzero()[0], len(self._tail_keys))
        slots = self._tail_slots[at]
        if not (slots[1:] == slots[:-1]).any():
            return which, slots, np.ones(len(slots), np.uint8)
        firsts = (run_starts(slots) | run_starts(which)).nonzero()[0]
        return which[firsts], slots[firsts], _repeats(firsts, len(slots))

    def _current(self, run: _Run, part: slice = _ALL) -> tuple[Array, Array]:
        """The slots and repeats of those of a run's entries that still count."""
        slots, repeats = run.slots[part], run.repeats[part]
        if not run.departed:
            return slots, repeats
        here = self._homes[slots] == run.number
        return slots[here], repeats[here]

    def _counts(self, run: _Run) -> Array:
        """How many entries still count under each of a run's keys."""
        if not run.departed:
            return np.diff(run.starts)
        return np.add.reduceat(self._homes[run.slots] == run.number, run.starts[:-1], dtype=np.int32)

    def _evict(self, slots: Array) -> None:
        homes = self._homes[slots]
        if not homes.any():
            return
        self._homes[slots] = 0
        stays = self._homes[self._tail_slots] == _IN_TAIL
        self._tail_keys, self._tail_slots = self._tail_keys[stays], self._tail_slots[stays]
        for run in self._runs:
            run.departed += int(np.count_nonzero(homes == run.number))
        for run in [run for run in self._runs if run.departed * 2 > run.residents]:
            self._merge([run])

    def _seal(self) -> None:
        """Turn the tail into a run, then merge the smallest runs while they are of a size."""
        if not len(self._tail_keys):
            return
        # Two plain sorts are quicker than one that is stable.
        order = self._tail_keys.argsort()
        keys = self._tail_keys[order]
        opens_key = run_starts(keys)
        entries = np.sort(opens_key.cumsum() << 32 | self._tail_slots[order])
        self._tail_keys, self._tail_slots = _NO_KEYS, NO_SLOTS
        firsts = run_starts(entries).nonzero()[0]
        slots, repeats = entries[firsts].astype(np.int32), _repeats(firsts, len(entries))
        self._add_run(keys[opens_key], opens_key[firsts].nonzero()[0], slots, repeats, [_IN_TAIL])
        while len(self._runs) > 1:
            larger, smaller = (len(run.slots) for run in self._runs[-2:])
            if larger > _MERGE_RATIO * smaller or larger + smaller > _RUN_ENTRIES:
                break
            self._merge(self._runs[-2:])

    def _merge(self, runs: list[_Run]) -> None:
        merged = [run.number for run in runs]
        self._runs = [run for run in self._runs if run.number not in merged]
        counts = np.concatenate([self._counts(run) for run in runs])
        keys, held = np.concatenate([run.keys for run in runs]), counts.nonzero()[0]
        if not len(held):
            return
        # Only the keys are sorted. Each one's entries move as a block.
        order = held[keys[held].argsort(kind="stable")]
        keys, sources, counts = keys[order], (counts.cumsum() - counts)[order], counts[order]
        at, opens_key = spans(sources, counts), run_starts(keys)
        slots, repeats = (np.concatenate(parts)[at] for parts in zip(*map(self._current, runs), strict=True))
        self._add_run(keys[opens_key], (counts.cumsum() - counts)[opens_key], slots, repeats, merged)

    def _add_run(self, keys: Array, firsts: Array, slots: Array, repeats: Array, homes: list[int]) -> None:
        """It becomes the home of the slots that had any of `homes`."""
        self._last_number = number = self._last_number + 1
        moving = one_of(self._homes, homes)
        self._homes[moving] = number
        starts = np.append(firsts, len(slots)).astype(np.int32)
        self._runs.append(_Run(number, keys, starts, slots, repeats, int(np.count_nonzero(moving))))
        self._runs.sort(key=lambda run: -len(run.slots))

    def dump(self) -> Parts:
        self._seal()
        runs = [(run.number, len(run.keys), run.residents, run.departed) for run in self._runs]
        parts = {"runs": msgpack.packb([len(self._homes), runs]), "homes": self._homes.tobytes()}
        for at, run in enumerate(self._runs):
            for name in ("keys", "starts", "slots", "repeats"):
                parts[f"{at}.{name}"] = lent(getattr(run, name))
        return parts

    @classmethod
    def load(cls, parts: Parts) -> Self:
        postings = cls()
        size, runs = msgpack.unpackb(parts["runs"])
        postings._homes = restored(parts["homes"], np.int32, size).copy()
        for at, (number, count, residents, departed) in enumerate(runs):
            keys = restored(parts[f"{at}.keys"], np.uint64, count)
            starts = restored(parts[f"{at}.starts"], np.int32, count + 1)
            slots = restored(parts[f"{at}.slots"], np.int32, starts[-1])
            repeats = restored(parts[f"{at}.repeats"], np.uint8, starts[-1])
            postings._runs.append(_Run(number, keys, starts, slots, repeats, residents, departed))
            postings._last_number = max(postings._last_number, number)
        return postings


def _edges(keys: Array) -> Array:
    return keys + _EDGES


def _repeats(firsts: Array, total: int) -> Array:
    ends = np.concatenate([firsts[1:], [total]])
    return np.minimum(ends - firsts, 255).astype(np.uint8)  # type: ignore[no-any-return]
