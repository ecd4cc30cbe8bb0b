"""The records table: one sealed row for each merged record, so that opening never replays the log."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import msgpack

from mnemesh_crdt.digest import Digest
from mnemesh_crdt.ops import ID_BYTES, Op
from mnemesh_crdt.reducer import RecordState, pack_ops
from mnemesh_storage.keys import Sealer
from mnemesh_storage.meta import Meta

_T = TypeVar("_T")
_VARIABLES = 900
_PACE = 200


class Row(NamedTuple):
    slot: int
    """A dense number for the record on this device, fixed until the epoch changes."""
    id: bytes
    packed: bytes
    segments: Sequence[int]
    """Where in the log its ops are."""

    @property
    def state(self) -> RecordState:
        return RecordState.unpack(self.packed)


def chunks(items: Iterable[_T], size: int) -> Iterator[list[_T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def paced(items: Iterable[_T], give_way: Callable[[], None] | None) -> Iterator[_T]:
    """The items, with a call of `give_way` every millisecond or so of work on them."""
    for done, item in enumerate(items, 1):
        if give_way and not done % _PACE:
            give_way()
        yield item


class Rows:
    def __init__(self, connection: sqlite3.Connection, meta: Meta, sealer: Sealer) -> None:
        self._connection, self._meta, self._sealer = connection, meta, sealer

    def get(self, record: bytes) -> Row | None:
        return next(self._select("id = ?", (record,)), None)

    def with_ids(self, records: Iterable[bytes]) -> dict[bytes, Row]:
        return {row.id: row for row in self._among("id", records)}

    def at(self, slots: Iterable[int]) -> dict[int, Row]:
        return {row.slot: row for row in self._among("slot", slots)}

    def with_prefix(self, hex_prefix: str, limit: int) -> list[Row]:
        low, high = (bytes.fromhex(hex_prefix.ljust(2 * ID_BYTES, digit)) for digit in "0f")
        return list(self._select("id BETWEEN ? AND ? LIMIT ?", (low, high, limit)))

    def changed_after(self, changed: int) -> Iterator[Row]:
        return self._select("changed > ? ORDER BY changed, slot", (changed,))

    def count(self) -> int:
        count: int = self._connection.execute("SELECT count(*) FROM records").fetchone()[0]
        return count

    def merge(self, segments: Mapping[int, Iterable[Op]], give_way: Callable[[], None] | None = None) -> None:
        """Fold the ops of some segments into their records."""
        arrived: dict[bytes, tuple[list[Op], list[int]]] = {}
        for seq, ops in segments.items():
            for op in ops:
                if op.record in arrived:
                    arrived[op.record][0].append(op)
                    arrived[op.record][1].append(seq)
                else:
                    arrived[op.record] = ([op], [seq])
        if not arrived:
            return
        existing = self.with_ids(arrived)
        digest = Digest(self._meta.digest)
        self._meta.changed += 1
        written, pack = [], msgpack.Packer().pack
        for record, (ops, seqs) in paced(arrived.items(), give_way):
            if old := existing.get(record):
                state = old.state
                state.merge(RecordState(ops))
                packed = state.pack()
                seqs += old.segments
                digest.remove(record, old.packed)
            else:
                packed = pack_ops(ops)
            digest.add(record, packed)
            sealed = self._sealer.seal(pack((packed, seqs if len(seqs) == 1 else sorted(set(seqs)))), record)
            written.append((record, self._meta.changed, sealed))
        self._connection.executemany(
            "INSERT INTO records (id, changed, sealed) VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET changed = excluded.changed, sealed = excluded.sealed",
            paced(written, give_way),
        )
        self._meta.rows += len(arrived) - len(existing)
        self._meta.digest = bytes(digest)

    def remove(self, records: Iterable[bytes]) -> list[Row]:
        """Take records out, and with them every index that may hold them."""
        rows = list(self._among("id", records))
        digest = Digest(self._meta.digest)
        for row in rows:
            digest.remove(row.id, row.packed)
        self._connection.executemany("DELETE FROM records WHERE slot = ?", [(row.slot,) for row in rows])
        if rows:
            self._restart(self._meta.rows - len(rows), digest)
        return rows

    def clear(self) -> None:
        self._connection.execute("DELETE FROM records")
        self._restart(0, Digest())

    def _restart(self, rows: int, digest: Digest) -> None:
        self._connection.execute("DELETE FROM snapshots")
        self._meta.rows, self._meta.digest = rows, bytes(digest)
        self._meta.epoch += 1
        self._meta.changed += 1

    def _among(self, column: str, values: Iterable[object]) -> Iterator[Row]:
        for chunk in chunks(values, _VARIABLES):
            yield from self._select(f"{column} IN ({','.join('?' * len(chunk))})", chunk)

    def _select(self, where: str, parameters: Sequence[object]) -> Iterator[Row]:
        query = f"SELECT slot, id, sealed FROM records WHERE {where}"
        for slot, record, sealed in self._connection.execute(query, parameters):
            yield Row(slot, record, *msgpack.unpackb(self._sealer.open(sealed, record)))
