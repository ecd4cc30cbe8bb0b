"""A memory's history, read from the signed log."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from graphlib import TopologicalSorter
from typing import Any

from mnemesh.core.record import TEAM, Record
from mnemesh.core.times import from_micros, to_micros
from mnemesh.engine.reading import Reading
from mnemesh.engine.records import shown_value
from mnemesh.memory.lookup import ANY_STATE, can_see, find, is_guest, lineage
from mnemesh.memory.operation import Context, operation
from mnemesh_crdt.ops import CREATE, EDIT, FORGET, REHEARSE, RESTORE, SUPERSEDE, Op
from mnemesh_crdt.reducer import RecordState

_CHANGES = {
    CREATE: "created",
    EDIT: "edited",
    FORGET: "forgotten",
    RESTORE: "restored",
    SUPERSEDE: "superseded",
}


@dataclass(frozen=True, slots=True)
class Version:
    id: str
    """The op's id, which is the same on every device."""
    change: str
    """created, edited, forgotten, restored, restated or superseded."""
    text: str
    time: datetime
    device: str
    agent: str
    fields: dict[str, Any]
    """What it set; and under `+tags`, `-tags` and the like, what it added and removed."""
    lost: list[str]
    """The fields in which a concurrent edit won over this one."""
    memory: str
    """The id of the memory that it changed."""


@operation("reads")
def history(context: Context, id: str) -> list[Version]:
    """Every version of a memory, oldest first, with those that it corrected and edits that lost."""
    with context.engine.read() as reading:
        return list(versions_seen(context, reading, lineage(reading, find(context, reading, id, ANY_STATE))))


def versions_seen(context: Context, reading: Reading, records: Iterable[Record]) -> Iterator[Version]:
    """A confined caller sees another agent's memory only while it is shared, and only as it was shared."""
    records = [record for record in records if can_see(context, record)]
    ops = reading.ops(record.id for record in records)
    for record in records:
        yield from versions(ops[record.id], context.agent if is_guest(context, record) else None)


def ops_until(ops: Sequence[Op], moment: datetime) -> list[Op]:
    """What had been written by then, by each writer's own clock, and all that those writers had seen."""
    end = to_micros(moment)
    kept = {op.id for op in ops if op.time <= end}
    if not any(op.kind == CREATE and op.id in kept for op in ops):
        return []
    for op in reversed(list(_in_causal_order(ops))):
        if op.id in kept:
            kept.update(_named_by(op))
    return [op for op in ops if op.id in kept]


class Disclosure:
    """What of a record's past was shared with one agent. It goes by what each op had seen, not by clocks."""

    def __init__(self, ops: Sequence[Op], guest: str) -> None:
        self._names = {guest, TEAM}
        shares = [
            op for op in ops if self._names.intersection(op.effects.get("add", {}).get("shared_with", ()))
        ]
        ids = {op.id for op in shares}
        self.open_ops = ids | {op.id for op in ops if ids.intersection(op.effects.get("seen", ()))}
        """Those whose writers knew that the guest would see them."""
        handed_over = (op.effects.get("seen", ()) for op in shares)
        self._sources = self.open_ops.union(RecordState(ops).sources(), *handed_over)

    def covers(self, state: RecordState) -> bool:
        guests = state.sets["shared_with"].elements() if "shared_with" in state.sets else []
        return not self._names.isdisjoint(guests) and state.sources() <= self._sources


def versions(ops: Sequence[Op], shared_with: str | None = None) -> list[Version]:
    """All of them, or those that were shared with an agent."""
    final, so_far, found = RecordState(ops), RecordState(), []
    shown = None if shared_with is None else Disclosure(ops, shared_with)
    losers = {
        (field, op_id)
        for field in final.fields.contested()
        for op_id, value in final.fields.heads(field)
        if value != final.fields.heads(field)[-1][1]
    }
    for op in _in_causal_order([op for op in ops if op.kind != REHEARSE]):
        change = "restated" if op.kind == RESTORE and so_far.present else _CHANGES[op.kind]
        so_far.apply(op)
        if shown and not (shown.covers(so_far) and (op.id in shown.open_ops or op.kind != EDIT)):
            continue
        values = {**so_far.fields.values(), **op.values}
        agent = op.effects.get("agent") or values.get("agent", "default")
        lost = [field for field in op.values if (field, op.id) in losers]
        text, time = str(values.get("text", "")), from_micros(op.time)
        who = op.author.hex(), str(agent)
        found.append(Version(op.id.hex(), change, text, time, *who, _fields(op), lost, op.record.hex()))
    return found


def _fields(op: Op) -> dict[str, Any]:
    fields = {name: shown_value(name, value) for name, value in op.values.items()}
    for name, elements in op.effects.get("add", {}).items():
        fields[f"+{name}"] = list(elements)
    for name, additions in op.effects.get("remove", {}).items():
        fields[f"-{name}"] = sorted({element for element, _ in additions})
    if op.kind == SUPERSEDE:
        fields["superseded_by"] = op.effects["by"].hex()
    return fields


def _named_by(op: Op) -> Iterator[bytes]:
    yield from op.effects.get("seen", ())
    yield from (op_id for op_ids in op.effects.get("replaces", {}).values() for op_id in op_ids)
    yield from (op_id for additions in op.effects.get("remove", {}).values() for _, op_id in additions)


def _in_causal_order(ops: Sequence[Op]) -> Iterator[Op]:
    """Each op after the create and after those that it names, and otherwise by time."""
    by_id = {op.id: op for op in ops}
    creates = [op.id for op in ops if op.kind == CREATE]
    sorter: TopologicalSorter[bytes] = TopologicalSorter()
    for op in ops:
        sorter.add(op.id, *(() if op.kind == CREATE else by_id.keys() & [*creates, *_named_by(op)]))
    sorter.prepare()
    ready: list[tuple[int, bytes]] = []
    while sorter.is_active():
        for op_id in sorter.get_ready():
            heapq.heappush(ready, (by_id[op_id].time, op_id))
        _, op_id = heapq.heappop(ready)
        sorter.done(op_id)
        yield by_id[op_id]
