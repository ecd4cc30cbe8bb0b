"""Finding the record that a caller means by an id, and the records that it means by filters."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from mnemesh.core import checks, kinds
from mnemesh.core.record import TIERS, Record
from mnemesh.core.times import parse_time
from mnemesh.engine.reading import Reading
from mnemesh.memory.operation import Context
from mnemesh.recall.filters import Filter
from mnemesh_storage.errors import InvalidInput, NotAllowed, NotFound

ANY_STATE = ("live", "forgotten", "superseded")
_ID_PREFIX = re.compile("[0-9a-f]{1,32}")
_CANDIDATES = 256


def can_see(context: Context, record: Record) -> bool:
    return not context.confined or record.is_visible_to(context.agent)


def is_guest(context: Context, record: Record) -> bool:
    """Whether the caller has only the rights to the record that sharing gives."""
    return context.confined and record.agent != context.agent


def find(
    context: Context,
    reading: Reading,
    id: str,
    states: Collection[str] = ("live",),
    *,
    to_change: bool = False,
) -> Record:
    """The one record whose id starts with `id`."""
    prefix = checks.name(id, "the id").lower()
    matches = reading.with_prefix(prefix, _CANDIDATES) if _ID_PREFIX.fullmatch(prefix) else []
    matches = [record for record in matches if can_see(context, record)]
    matches = [record for record in matches if record.state in states] or matches
    if not matches:
        raise NotFound(f"no memory has the id {prefix!r:.60}")
    if len(matches) > 1:
        examples = " and ".join(record.id[: len(prefix) + 6] for record in matches[:2])
        raise InvalidInput(f"the id {prefix} is ambiguous: it starts {examples}")
    (record,) = matches
    if record.state not in states:
        raise NotFound(f"memory {record.id[:8]} {_described(record)}")
    if to_change and is_guest(context, record):
        raise NotAllowed(f"memory {record.id[:8]} belongs to the agent {record.agent!r}")
    return record


def where(
    context: Context,
    *,
    all_agents: bool = False,
    project: str | None = None,
    tags: Sequence[str] | None = None,
    tier: str | None = None,
    kind: str | None = None,
    source: str | None = None,
    speaker: str | None = None,
    session: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    entity: str | None = None,
    labels: Sequence[str] = (),
    **checked: Any,
) -> Filter:
    """The usual filters, checked. `checked` passes on to Filter as it is."""
    if all_agents and context.confined:
        raise NotAllowed(f"this caller is confined to the agent {context.agent!r}")
    if entity := checks.optional_name(entity, "entity"):
        labels = [*labels, f"entity:{entity.casefold()}"]
    return Filter(
        labels=labels,
        agent=None if all_agents else context.agent,
        project=checks.optional_name(project, "project"),
        tags=None if tags is None else checks.names(tags, "tags"),
        tiers=None if tier is None else [checks.choice(tier, "tier", TIERS)],
        kinds=None if kind is None else [checks.name(kind, "kind")],
        source=checks.optional_name(source, "source"),
        speaker=checks.optional_name(speaker, "speaker"),
        session=checks.optional_name(session, "session"),
        metadata=None if metadata is None else checks.metadata(metadata),
        since=None if since is None else parse_time(since, "since"),
        until=None if until is None else parse_time(until, "until"),
        **checked,
    )


def selected(reading: Reading, chosen: Filter, limit: int | None = None, **options: Any) -> list[Record]:
    """The records that pass, newest first unless `order` says otherwise. A limit of 0 is none."""
    most = checks.whole(limit or 0, "limit") or None
    return list(reading.stream(reading.index.select(chosen, reading.now, limit=most, **options)))


def passes(record: Record, chosen: Filter) -> bool:
    """Whether a record that was reached by its id is one that the filter's agent and project see."""
    in_project = chosen.project is None or record.project in (None, chosen.project)
    return in_project and (chosen.agent is None or record.is_visible_to(chosen.agent))


def age_order(record: Record) -> tuple[datetime, str]:
    """The order in which records were made, the same on every device."""
    return record.created, record.id


def current(reading: Reading, ids: Iterable[str]) -> list[Record]:
    """The live records that these ids stand for today: themselves, or what superseded them."""
    seen, found = set(wanted := set(ids)), []
    while wanted:
        records = reading.by_ids(wanted).values()
        found += [record for record in records if record.state == "live"]
        wanted = {id for record in records for id in record.superseded_by} - seen
        seen |= wanted
    return sorted(found, key=age_order)


def lineage(reading: Reading, record: Record) -> list[Record]:
    """All that the record has replaced, the furthest back first, and then the record."""
    found, latest = {record.id: record}, [record]
    while wanted := {id for newer in latest for id in kinds.targets(newer, kinds.REPLACES)} - found.keys():
        latest = sorted(reading.by_ids(wanted).values(), key=age_order, reverse=True)
        found |= {older.id: older for older in latest}
    return list(found.values())[::-1]


def pointing_at(reading: Reading, record: Record) -> list[tuple[str, Record]]:
    """The live records that link to this one, or to one that it replaced, with each link's type."""
    ids = {older.id for older in lineage(reading, record)}
    sources = {source.id: source for id in ids for source in reading.labelled(f"link:{id}")}
    return [
        (kind, source)
        for source in sorted(sources.values(), key=age_order)
        for kind in sorted({kind for kind, target in kinds.links_of(source) if target in ids})
        if source.state == "live" and kind not in kinds.BOOKKEEPING
    ]


def _described(record: Record) -> str:
    if record.state == "superseded":
        return f"was replaced by {record.superseded_by[0][:8]}"
    return "is in the trash; restore brings it back" if record.state == "forgotten" else "is not in the trash"
