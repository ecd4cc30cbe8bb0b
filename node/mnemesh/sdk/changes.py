"""What has changed since a cursor, whichever agent, process or device changed it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mnemesh.core.record import TEAM, Record
from mnemesh.engine.records import record_of
from mnemesh.memory.operation import Context, operation
from mnemesh_crdt import ops
from mnemesh_storage.errors import InvalidInput, NotAllowed
from mnemesh_storage.view import View

ChangeType = Literal["added", "updated", "forgotten", "restored", "superseded", "reset"]

# When one write does several things to a record, the first of these names it. A rehearsal is no change.
_TYPES: dict[str, ChangeType] = {
    ops.CREATE: "added",
    ops.FORGET: "forgotten",
    ops.SUPERSEDE: "superseded",
    ops.RESTORE: "restored",
    ops.EDIT: "updated",
}
_CURSOR = re.compile(r"([0-9a-f]{8}-\d{1,18})-(\d{1,18})", re.ASCII)
_PAGE = 500


@dataclass(frozen=True, slots=True)
class Change:
    type: ChangeType
    """`reset` says that memories were erased or the mesh changed: drop whatever was cached."""
    memory: Record | None
    """As it is now. None in a reset."""
    cursor: str
    """Resume from here and nothing is missed, though changes written with this one may come again."""


@dataclass(frozen=True, slots=True)
class ChangePage:
    changes: list[Change]
    cursor: str
    """Pass it as `after` next time."""
    more: bool


@operation("reads")
def changes(context: Context, after: str | None = None, *, all_agents: bool = False) -> ChangePage:
    """Changes to memories since a cursor, in order of arrival here. With no cursor: none, and one for now."""
    if all_agents and context.confined:
        raise NotAllowed(f"this caller is confined to the agent {context.agent!r}")
    with context.engine.store.read() as view:
        era, last = f"{view.meta.mesh.hex()[:8]}-{view.meta.epoch}", view.log.last_seq()
        if after is None:
            return ChangePage([], f"{era}-{last}", more=False)
        if not isinstance(after, str) or not (cursor := _CURSOR.fullmatch(after)):
            raise InvalidInput(f"{after!r:.60} is not a cursor that `changes` gave")
        seq, found = int(cursor[2]), []
        if cursor[1] != era or seq > last:
            seq = min(seq, last) if cursor[1][:8] == era[:8] else last
            found.append(Change("reset", None, f"{era}-{seq}"))
        for seq, _ in view.log.after(seq, _PAGE):  # noqa: B020
            seen = [pair for pair in _changed_in(view, seq) if all_agents or _concerns(context, pair[1])]
            for left, (type, record) in zip(range(len(seen), 0, -1), seen, strict=True):
                found.append(Change(type, record, f"{era}-{seq if left == 1 else seq - 1}"))
            if len(found) >= _PAGE:
                break
        return ChangePage(found, f"{era}-{seq}", more=seq < last)


def _changed_in(view: View, seq: int) -> Iterator[tuple[ChangeType, Record]]:
    kinds: dict[bytes, set[str]] = {}
    for op in view.ops_in(seq):
        if op.kind in _TYPES:
            kinds.setdefault(op.record, set()).add(op.kind)
    rows = view.rows.with_ids(kinds)
    for id, done in kinds.items():
        # A segment that was set aside is in the log, but not behind any record.
        if (row := rows.get(id)) and seq in row.segments and (record := record_of(id, row.state)):
            yield next(type for kind, type in _TYPES.items() if kind in done), record


def _concerns(context: Context, record: Record) -> bool:
    return record.agent == context.agent or not {context.agent, TEAM}.isdisjoint(record.shared_with)
