"""Conflicts: listing what disagrees, and settling it for every device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from itertools import combinations
from typing import Any, Literal

from mnemesh.core import checks, kinds
from mnemesh.core.record import Record
from mnemesh.engine.changes import Changes
from mnemesh.engine.reading import Reading
from mnemesh.memory import clashes, meetings
from mnemesh.memory.history import versions
from mnemesh.memory.lookup import age_order, current, find, is_guest, passes, selected, where
from mnemesh.memory.operation import Context, operation
from mnemesh.recall.filters import Filter
from mnemesh_crdt.reducer import RecordState
from mnemesh_storage.errors import InvalidInput, NotAllowed, NotFound

Kind = Literal["edit", "slot", "correction", "contradiction"]
BOTH = "both"


@dataclass(frozen=True, slots=True)
class Side:
    id: str
    """What to pass to `resolve` as `keep`."""
    memory: str
    text: str
    fields: dict[str, Any]
    """In an edit conflict, this side's values of the contested fields."""
    time: datetime
    device: str
    agent: str


@dataclass(frozen=True, slots=True)
class Conflict:
    id: str
    """The same on every device."""
    kind: Kind
    """Concurrent edits of one memory, values of one slot or corrections of one memory; or a contradiction."""
    sides: list[Side]
    """The oldest first."""


@operation("reads", slow=True)
def conflicts(context: Context, *, all_agents: bool = False, project: str | None = None) -> list[Conflict]:
    """What disagrees and has not been settled, newest first: concurrent changes, and contradictions."""
    chosen = where(context, all_agents=all_agents, project=project)
    pairs = meetings.contradicting_pairs(context)
    with context.engine.read() as reading:
        found = _conflicts(context, reading, chosen, pairs)
    return sorted(found, key=lambda conflict: (conflict.sides[-1].time, conflict.id), reverse=True)


@operation("removes", slow=True)
def resolve(context: Context, conflict: str, keep: str) -> list[Record]:
    """Settle a conflict everywhere by keeping one side, named by its id, or "both". Returns what stays.

    A memory that loses goes to the trash, and an edit that loses stays in the history.
    """
    chosen = where(context, all_agents=not context.confined)
    pairs = meetings.contradicting_pairs(context)
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        known = {found.id: found for found in _conflicts(context, reading, chosen, pairs)}
        settled = known[_named(conflict, list(known), "conflict")]
        sides = {side.id: side for side in settled.sides}
        if checks.name(keep, "keep").lower() == BOTH:
            if context.confined and all(side.agent != context.agent for side in settled.sides):
                raise NotAllowed("this conflict is between other agents' memories")
            return _keep_all(changes, reading, settled)
        kept = sides[_named(keep, list(sides), "side of this conflict")]
        if settled.kind == "edit":
            _keep_edit(changes, find(context, reading, kept.memory, to_change=True), kept)
        else:
            losers = [find(context, reading, id, to_change=True) for id in sides if id != kept.id]
            _keep_memory(changes, kept, [copy for loser in losers for copy in reading.copies(loser)])
        return [changes.record(kept.memory)]


def _conflicts(context: Context, reading: Reading, chosen: Filter, pairs: meetings.Pairs) -> list[Conflict]:
    contested = selected(reading, replace(chosen, labels=["contested"]), collapse=False)
    # The edit that lost may never have been shared.
    found = [_of_edits(reading, record) for record in contested if not is_guest(context, record)]
    paired: set[tuple[str, str]] = set()
    for kind, rivals in _rivals(reading, chosen, pairs):
        if len(rivals) < 2:
            continue
        # Copies are one side, and two memories are one conflict, however many ways they disagree.
        shown = (min(reading.copies(record), key=age_order) for record in rivals)
        records = sorted({record.id: record for record in shown}.values(), key=age_order)
        keys = {(a.id, b.id) for a, b in combinations(records, 2)}
        kept = kind != "slot" and all(clashes.coexist(a, b) for a, b in combinations(records, 2))
        if keys - paired and not kept and all(passes(record, chosen) for record in records):
            found.append(_conflict(kind, [_side(record) for record in records]))
        paired |= keys
    return found


def _rivals(reading: Reading, chosen: Filter, pairs: meetings.Pairs) -> Iterator[tuple[Kind, list[Record]]]:
    slots = defaultdict(list)
    for record in selected(reading, replace(chosen, kinds=["slot"])):
        slots[record.agent, record.project, *kinds.marked(record, "slot")].append(record)
    yield from (("slot", records) for records in slots.values())
    for record in reading.labelled("forked"):
        yield "correction", current(reading, record.superseded_by)
    noted = selected(reading, Filter(labels=[clashes.CONFLICT]), collapse=False)
    pairs = pairs | {(record.id, id) for record in noted for id in kinds.marked(record, clashes.CONFLICT)}
    records = reading.by_ids({id for pair in pairs for id in pair})
    standing = [[records[id] for id in pair] for pair in sorted(pairs) if records.keys() >= set(pair)]
    for one, other in standing:
        if clashes.still_clash(one, other, reading.now):
            yield "contradiction", [one, other]


def _of_edits(reading: Reading, record: Record) -> Conflict:
    ops = reading.ops([record.id])[record.id]
    registers, held = RecordState(ops).fields, defaultdict(list)
    for field in record.contested:
        for op_id, _ in registers.heads(field):
            held[op_id.hex()].append(field)
    sides = []
    for version in versions(ops):
        if fields := {field: version.fields[field] for field in held[version.id]}:
            text = fields.get("text", record.text)
            sides.append(
                Side(version.id, record.id, text, fields, version.time, version.device, version.agent)
            )
    return _conflict("edit", sorted(sides, key=lambda side: (side.time, side.id)))


def _side(record: Record) -> Side:
    return Side(record.id, record.id, record.text, {}, record.created, record.device, record.agent)


def _conflict(kind: Kind, sides: list[Side]) -> Conflict:
    return Conflict(sha256("".join(side.id for side in sides).encode()).hexdigest()[:32], kind, sides)


def _named(prefix: str, ids: Sequence[str], what: str) -> str:
    prefix = checks.name(prefix, f"the {what}").lower()
    matches = [id for id in ids if id.startswith(prefix)]
    if not matches:
        raise NotFound(f"no {what} has the id {prefix!r:.60}")
    if len(matches) > 1:
        raise InvalidInput(f"the id {prefix} is ambiguous: it starts {matches[0]} and {matches[1]}")
    return matches[0]


def _keep_all(changes: Changes, reading: Reading, conflict: Conflict) -> list[Record]:
    if conflict.kind in ("edit", "slot"):
        raise InvalidInput(f"a {'field' if conflict.kind == 'edit' else 'slot'} has one value; keep one side")
    copies = [reading.copies(changes.record(side.id)) for side in conflict.sides]
    for older, newer in combinations(copies, 2):
        for copy in newer:
            changes.edit(copy.id, add={"links": [kinds.link(kinds.COEXISTS, other.id) for other in older]})
    return [changes.record(side.id) for side in conflict.sides]


def _keep_edit(changes: Changes, record: Record, side: Side) -> None:
    """Write every contested field again: the side's value where it has one, else today's."""
    today = {name: record.details.get(name, getattr(record, name, None)) for name in record.contested}
    changes.edit(record.id, today | side.fields)


def _keep_memory(changes: Changes, side: Side, losers: Sequence[Record]) -> None:
    # If another device settles it the other way meanwhile, each restore outlasts the other's forget,
    # and the conflict is listed again. Superseding would leave neither side.
    changes.restore(side.id)
    for loser in losers:
        changes.forget(loser.id)
