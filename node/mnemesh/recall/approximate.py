"""Approximate vector search for large stores (the `ann` extra): guides that propose rows to score exactly.

A sketch is built in moments and is small, but is read whole by every query. A graph, on hnswlib, takes 150
microseconds and 850 bytes a row, which pays in the largest stores. Both are built in slices, and never saved.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from mnemesh.recall.arrays import Array

SKETCH_FROM_ROWS, GRAPH_FROM_ROWS = 20_000, 500_000
# The signs of fewer say too little, and such vectors are quick to scan.
SKETCH_FROM_DIMENSIONS = 256
_SAMPLE = 2048
_SKETCH_SLICE, _FLOAT_ROWS = 16_384, 256
_SHORTLIST, _SHORTLIST_SHARE = 800, 0.01
_ENERGY = 0.93
# A row that the axes describe worse than this is a stray, and is scanned with every query.
_LEAST_ENERGY = 0.6
_MOST_STRAYS = 0.2
_GRAPH_SLICE = 256
_LINKS, _BUILD_BREADTH, _BREADTH = 16, 100, 2000


@cache
def installed() -> bool:
    return find_spec("hnswlib") is not None


def _sample(rows: Array, scales: Array) -> Array:
    some = slice(0, len(rows), 1 + len(rows) // _SAMPLE)
    return rows[some] * scales[some, None]


def _least(values: Array, about: int) -> Array:
    """The places of about so many of the smallest values, going by a sample of them."""
    # A prime stride does not fall in step with a store's sessions or batches.
    return (values <= np.partition(values[::13], about // 13)[about // 13]).nonzero()[0]  # type: ignore[no-any-return]


class Among(NamedTuple):
    """The rows that a search may return."""

    size: int
    share: float
    passes: Callable[[Array | slice], Array]


class Sketch:
    """One bit for each dimension of the first `fed` rows: which side of the store's average it is on."""

    def __init__(self, rows: Array, scales: Array) -> None:
        self._average = _sample(rows, scales).mean(axis=0)
        self._words = np.zeros((-(-rows.shape[1] // 64), len(rows) * 9 // 8), np.uint64)
        self.fed = 0

    def outgrown(self, size: int) -> bool:
        """It is full, and the store's average may have moved."""
        return size > len(self._words[0])

    def feed(self, rows: Array, scales: Array) -> None:
        """Take in the next slice of these rows."""
        end = min(self.fed + _SKETCH_SLICE, len(rows))
        while self.fed < end:  # A few at a time, as floats take four times the room.
            new = slice(self.fed, min(self.fed + _FLOAT_ROWS, end))
            self._words[:, new] = self._signs(rows[new] * scales[new, None]).T
            self.fed = new.stop

    def propose(self, query: Array, count: int, among: Among) -> tuple[Array, Array] | None:
        """Rows that pass and are near the query, enough for `count`; and the rows that are not covered.

        None where a scan would be as quick.
        """
        wanted = int(max(_SHORTLIST, _SHORTLIST_SHARE * self.fed, 20 * count))
        if 6 * wanted + 2 * (among.size - self.fed) > among.share * self.fed:
            return None
        floats, distances = query.astype(np.float32), np.zeros(self.fed, np.uint16)
        signs = self._signs(floats[None] / max(float(floats @ floats), 1) ** 0.5)[0]
        for words, word in zip(self._words, signs, strict=True):
            distances += np.bitwise_count(words[: self.fed] ^ word)
        passing = among.passes(near := _least(distances, wanted))
        if np.count_nonzero(passing) < 0.9 * len(near):
            distances[~among.passes(slice(self.fed))] = np.iinfo(np.uint16).max
            passing = among.passes(near := _least(distances, wanted))
        return near[passing], np.arange(self.fed, among.size)

    def _signs(self, units: Array) -> Array:
        bits = np.zeros((len(units), 64 * len(self._words)), bool)
        bits[:, : units.shape[1]] = units > self._average
        return np.packbits(bits, axis=1).view(np.uint64)


class Graph:
    """Holds the first `fed` rows' projections on the store's principal axes, a third of their size."""

    def __init__(self, rows: Array, scales: Array) -> None:
        import hnswlib

        sample = _sample(rows, scales)
        energies, axes = np.linalg.eigh(sample.T @ sample)
        enough = int((energies[::-1].cumsum() / energies.sum()).searchsorted(_ENERGY)) + 1
        # With the one that `feed` adds, a multiple of 16, for which hnswlib has its quickest code.
        self._axes = np.ascontiguousarray(axes[:, ::-1][:, : enough | 15])
        self._index: Any = hnswlib.Index("ip", self._axes.shape[1] + 1)
        self._index.init_index(0, M=_LINKS, ef_construction=_BUILD_BREADTH)
        self._strays: Array = np.zeros(0, np.intp)
        self.fed = 0

    def outgrown(self, size: int) -> bool:
        """The store has moved on to subjects that the axes miss."""
        return len(self._strays) > _MOST_STRAYS * size

    def feed(self, rows: Array, scales: Array) -> None:
        numbers = np.arange(self.fed, min(self.fed + _GRAPH_SLICE, len(rows)))
        # einsum, because a matrix product would leave BLAS threads spinning beside the user's work.
        points = np.einsum("ij,jk->ik", rows[numbers] * scales[numbers, None], self._axes)
        energies = np.square(points).sum(axis=1)
        # Points of unequal length make a graph that is hard to search. Queries are 0 on this last axis.
        points = np.column_stack([points, np.sqrt(np.maximum(1 - energies, 0))])
        described = energies >= _LEAST_ENERGY
        if len(rows) > self._index.get_max_elements():
            self._index.resize_index(len(rows) * 9 // 8)
        if described.any():
            self._index.add_items(points[described], numbers[described], num_threads=1)
        self._strays = np.concatenate([self._strays, numbers[~described]])
        self.fed += len(numbers)

    def propose(self, query: Array, count: int, among: Among) -> tuple[Array, Array] | None:
        """As a sketch does."""
        breadth = int(max(_BREADTH, 4 * count) / among.share)
        if 40 * breadth + 10 * (among.size - self.fed) > self._index.get_current_count():
            return None
        try:
            point = np.append(query.astype(np.float32) @ self._axes, 0)
            near = self._index.knn_query(point, breadth, num_threads=1)[0][0].astype(np.intp)
        except RuntimeError:  # Fewer could be reached, as when very many rows are equal.
            return None
        near = near[among.passes(near)]
        if 2 * len(near) < among.share * breadth:  # The filter leaves little near this query.
            return None
        return near, np.concatenate([self._strays, np.arange(self.fed, among.size)])


Guide = Sketch | Graph


def kinds_for(size: int, dimension: int) -> list[type[Guide]]:
    """The guides that a store of this size is worth, the quickest to build first."""
    kinds: list[type[Guide]] = []
    if size >= SKETCH_FROM_ROWS and dimension >= SKETCH_FROM_DIMENSIONS:
        kinds.append(Sketch)
    if size >= GRAPH_FROM_ROWS:
        kinds.append(Graph)
    return kinds if kinds and installed() else []
