"""Exact keys to records: tags, entities, marks, metadata and the identity that copies share."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgpack
import numpy as np

from mnemesh.recall.arrays import Array, Parts, as_keys, digest, under, within
from mnemesh.recall.postings import Postings


def metadata_labels(metadata: Mapping[str, Any]) -> list[str]:
    return [f"metadata:{key!r}={_canonical(value)}" for key, value in metadata.items()]


def _canonical(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return repr(value) if type(value) in (str, int) else json.dumps(value, sort_keys=True, default=repr)


class _Keys(dict[str, bytes]):
    def __missing__(self, name: str) -> bytes:
        self[name] = key = digest(name)
        return key


class NamedPostings:
    """Postings that can also say which names they hold: for tags and for entities."""

    def __init__(self) -> None:
        self.postings = Postings()
        self._keys = _Keys()
        # A snapshot's names stay packed until they are needed, which is seldom.
        self._packed = b""
        self._prune_at = 1024

    def file(self, slots: Sequence[int], names: Sequence[Sequence[str]]) -> None:
        key_of = self._keys.__getitem__
        self.postings.file(slots, [b"".join(map(key_of, some)) if some else b"" for some in names])
        if len(self._keys) > self._prune_at:
            self._prune()

    def slots(self, name: str) -> Array:
        return self.postings.slots(digest(name))

    def tally(self, allowed: Array) -> dict[str, int]:
        counts: Counter[int] = Counter()
        for keys, slots in self.postings.entries():
            found, times = np.unique(keys[allowed[slots]], return_counts=True)
            counts.update(dict(zip(found.tolist(), times.tolist(), strict=True)))
        names = {int.from_bytes(key, "little"): name for name, key in self._all_keys().items()}
        return {names[key]: count for key, count in counts.items()}

    def _all_keys(self) -> dict[str, bytes]:
        if self._packed:
            self._keys |= msgpack.unpackb(self._packed)
            self._packed = b""
            self._prune_at = max(self._prune_at, 2 * len(self._keys))
        return self._keys

    def _prune(self) -> None:
        """Let go of the names that no record has any more."""
        held = [keys for keys, _ in self.postings.entries()]
        in_use = np.isin(as_keys(b"".join(self._keys.values())), np.concatenate(held) if held else [])
        self._keys = _Keys(item for item, used in zip(self._keys.items(), in_use, strict=True) if used)
        self._prune_at = 1024 + 4 * len(self._keys)

    def dump(self) -> Parts:
        if self._keys:
            self._all_keys()
            self._prune()
        names = msgpack.packb(self._packed or msgpack.packb(self._keys))
        return {"names": names, **under("postings", self.postings.dump())}

    def restore(self, parts: Parts) -> None:
        self.postings = Postings.load(within(parts, "postings"))
        self._packed = msgpack.unpackb(parts["names"])
