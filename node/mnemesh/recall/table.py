"""One row of numbers for each slot, stored by column, and the names that some of the numbers stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mnemesh.recall.arrays import Array, Parts, restored, with_room


class Table:
    """Columns that grow together. Slot 0 names no record, and an unused slot holds zeros."""

    def __init__(self, types: Mapping[str, Any]) -> None:
        self._columns = {name: np.zeros(8, dtype) for name, dtype in types.items()}
        self.size = 1

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self.size]

    def reach(self, slot: int) -> None:
        if slot >= self.size:
            self.size = slot + 1
            if self.size > min(map(len, self._columns.values())):
                self._columns = {name: with_room(old, self.size) for name, old in self._columns.items()}

    def write(self, slots: Sequence[int], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        if len(slots) == 1:
            for name, value in zip(names, rows[0], strict=True):
                self._columns[name][slots[0]] = value
        elif slots:
            at = np.array(slots)
            for name, values in zip(names, zip(*rows, strict=True), strict=True):
                self._columns[name][at] = np.array(values, self._columns[name].dtype)

    def dump(self) -> Parts:
        return {name: self[name].tobytes() for name in self._columns}

    def restore(self, parts: Parts, size: int) -> None:
        for name, column in self._columns.items():
            shape = column.shape[1:]
            saved = restored(parts[name], column.dtype, size * int(np.prod(shape))).reshape(size, *shape)
            self._columns[name] = with_room(saved, size)
        self.size = size


class Names(dict[str | None, int]):
    """Numbers for names, given out as they are first met. None is 0."""

    def __init__(self, names: Sequence[str | None] = (None,)) -> None:
        super().__init__(zip(names, range(len(names)), strict=True))

    def __missing__(self, name: str) -> int:
        self[name] = number = len(self)
        return number
