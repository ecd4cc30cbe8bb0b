"""The reducer: folds a record's ops, in any order and any number of times, into one state."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgpack

from mnemesh_crdt.lww import Registers
from mnemesh_crdt.ops import CREATE, EARLIEST, FORGET, REHEARSE, RESTORE, SUPERSEDE, Op, Scalar, parse_op
from mnemesh_crdt.orset import ORSet

DAY = 86_400_000_000
# The one element of a record's presence set.
_PRESENT = ""
_PACKED_CREATE = msgpack.packb(CREATE)


class Outcome(NamedTuple):
    """What a reader sees of a state: the winners, without the bookkeeping."""

    created: tuple[int, bytes] | None
    updated: int
    values: dict[str, Scalar]
    sets: dict[str, list[str]]
    present: bool = True
    contested: Sequence[str] = ()
    successors: Sequence[bytes] = ()
    rehearsals: Sequence[int] = ()


class RecordState:
    """All that is known of one record.

    Most records are created and never changed. Such a state packs as the create's own bytes, which
    `pack_ops` and `outcome_of` handle without building it.
    """

    __slots__ = ("_sole", "created", "fields", "presence", "rehearsals", "sets", "successors", "updated")

    def __init__(self, ops: Iterable[Op] = ()) -> None:
        self.created: tuple[int, bytes] | None = None
        """The time and author of the create. None while only later ops have arrived."""
        self.updated = EARLIEST
        self.presence = ORSet()
        self.fields = Registers()
        self.sets: dict[str, ORSet] = {}
        self.successors: set[bytes] = set()
        self.rehearsals: dict[int, int] = {}
        """The latest rehearsal of each UTC day."""
        self._sole: bytes | None = b""
        """The create's bytes while it is the only op; empty before any op, and None after others."""
        for op in ops:
            self.apply(op)

    def apply(self, op: Op) -> None:
        kind = op.kind
        self._count(op.plaintext if kind == CREATE else None)
        if kind == REHEARSE:
            self._rehearse(op.time)
            return
        if kind == CREATE:
            self._create((op.time, op.author))
        if kind in (CREATE, RESTORE):
            self.presence.add(_PRESENT, op.id)
        elif kind == FORGET:
            for op_id in op.effects.get("seen", ()):
                self.presence.remove(_PRESENT, op_id)
        elif kind == SUPERSEDE:
            self.successors.add(op.effects["by"])
        self.updated = max(self.updated, op.time)
        self.fields.write(op.time, op.id, op.values)
        if op.effects:
            self._apply_effects(op)

    def merge(self, other: "RecordState") -> None:
        """Become the state that both sides' ops together would give."""
        if other._sole != b"":
            self._count(other._sole)
        if other.created:
            self._create(other.created)
        self.updated = max(self.updated, other.updated)
        self.presence.merge(other.presence)
        self.fields.merge(other.fields)
        for name, members in other.sets.items():
            self._set(name).merge(members)
        self.successors |= other.successors
        for time in other.rehearsals.values():
            self._rehearse(time)

    @property
    def present(self) -> bool:
        """False once every create and restore has been forgotten."""
        return bool(self.presence.added)

    def presence_ids(self) -> list[bytes]:
        """What a forget must name."""
        return sorted(op_id for _, op_id in self.presence.added)

    def sources(self) -> set[bytes]:
        """The ops whose values and elements a reader sees."""
        winners = {self.fields.heads(field)[-1][0] for field in self.fields.values()}
        return winners | {op_id for members in self.sets.values() for _, op_id in members.added}

    def outcome(self) -> Outcome:
        return Outcome(
            self.created,
            self.updated,
            self.fields.values(),
            {name: elements for name, members in self.sets.items() if (elements := members.elements())},
            self.present,
            tuple(self.fields.contested()),
            tuple(sorted(self.successors)),
            tuple(sorted(self.rehearsals.values())),
        )

    def pack(self) -> bytes:
        """The same bytes on every device that has applied the same ops."""
        if self._sole is not None:
            return self._sole
        packed: bytes = msgpack.packb(
            (
                self.created,
                self.updated,
                self.presence.canonical(),
                self.fields.canonical(),
                {name: self.sets[name].canonical() for name in sorted(self.sets)},
                sorted(self.successors),
                sorted(self.rehearsals.values()),
            )
        )
        return packed

    @classmethod
    def unpack(cls, packed: bytes) -> "RecordState":
        if not packed:
            return cls()
        parts = msgpack.unpackb(packed, use_list=False)
        if parts[0] == CREATE:
            return cls([parse_op(packed)])
        state = cls.__new__(cls)
        state._sole = None
        state.created, state.updated, presence, fields, sets, successors, rehearsals = parts
        state.presence = ORSet(*presence)
        state.fields = Registers(*fields)
        state.sets = {name: ORSet(*members) for name, members in sets.items()}
        state.successors = set(successors)
        state.rehearsals = {time // DAY: time for time in rehearsals}
        return state

    def _count(self, create: bytes | None) -> None:
        self._sole = create if self._sole in (b"", create) else None

    def _apply_effects(self, op: Op) -> None:
        for field, op_ids in op.effects.get("replaces", {}).items():
            for op_id in op_ids:
                self.fields.replace(field, op_id)
        for name, elements in op.effects.get("add", {}).items():
            for element in elements:
                self._set(name).add(element, op.id)
        for name, additions in op.effects.get("remove", {}).items():
            for element, op_id in additions:
                self._set(name).remove(element, op_id)

    def _set(self, name: str) -> ORSet:
        return self.sets.setdefault(name, ORSet())

    def _create(self, created: tuple[int, bytes]) -> None:
        self.created = min(self.created, created) if self.created else created

    def _rehearse(self, time: int) -> None:
        self.rehearsals[time // DAY] = max(time, self.rehearsals.get(time // DAY, time))


def pack_ops(ops: Sequence[Op]) -> bytes:
    """`RecordState(ops).pack()`."""
    return ops[0].plaintext if len(ops) == 1 and ops[0].kind == CREATE else RecordState(ops).pack()


def is_its_create(packed: bytes) -> bool:
    """A record that never changed packs as its one op, which spares reading the log."""
    return packed.startswith(_PACKED_CREATE, 1)


def outcome_of(packed: bytes) -> Outcome:
    """`RecordState.unpack(packed).outcome()`."""
    parts = msgpack.unpackb(packed, use_list=False)
    if parts[0] != CREATE:
        return RecordState.unpack(packed).outcome()
    author, time, values, effects = parts[3:7]
    sets = (
        {name: sorted({*added}) for name, added in effects["add"].items() if added}
        if "add" in effects
        else {}
    )
    return Outcome((time, author), time, values, sets)
