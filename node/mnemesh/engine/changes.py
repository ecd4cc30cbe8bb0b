"""Changes: turns what an operation wants into ops, all of which are committed together or not at all."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from mnemesh.core import limits
from mnemesh.core.record import Record
from mnemesh.core.runtime import Runtime
from mnemesh.engine.records import DEFAULTS, record_of, stored_form
from mnemesh_crdt import ops
from mnemesh_crdt.ops import Op, Values
from mnemesh_crdt.reducer import RecordState
from mnemesh_storage.errors import InvalidInput, NotFound
from mnemesh_storage.transaction import Transaction

_OPS_IN_MEMORY = 20_000
_NONE: Mapping[str, Any] = MappingProxyType({})
Sets = Mapping[str, Iterable[str]]


class Changes:
    """Ids are hex, as in records. Fields must have passed `checks.record_fields`."""

    def __init__(self, txn: Transaction, runtime: Runtime, agent: str) -> None:
        self.txn, self._random, self._agent = txn, runtime.random_bytes, agent
        self._time = round(runtime.now() * 1e6)
        self._pending: dict[bytes, list[Op]] = {}
        self._count = 0

    def create(self, fields: Mapping[str, Any]) -> str:
        values, sets = stored_form({"agent": self._agent, **fields})
        values = {name: value for name, value in values.items() if DEFAULTS.get(name, ...) != value}
        added = sets and {name: elements for name, elements in sets.items() if elements}
        record = self._random(ops.ID_BYTES)
        self._emit(ops.CREATE, record, values, {"add": added} if added else {})
        return record.hex()

    def edit(
        self, id: str, fields: Mapping[str, Any] = _NONE, *, add: Sets = _NONE, remove: Sets = _NONE
    ) -> bool:
        """Set fields (a set given there is replaced), and add to or remove from sets. False if no change."""
        state = self.state(id)
        values, replaced_sets = stored_form(fields)
        heads = {name: state.fields.heads(name) for name in values}
        values = {
            name: value
            for name, value in values.items()
            if any(held != value for _, held in heads[name] or [(b"", DEFAULTS.get(name))])
        }
        effects = _set_effects(state, replaced_sets, add, remove)
        if replaces := {name: [op_id for op_id, _ in heads[name]] for name in values if heads[name]}:
            effects["replaces"] = replaces
        if not (values or effects):
            return False
        # Whatever the clocks say, the history can then tell what was shared, and what was written in private.
        if "shared_with" in effects.get("add", ()):
            effects["seen"] = sorted(state.sources())
        elif (guests := state.sets.get("shared_with")) and guests.added:
            effects["seen"] = sorted({op_id for _, op_id in guests.added})
        self._change(ops.EDIT, id, values, **effects)
        return True

    def forget(self, id: str) -> None:
        if seen := self.state(id).presence_ids():
            self._change(ops.FORGET, id, seen=seen)

    def restore(self, id: str) -> None:
        """On a live record, this outlasts a forget made meanwhile on another device."""
        self._change(ops.RESTORE, id)

    def supersede(self, id: str, by: str) -> None:
        self._change(ops.SUPERSEDE, id, by=bytes.fromhex(by))

    def rehearse(self, id: str, at: float | None = None) -> None:
        """`at` is in seconds since the epoch. A record keeps one rehearsal for each UTC day."""
        self._emit(ops.REHEARSE, bytes.fromhex(id), {}, {}, None if at is None else round(at * 1e6))

    def adopt(self, op: Op) -> None:
        """Append an op that was made elsewhere, as it is. Those of erased records are dropped."""
        self._pending.setdefault(op.record, []).append(op)
        self._count += 1
        if self._count >= _OPS_IN_MEMORY:
            self.flush()

    def state(self, id: str) -> RecordState:
        """A record's state, with the changes made so far."""
        record = bytes.fromhex(id)
        pending = self._pending.get(record, ())
        state = RecordState(pending)
        if row := self.txn.rows.get(record):
            state.merge(row.state)
        return state

    def record(self, id: str) -> Record:
        record = record_of(bytes.fromhex(id), self.state(id))
        if record is None:
            raise NotFound(f"no memory has the id {id}")
        return record

    def flush(self) -> None:
        pending, self._pending, self._count = self._pending, {}, 0
        if pending:
            self.txn.append([op for record_ops in pending.values() for op in record_ops])

    def _change(self, kind: str, id: str, values: Values = _NONE, **effects: Any) -> None:
        self._emit(kind, bytes.fromhex(id), dict(values), {**effects, "agent": self._agent})

    def _emit(
        self, kind: str, record: bytes, values: Values, effects: Mapping[str, Any], time: int | None = None
    ) -> None:
        # A microsecond an op keeps a batch in the order given, on every device.
        self._time += 1
        salt, author = self._random(ops.SALT_BYTES), self.txn.meta.device
        self.adopt(
            ops.make_op(kind, salt, record, author, self._time if time is None else time, values, effects)
        )


def _set_effects(
    state: RecordState, replace: Mapping[str, Sequence[str]], add: Sets, remove: Sets
) -> dict[str, Any]:
    added, removed = {}, {}
    for name in sorted({*replace, *add, *remove}):
        additions = sorted(state.sets[name].added) if name in state.sets else []
        held = {element for element, _ in additions}
        wanted = {*replace.get(name, held), *add.get(name, ())} - {*remove.get(name, ())}
        if name == "tags" and len(wanted) > max(limits.TAGS, len(held)):
            raise InvalidInput(f"that would make {len(wanted):,} tags; the limit is {limits.TAGS}")
        if new := sorted(wanted - held):
            added[name] = new
        if gone := [addition for addition in additions if addition[0] not in wanted]:
            removed[name] = gone
    return {effect: sets for effect, sets in (("add", added), ("remove", removed)) if sets}
