"""The segments table: the append-only log, its tips, and what it still lacks."""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from mnemesh_storage.alarm import Alarm
from mnemesh_storage.errors import Damaged
from mnemesh_storage.packing import pack, unpack
from mnemesh_storage.segment import HASH_BYTES, Bodies, Header, Segment

# Up to this many records, SQLite searches the headers faster than they can be parsed.
_FEW = 32


class Standing(IntEnum):
    COUNTED = 0
    SET_ASIDE = 1
    """Its device could not write then, and no admin has accepted it."""
    UNREADABLE = 2
    """Its key has not been wrapped to this device yet."""


class Tip(NamedTuple):
    hash: bytes
    device: bytes
    height: int


class Stored(NamedTuple):
    seq: int
    header: Header
    bodies: Bodies
    standing: int


class Log:
    """A segment's `seq` is its order of arrival on this device. Between devices it has only its hash."""

    def __init__(self, connection: sqlite3.Connection, alarm: Alarm) -> None:
        self._sql, self._alarm = connection.execute, alarm
        self.gaps_changed = False

    def seq_of(self, hash: bytes) -> int | None:
        row = self._sql("SELECT seq FROM segments WHERE hash = ?", (hash,)).fetchone()
        return row[0] if row else None

    def last_seq(self) -> int:
        return self._sql("SELECT max(seq) FROM segments").fetchone()[0] or 0

    def seqs(self) -> list[int]:
        return [seq for (seq,) in self._sql("SELECT seq FROM segments ORDER BY seq")]

    def after(self, seq: int, limit: int = -1) -> list[tuple[int, Tip]]:
        query = "SELECT seq, hash, device, height FROM segments WHERE seq > ? ORDER BY seq LIMIT ?"
        return [(row[0], Tip(*row[1:])) for row in self._sql(query, (seq, limit))]

    def read(self, seq: int) -> Stored:
        """A segment whose header is checked against its name. Bodies are checked as they are opened."""
        row = self._sql(
            "SELECT hash, header, bodies, standing FROM segments WHERE seq = ?", (seq,)
        ).fetchone()
        try:
            if not row or type(row[1]) is not bytes or (header := Header.parse(row[1])).hash != row[0]:
                raise Damaged("a segment of the log is damaged; run `mnemesh verify`")
            return Stored(seq, header, header.unpack_bodies(row[2]), row[3])
        except Damaged as error:
            self._alarm.note(error)
            raise

    def export(self, seq: int) -> Segment:
        """A segment for someone else, without any body that is damaged."""
        _, header, bodies, _ = self.read(seq)
        intact = header.intact(bodies)
        if intact != list(bodies):
            self._alarm.raised = True
        return Segment(header.raw, pack(intact))

    def naming(self, records: set[bytes]) -> list[int]:
        """The segments that hold an op of any of these records."""
        few = sorted(records) if len(records) <= _FEW else []
        where = " OR ".join(["instr(header, ?)"] * len(few)) or "1"
        rows = self._sql(f"SELECT seq, header FROM segments WHERE {where} ORDER BY seq", few)
        return [seq for seq, raw in rows if not records.isdisjoint(Header.parse(raw).records())]

    def tips(self, device: bytes | None = None) -> list[Tip]:
        """The segments that have no child, highest first."""
        query = (
            "SELECT hash, device, height FROM tips WHERE ?1 IS NULL OR device = ?1 ORDER BY height DESC, hash"
        )
        return list(map(Tip._make, self._sql(query, (device,))))

    def gaps(self) -> list[Tip]:
        """Parents that have not arrived, each with the greatest height that it can have."""
        return list(map(Tip._make, self._sql("SELECT hash, device, height FROM gaps ORDER BY 1, 2")))

    def incomplete(self) -> list[tuple[bytes, Sequence[int]]]:
        """The hash of each segment that lacks bodies which were not erased, and their positions."""
        rows = self._sql("SELECT hash, missing FROM segments WHERE missing IS NOT NULL")
        return sorted((hash, unpack(missing, [int], "a list of missing bodies")) for hash, missing in rows)

    def with_standing(self, standing: Standing) -> list[int]:
        # Only those that do not count are indexed.
        indexed = "standing > 0 AND" if standing else ""
        query = f"SELECT seq FROM segments WHERE {indexed} standing = ? ORDER BY seq"
        return [seq for (seq,) in self._sql(query, (standing,))]

    def standings(self, device: bytes) -> list[tuple[int, int]]:
        return self._sql(
            "SELECT seq, standing FROM segments WHERE device = ? ORDER BY seq", (device,)
        ).fetchall()

    def skipped(self) -> tuple[int, int]:
        """How many ops are of an unknown kind, and how many are malformed."""
        query = "SELECT total(unknown), total(malformed) FROM segments WHERE unknown + malformed > 0"
        unknown, malformed = self._sql(query).fetchone()
        return int(unknown), int(malformed)

    def top(self, device: bytes, up_to: int) -> int:
        """The greatest height of a device's segments, not counting any above `up_to`."""
        query = "SELECT max(height) FROM segments WHERE device = ? AND height <= ?"
        return self._sql(query, (device, up_to)).fetchone()[0] or 0

    def highest(self, device: bytes, count: int) -> list[bytes]:
        query = "SELECT hash FROM segments WHERE device = ? ORDER BY height DESC, seq DESC LIMIT ?"
        return [hash for (hash,) in self._sql(query, (device, count))]

    def landmarks(self, device: bytes, top: int) -> list[bytes]:
        """Exponentially spaced segments from `top` down, by which a peer can find where we forked."""
        heights = [top, *(top - (1 << power) for power in range(top.bit_length()))]
        query = f"SELECT hash FROM segments WHERE device = ? AND height IN ({','.join('?' * len(heights))})"
        return [hash for (hash,) in self._sql(query + " ORDER BY height DESC LIMIT 128", (device, *heights))]

    def ancestry(self, heads: Iterable[bytes], known: Iterable[bytes] = ()) -> list[int]:
        """The segments that lead to `heads` but not to `known`, lowest first."""
        frontier: list[tuple[int, bytes, int, bytes]] = []
        is_known: dict[bytes, bool] = {}
        unknown: set[bytes] = set()

        def reach(hash: bytes, had: bool) -> None:
            if hash not in is_known:
                row = self._sql(
                    "SELECT height, seq, parents FROM segments WHERE hash = ?", (hash,)
                ).fetchone()
                if row is None:
                    return
                heapq.heappush(frontier, (-row[0], hash, row[1], row[2]))
                unknown.add(hash)
            is_known[hash] = had or is_known.get(hash, False)
            if had:
                unknown.discard(hash)

        for hash in heads:
            reach(hash, False)
        for hash in known:
            reach(hash, True)
        found = []
        while unknown:
            _, hash, seq, parents = heapq.heappop(frontier)
            if hash in unknown:
                unknown.remove(hash)
                found.append(seq)
            for parent in _hashes(parents):
                reach(parent, is_known[hash])
        return found[::-1]

    def insert(
        self,
        header: Header,
        bodies: bytes,
        standing: Standing,
        missing: Sequence[int] = (),
        seq: int | None = None,
    ) -> int:
        row = (seq, header.hash, header.device, header.height, b"".join(header.parents), standing)
        inserted = self._sql(
            "INSERT INTO segments (seq, hash, device, height, parents, standing, missing, header, bodies)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, pack(missing) if missing else None, header.raw, bodies),
        )
        self._chain(header)
        return inserted.lastrowid or 0

    def _chain(self, header: Header) -> None:
        """Only a device's own segments end its tips, so that no device can hide another's."""
        device = header.device
        awaited = self._sql("SELECT device FROM gaps WHERE hash = ?", (header.hash,)).fetchall()
        if awaited:
            self.gaps_changed = True
            self._sql("DELETE FROM gaps WHERE hash = ?", (header.hash,))
        if (device,) not in awaited:
            self._sql("INSERT INTO tips VALUES (?, ?, ?)", (header.hash, device, header.height))
        for parent in header.parents:
            was_tip = self._sql("DELETE FROM tips WHERE hash = ? AND device = ?", (parent, device)).rowcount
            if not was_tip and not self.seq_of(parent):
                self.gaps_changed = True
                self._sql("INSERT OR IGNORE INTO gaps VALUES (?, ?, ?)", (parent, device, header.height - 1))

    def set_bodies(self, seq: int, bodies: Bodies, missing: Sequence[int]) -> None:
        row = (pack(bodies), pack(missing) if missing else None, seq)
        self._sql("UPDATE segments SET bodies = ?, missing = ? WHERE seq = ?", row)

    def set_standing(self, seq: int, standing: Standing) -> None:
        self._sql("UPDATE segments SET standing = ? WHERE seq = ?", (standing, seq))

    def set_skipped(self, seq: int, unknown: int, malformed: int) -> None:
        self._sql(
            "UPDATE segments SET unknown = ?1, malformed = ?2"
            " WHERE seq = ?3 AND (unknown, malformed) != (?1, ?2)",
            (unknown, malformed, seq),
        )

    def discard(self, seq: int) -> None:
        """Take out a segment that is damaged or is being re-sealed. Call `rechain` afterwards."""
        self._sql("DELETE FROM segments WHERE seq = ?", (seq,))

    def chains(self) -> tuple[list[Tip], list[Tip]]:
        """The tips and the gaps, worked out afresh."""
        rows = self._sql("SELECT hash, device, height, parents FROM segments ORDER BY seq DESC").fetchall()
        held = {row[0] for row in rows}
        named = {(parent, device): height - 1 for _, device, height, raw in rows for parent in _hashes(raw)}
        tips = [Tip(*row[:3]) for row in rows if row[:2] not in named]
        return tips, [
            Tip(hash, device, height) for (hash, device), height in named.items() if hash not in held
        ]

    def rechain(self) -> None:
        self.gaps_changed = True
        for table, places in zip(("tips", "gaps"), self.chains(), strict=True):
            self._sql(f"DELETE FROM {table}")
            for place in places:
                self._sql(f"INSERT INTO {table} VALUES (?, ?, ?)", place)


def _hashes(joined: bytes) -> Iterator[bytes]:
    return (joined[at : at + HASH_BYTES] for at in range(0, len(joined), HASH_BYTES))
