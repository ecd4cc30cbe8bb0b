"""Changing a memory, forgetting it and bringing it back. Each acts on every known copy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mnemesh.core import kinds
from mnemesh.core.record import Record, Tier
from mnemesh.engine.changes import Changes, Sets
from mnemesh.engine.reading import Reading
from mnemesh.memory.adding import item_in, screened
from mnemesh.memory.lookup import ANY_STATE, find
from mnemesh.memory.operation import Context, operation
from mnemesh_storage.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Edit:
    """A change in progress to one memory."""

    record: Record
    changes: Changes
    reading: Reading

    def apply(self, fields: Mapping[str, Any] | None = None, **sets: Sets) -> Record:
        """Set fields, and `add` to or `remove` from sets, on every copy."""
        for copy in self.reading.copies(self.record):
            self.changes.edit(copy.id, fields or {}, **sets)
        return self.changes.record(self.record.id)


@contextmanager
def editing(
    context: Context, id: str, *, own: bool = True, states: Sequence[str] = ("live",)
) -> Iterator[Edit]:
    """Unless `own`, an agent that can see the memory may make this change to it."""
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        yield Edit(find(context, reading, id, states, to_change=own), changes, reading)


@operation("writes")
def update(
    context: Context,
    id: str,
    *,
    text: str | None = None,
    tags: Sequence[str] | None = None,
    importance: float | None = None,
    tier: Tier | None = None,
    entities: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    source: str | None = None,
    project: str | None = None,
    time: datetime | str | None = None,
    speaker: str | None = None,
    session: str | None = None,
    pinned: bool | None = None,
    allow_secrets: bool = False,
) -> Record:
    """Change the given fields of a memory; the old values stay in its history. "" clears a project."""
    fields = screened(item_in(locals()), allow_secrets)
    if not fields:
        raise InvalidInput("nothing to update: give a field, such as text or importance")
    with editing(context, id) as edit:
        if edit.record.kind in kinds.STRUCTURED and fields.get("text", edit.record.text) != edit.record.text:
            raise InvalidInput(f"the text of a {edit.record.kind} is made from its fields; use correct")
        return edit.apply(fields)


@operation("removes")
def forget(context: Context, id: str) -> Record:
    """Move a memory to the trash, on every device. `restore` brings it back."""
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        record = find(context, reading, id, ANY_STATE, to_change=True)
        for copy in reading.copies(record):
            changes.forget(copy.id)
        return changes.record(record.id)


@operation("writes")
def restore(context: Context, id: str) -> Record:
    """Bring a memory back from the trash."""
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        record = find(context, reading, id, ("forgotten", "live"), to_change=True)
        if record.state == "forgotten":
            changes.restore(record.id)
        return changes.record(record.id)
