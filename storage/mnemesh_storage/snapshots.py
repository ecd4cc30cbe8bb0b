"""The snapshots table: a sealed copy of the in-memory index, one for each model, for a fast start."""

import sqlite3
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from mnemesh_storage.errors import Damaged
from mnemesh_storage.keys import Sealer
from mnemesh_storage.meta import Meta
from mnemesh_storage.packing import pack, unpack

# Sealing and storing a piece copies it several times, and the allocator would keep the room for large ones.
_PIECE_BYTES = 120_000

Part = bytes | memoryview


class Position(NamedTuple):
    """How much of the store an index holds."""

    epoch: int
    changed: int
    vector_seq: int


class Snapshots:
    def __init__(self, connection: sqlite3.Connection, meta: Meta, sealer: Sealer) -> None:
        self._connection, self._meta, self._sealer = connection, meta, sealer

    def load(self, model: bytes) -> tuple[Position, dict[str, Part]] | None:
        """None if there is none, or it is damaged or out of date."""
        try:
            contents = self._read(model, 0, b"")
            position, sizes = unpack(contents, ([int], dict), "a snapshot")
            if position[0] != self._meta.epoch or position[1] > self._meta.changed:
                return None
            pieces = (self._read(model, number, contents) for number in count(1))
            return Position(*position), {name: _joined(pieces, size) for name, size in sizes.items()}
        except Damaged:
            return None

    def save(self, model: bytes, position: Position, parts: Mapping[str, Part]) -> None:
        """Do nothing if records were taken out since `position`: the index may still hold them."""
        if position.epoch != self._meta.epoch:
            return
        contents = pack((position, {name: len(data) for name, data in parts.items()}))
        pieces = (
            data[at : at + _PIECE_BYTES]
            for data in parts.values()
            for at in range(0, len(data) or 1, _PIECE_BYTES)
        )
        self._connection.execute("DELETE FROM snapshots WHERE model = ?", (model,))
        self._write(model, 0, contents, b"")
        for number, piece in enumerate(pieces, 1):
            self._write(model, number, piece, contents)

    def _read(self, model: bytes, part: int, contents: bytes) -> bytes:
        query = "SELECT sealed FROM snapshots WHERE model = ? AND part = ?"
        row = self._connection.execute(query, (model, part)).fetchone()
        return self._sealer.open(row[0] if row else b"", pack((model, part, contents)))

    def _write(self, model: bytes, part: int, data: Part, contents: bytes) -> None:
        sealed = self._sealer.seal(data, pack((model, part, contents)))
        self._connection.execute("INSERT INTO snapshots VALUES (?, ?, ?)", (model, part, sealed))


def _joined(pieces: Iterator[bytes], size: int) -> Part:
    if size <= _PIECE_BYTES:
        return next(pieces)
    whole = memoryview(bytearray(size))
    for at in range(0, size, _PIECE_BYTES):
        whole[at : at + _PIECE_BYTES] = next(pieces)
    return whole
