"""The vector index: one int8 row for each passage of each record, and the exact search over them."""

from collections.abc import Sequence
from typing import Self

import msgpack
import numpy as np

from mnemesh.recall import approximate
from mnemesh.recall.arrays import NO_SLOTS, Array, Parts, distinct, highest, lent, restored, spans, with_room

_HEADER = 2
MOST_DIMENSIONS = 256**_HEADER - 1
# Below this share of the rows, gathering those that pass a filter beats scanning them all.
_SPARSE = 0.1
_SAMPLE = 512
_FEW = 100


def quantise(vectors: Array) -> Array:
    """Rows of int8 that keep each vector's direction."""
    peaks = np.abs(vectors).max(axis=-1, keepdims=True)
    return np.rint(vectors * (127 / np.maximum(peaks, 1e-12))).astype(np.int8)  # type: ignore[no-any-return]


def pack(passages: Array) -> bytes:
    """A record's vectors as they are stored and handed to peers: the dimension, then the rows."""
    return int(passages.shape[1]).to_bytes(_HEADER, "little") + quantise(passages).tobytes()


def dimension_of(packed: bytes) -> int:
    return int.from_bytes(packed[:_HEADER], "little")


def _inverse_lengths(rows: Array) -> Array:
    squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float32)
    return 1 / np.sqrt(np.maximum(squares, 1))  # type: ignore[no-any-return]


class Vectors:
    """Rows are appended; a replaced one loses its owner, and is dropped once half are like it."""

    def __init__(self, dimension: int = 0) -> None:
        self.dimension = dimension
        self.size = 0
        self.changes = 0
        """Rises whenever vectors may have been put or dropped."""
        self.rows: Array = np.zeros((0, dimension), np.int8)
        self.scales: Array = np.zeros(0, np.float32)
        self.owners = NO_SLOTS
        self.firsts = NO_SLOTS
        self.counts = NO_SLOTS
        self.guides: dict[type[approximate.Guide], approximate.Guide] = {}
        self._unowned = 0
        self._average: tuple[int, Array, float] | None = None

    def reach(self, slot: int) -> None:
        self.firsts, self.counts = with_room(self.firsts, slot + 1), with_room(self.counts, slot + 1)

    def accepts(self, packed: bytes) -> bool:
        dimension, size = dimension_of(packed), len(packed) - _HEADER
        if not dimension or size <= 0 or size % dimension:
            return False
        if not self.dimension:
            self.dimension, self.rows = dimension, np.zeros((0, dimension), np.int8)
        return dimension == self.dimension

    def holds(self, slot: int, packed: bytes) -> bool:
        count, first = self.counts.item(slot), self.firsts.item(slot)
        return bool(count) and self.rows[first : first + count].tobytes() == packed[_HEADER:]

    def expect(self, dimension: int) -> bool:
        """Whether the vectors are of this dimension. If not, they are dropped, to be made again."""
        if dimension == self.dimension:
            return True
        self.drop(self.counts.nonzero()[0])
        self.dimension, self.rows, self._average = dimension, np.zeros((0, dimension), np.int8), None
        return False

    def put(self, slots: Array, packed: Sequence[bytes]) -> None:
        """Give vectors that `accepts` has passed to distinct slots."""
        self.drop(slots)
        rows = np.frombuffer(b"".join([one[_HEADER:] for one in packed]), np.int8).reshape(-1, self.dimension)
        counts = np.array([(len(one) - _HEADER) // self.dimension for one in packed])
        start, self.size = self.size, self.size + len(rows)
        self.rows = with_room(self.rows, self.size)
        self.scales, self.owners = with_room(self.scales, self.size), with_room(self.owners, self.size)
        self.rows[start : self.size] = rows
        self.scales[start : self.size] = _inverse_lengths(rows)
        self.owners[start : self.size] = slots.repeat(counts)
        self.firsts[slots], self.counts[slots] = start + counts.cumsum() - counts, counts

    def drop(self, slots: Array) -> None:
        self.changes += 1
        counts = self.counts[slots]
        if not counts.any():
            return
        self.owners[spans(self.firsts[slots], counts)] = 0
        self.counts[slots] = 0
        self._unowned += int(counts.sum())
        if self._unowned * 2 > self.size:
            self._compact()

    def _compact(self) -> None:
        kept = self.owners[: self.size].nonzero()[0]
        self.firsts = kept.searchsorted(self.firsts).astype(np.int32)
        self.rows, self.scales, self.owners = self.rows[kept], self.scales[kept], self.owners[kept]
        self.size, self._unowned, self.guides = len(kept), 0, {}

    def cosines(self, query: Array, rows: Array | slice) -> Array:
        """The cosine of an int8 query with each of some rows."""
        import simsimd

        chosen = self.rows[rows] if isinstance(rows, slice) else self.rows.take(rows, axis=0)
        if not len(chosen):
            return self.scales[:0]
        # Never pass `out`: simsimd 6.5 then drops a reference to None, which in time aborts Python 3.11.
        dots = np.asarray(simsimd.cdist(query[None], chosen, "dot", out_dtype="float32")).ravel()
        cosines: Array = dots * self.scales[rows]
        floats = query.astype(np.float32)
        cosines *= 1 / max(float(floats @ floats), 1) ** 0.5
        return cosines

    def similarity(self, query: Array, slots: Array) -> Array:
        """Two rows: the cosine of each slot's closest passage, and of its first. NaN for no vector."""
        counts = self.counts[slots]
        found = np.full((2, len(slots)), np.nan, np.float32)
        embedded = counts.nonzero()[0]
        if len(embedded):
            counts = counts[embedded]
            cosines = self.cosines(query, spans(self.firsts[slots[embedded]], counts))
            firsts = counts.cumsum() - counts
            found[:, embedded] = np.maximum.reduceat(cosines, firsts), cosines[firsts]
        return found

    def blandness(self, slots: Array) -> Array:
        """How close each slot is to the store's average text, which makes it close to every query."""
        if self._average is None or not 0.95 < self._average[0] / self.size < 1.05:
            sample = slice(0, self.size, 1 + self.size // _SAMPLE)
            scales = self.scales[sample] * (self.owners[sample] > 0)
            # A few records are too few to have an average: theirs is shrunk towards nothing.
            mean = scales @ self.rows[sample] * self.size / (self.size + _FEW) / len(scales)
            self._average = self.size, quantise(mean), float(np.linalg.norm(mean))
        _, direction, length = self._average
        embedded = self.counts[slots] > 0
        cosines = self.cosines(direction, self.firsts[slots] * embedded)
        return np.where(embedded, cosines * length, length**2)

    def nearest(self, query: Array, allowed: Array, count: int) -> Array:
        """The `count` allowed slots that are closest to the query."""
        share = np.count_nonzero(allowed) / self.size
        if share < _SPARSE:
            slots = allowed.nonzero()[0]
            return self._best_of(query, spans(self.firsts[slots], self.counts[slots]), allowed, count)
        among = approximate.Among(self.size, min(share, 1), lambda rows: allowed.take(self.owners[rows]))
        for guide in reversed(self.guides.values()):
            proposed = guide.propose(query, count, among)
            # The rows may all be passages of a few long records.
            if proposed and len(distinct(self.owners[proposed[0]])) >= 3 * count:
                return self._best_of(query, np.concatenate(proposed), allowed, count)
        return self._best_of(query, slice(self.size), allowed, count)

    def optimise(self) -> bool:
        """Build a slice of a guide, if the store is large enough for one. True while more may remain."""
        rows, scales = self.rows[: self.size], self.scales[: self.size]
        for kind in approximate.kinds_for(self.size, self.dimension):
            guide = self.guides.get(kind)
            if guide is None or guide.outgrown(self.size):
                self.guides[kind] = kind(rows, scales)
                return True
            if guide.fed < self.size:
                guide.feed(rows, scales)
                return True
        return False

    def _best_of(self, query: Array, rows: Array | slice, allowed: Array, count: int) -> Array:
        cosines, owners = self.cosines(query, rows), self.owners[rows]
        wanted = 2 * count
        while True:
            best = highest(cosines, wanted, above=-2)
            found = owners[best[(-cosines[best]).argsort()]]
            slots = list(dict.fromkeys(found[allowed[found]].tolist()))
            if len(slots) >= count or len(best) < wanted:
                return np.array(slots[:count], np.intp)
            if wanted == 2 * count:
                cosines[~allowed[owners]] = -2
            wanted *= 4

    def dump(self) -> Parts:
        used = slice(self.size)
        return {
            "shape": msgpack.packb([self.dimension, self.size, len(self.counts), self._unowned]),
            "rows": lent(self.rows[used]),
            "scales": self.scales[used].tobytes(),
            "owners": self.owners[used].tobytes(),
            "firsts": self.firsts.tobytes(),
            "counts": self.counts.tobytes(),
        }

    @classmethod
    def load(cls, parts: Parts) -> Self:
        dimension, size, slots, unowned = msgpack.unpackb(parts["shape"])
        vectors = cls(dimension)
        vectors.size, vectors._unowned = size, unowned
        vectors.rows = restored(parts["rows"], np.int8, size * dimension).reshape(size, dimension)
        vectors.scales = restored(parts["scales"], np.float32, size)
        vectors.owners = restored(parts["owners"], np.int32, size).copy()
        vectors.firsts = restored(parts["firsts"], np.int32, slots).copy()
        vectors.counts = restored(parts["counts"], np.int32, slots).copy()
        return vectors
