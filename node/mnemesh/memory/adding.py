"""Adding memories."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from mnemesh.core import checks, kinds
from mnemesh.core.bulk import in_bulk
from mnemesh.core.record import DEFAULT_TIER, OCCURRENCES, TIERS, Record, Tier, extended
from mnemesh.engine.changes import Changes
from mnemesh.engine.reading import Reading
from mnemesh.engine.records import SETS
from mnemesh.engine.rehearsals import is_due
from mnemesh.memory import clashes
from mnemesh.memory.lookup import age_order, find
from mnemesh.memory.operation import Context, operation
from mnemesh.text.secrets import find_secret
from mnemesh_storage.errors import InvalidInput

ITEM_FIELDS = (
    *("text", "tags", "importance", "tier", "entities", "metadata"),
    *("source", "project", "time", "speaker", "session", "pinned"),
)
# Up to this many items are looked up one by one, which does not depend on the size of the store.
_FEW = 200


@dataclass(slots=True, kw_only=True)
class Added(Record):
    conflicts: list[Record] = field(default_factory=list)
    """Memories that this one seems to contradict. Nothing was dropped."""
    restated: bool = False
    """True if this was already known, so that it was rehearsed and not added again."""


@operation("writes")
def add(
    context: Context,
    text: str,
    *,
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
    replaces: Sequence[str] | None = None,
    allow_secrets: bool = False,
) -> Added:
    """Remember something. It is on disk, and found by keyword, when this returns.

    `replaces` names memories that it supersedes, such as the conflicts that an earlier call reported.
    """
    fields = _checked(item_in(locals()), allow_secrets)
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        if not replaces:
            return state(context, changes, reading, fields)
        named = [find(context, reading, id, to_change=True) for id in checks.names(replaces, "ids")]
        older = {copy.id: copy for record in named for copy in reading.copies(record)}
        return supersede(context, changes, reading, fields, list(older.values()))


@operation("writes")
def add_many(
    context: Context, items: Sequence[Mapping[str, Any]], *, allow_secrets: bool = False
) -> list[str]:
    """Remember many things at once, all or none. Items have the fields of `add`. Returns ids in order."""
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InvalidInput('items must be a list, such as [{"text": "..."}]')
    checked = []
    for position, item in enumerate(items):
        try:
            checked.append(_checked({"text": item} if isinstance(item, str) else item, allow_secrets))
        except InvalidInput as error:
            raise InvalidInput(f"item {position}: {error}") from None
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        added: dict[tuple[str | None, ...], str] = {}
        held = (
            reading.index.texts_held([fields["text"] for fields in checked]) if len(checked) > _FEW else None
        )
        with in_bulk(len(checked)):
            return [
                remember(context, changes, reading, fields, added, may_be_known=not held or held[at])[0]
                for at, fields in enumerate(checked)
            ]


def state(
    context: Context, changes: Changes, reading: Reading, fields: Mapping[str, Any], but: Collection[str] = ()
) -> Added:
    """Remember one thing, and report what it contradicts, leaving out the ids in `but`."""
    conflicts = clashes.contradicted(reading, clashes.draft(context.agent, fields), but)
    id, restated = remember(context, changes, reading, clashes.noting(fields, conflicts), {})
    record = changes.record(id)
    conflicts = [other for other in conflicts if not clashes.coexist(record, other)]
    return extended(Added, record, restated=restated, conflicts=conflicts)


def supersede(
    context: Context, changes: Changes, reading: Reading, fields: Mapping[str, Any], older: Sequence[Record]
) -> Added:
    """Make a record that replaces others.

    It is always a new one, even if its text is known: two devices could otherwise supersede two records
    with each other, and leave neither.
    """
    ids = [record.id for record in older]
    conflicts = clashes.contradicted(reading, clashes.draft(context.agent, fields), ids)
    links = [*fields.get("links", ()), *(kinds.link(kinds.REPLACES, id) for id in ids)]
    successor = changes.create(clashes.noting({**fields, "links": links}, conflicts))
    for id in ids:
        changes.supersede(id, successor)
    return extended(Added, changes.record(successor), conflicts=conflicts)


def remember(
    context: Context,
    changes: Changes,
    reading: Reading,
    fields: Mapping[str, Any],
    added: dict[tuple[str | None, ...], str],
    *,
    may_be_known: bool = True,
) -> tuple[str, bool]:
    """Create a record, or restate its equal. Returns its id, and whether it was known.

    `added` holds what this change has created so far, which the index cannot know yet.
    """
    key = fields.get("kind", "memory"), fields.get("project"), fields.get("speaker"), fields["text"]
    if key[0] in OCCURRENCES:
        return changes.create(fields), False
    if key not in added:
        slots = reading.index.copies(clashes.draft(context.agent, fields)) if may_be_known else ()
        known = [record for record in reading.fetch(slots) if record.state == "live"] if slots else []
        if not known:
            added[key] = changes.create(fields)
            return added[key], False
        added[key] = min(known, key=age_order).id
    _restate(changes, changes.record(added[key]), fields, reading.now)
    return added[key], True


def _restate(changes: Changes, record: Record, fields: Mapping[str, Any], now: float) -> None:
    """Keep all that is new in the restatement, and when the memory was first learnt."""
    values = {
        name: value for name, value in fields.items() if name not in (*SETS, "time") and value is not None
    }
    if record.kind != "rule":
        # Saying it again never shortens its life, nor leaves it shorter than a new memory's would be.
        values["tier"] = max(record.tier, values.get("tier", DEFAULT_TIER), key=TIERS.index)
    if "metadata" in values:
        values["metadata"] = checks.metadata(record.metadata | values["metadata"])
    changes.edit(record.id, values, add={name: fields[name] for name in SETS if name in fields})
    changes.restore(record.id)
    if is_due(record, now):
        changes.rehearse(record.id)


def item_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A memory's fields, out of the arguments of an operation that takes each of them."""
    return {name: arguments[name] for name in ITEM_FIELDS}


def _checked(item: Mapping[str, Any], allow_secrets: bool) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise InvalidInput(f"it must be a mapping with a text, not {type(item).__name__}")
    for name in item.keys() - ITEM_FIELDS:
        raise InvalidInput(f"a memory has no field {name!r:.60}; it has {', '.join(ITEM_FIELDS)}")
    if item.get("text") is None:
        raise InvalidInput("text is missing")
    fields = screened(item, allow_secrets)
    if fields.get("speaker") and fields.get("session"):
        fields["kind"] = "turn"
    return fields


def screened(given: Mapping[str, Any], allow_secrets: bool = False) -> dict[str, Any]:
    """Record fields, checked, and free of secrets unless those are allowed."""
    fields = checks.record_fields(given)
    if not allow_secrets:
        refuse_secrets(fields)
    return fields


def refuse_secrets(fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, str | list | dict) and (kind := find_secret(str(value))):
            raise InvalidInput(f"{name} holds a secret ({kind}); remove it, or pass allow_secrets")
