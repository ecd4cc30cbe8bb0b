"""Array helpers that the indexes share: growth, selection, hashing and snapshots."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemesh_storage.snapshots import Part

Array = NDArray[Any]
Parts = Mapping[str, Part]
NO_SLOTS: Array = np.zeros(0, np.int32)


def digest(text: str) -> bytes:
    """Eight bytes that stand for a text, the same in every process."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()


def as_keys(digests: bytes | bytearray) -> Array:
    return np.frombuffer(digests, "<u8")


def with_room(array: Array, size: int) -> Array:
    """The array, or a copy padded with zeros, that is writable and has at least `size` rows."""
    if size <= len(array) and array.flags.writeable:
        return array
    grown = np.zeros((max(size, len(array)) * 5 // 4 + 64, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


class Scratch:
    """Arrays that every search needs. Made afresh, a large store's may be paged in again each time."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    def zeros(self, name: str, size: int, dtype: Any = np.float32) -> Array:
        """It is valid until the name is asked for again."""
        kept = self._arrays[name] = with_room(self._arrays.get(name, np.zeros(0, dtype)), size)
        kept[:size] = 0
        return kept[:size]


def run_starts(ordered: Array) -> Array:
    """True where a value differs from the one before it."""
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def distinct(values: Array) -> Array:
    """Like `np.unique`, whose overhead is most of the work on short arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def one_of(column: Array, values: list[int]) -> Array:
    """Like `np.isin`, and much quicker for a few values."""
    found: Array = column == values[0]
    for value in values[1:]:
        found |= column == value
    return found


def spans(starts: Array, counts: Array) -> Array:
    """The ranges `start .. start + count`, end to end."""
    ends = counts.cumsum(dtype=np.intp)
    positions: Array = (starts - (ends - counts)).repeat(counts)
    return positions + np.arange(len(positions))


def highest(scores: Array, count: int, above: float = 0.0) -> Array:
    """The positions of the `count` highest scores that exceed `above`, in no order."""
    groups = 8 * count
    if len(scores) > 8 * groups:
        # The best of each of many groups bounds the cut from below, so one pass leaves few to partition.
        peaks = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
        cut = np.partition(peaks, -count)[-count]
        found = (scores >= cut if cut > above else scores > above).nonzero()[0]
    else:
        found = (scores > above).nonzero()[0]
    return found if len(found) <= count else found[scores[found].argpartition(-count)[-count:]]


def within(parts: Parts, prefix: str) -> Parts:
    """The parts of a snapshot that `under` filed under the prefix."""
    return {name[len(prefix) + 1 :]: data for name, data in parts.items() if name.startswith(f"{prefix}.")}


def under(prefix: str, parts: Parts) -> Parts:
    return {f"{prefix}.{name}": data for name, data in parts.items()}


def lent(array: Array) -> Part:
    """A snapshot's part that is not a copy, for values that are never changed in place."""
    return array.reshape(-1).view(np.uint8).data.toreadonly()


def restored(data: Part, dtype: Any, size: int) -> Array:
    """A view, perhaps read-only, of a snapshot's part, which must hold exactly `size` values."""
    array: Array = np.frombuffer(data, dtype)
    if len(array) != size:
        raise ValueError("a part of the snapshot has the wrong length")
    return array
