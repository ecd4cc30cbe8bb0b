"""Tidying many memories at once, only when asked. Each acts on the caller's own, and none erases."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from mnemesh.core import checks, kinds, limits
from mnemesh.core.bulk import in_bulk
from mnemesh.core.record import OCCURRENCES, TIERS, Record, Tier
from mnemesh.engine.changes import Changes
from mnemesh.engine.reading import Reading
from mnemesh.memory.lookup import age_order, selected, where
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.tiers import crowded_out
from mnemesh.text.wording import wording
from mnemesh_storage.errors import InvalidInput

# On how many days a memory must have been used to leave each tier.
_USES_TO_PROMOTE = {"sensory": 1, "working": 1, "episodic": 3}
_PREVIEW_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Affected:
    id: str
    text: str
    """Its start."""
    to: str
    """Where it went: a tier, the id of the memory that it was folded into, or "trash"."""


@dataclass(frozen=True, slots=True)
class Consolidated:
    promoted: list[Affected]
    folded: list[Affected]
    dry_run: bool


@dataclass(frozen=True, slots=True)
class Cleared:
    count: int
    forgotten: list[Affected]
    dry_run: bool


@operation("writes")
def consolidate(context: Context, *, dry_run: bool = False) -> Consolidated:
    """Promote the memories that are in use by one tier, and fold each set of duplicates into one."""
    from mnemesh.core.decay import has_faded

    with _tidying(context, dry_run) as (changes, reading):
        promoted, folded = [], []
        for keeper, *duplicates in _groups(selected(reading, where(context, own_only=True), collapse=False)):
            merged = _merged(keeper, duplicates) if duplicates else keeper
            folded += [_affected(duplicate, keeper.id) for duplicate in duplicates]
            if changes and duplicates:
                _fold(changes, keeper, merged, duplicates)
            if _is_in_use(merged) and not has_faded(merged, reading.now):
                promoted.append(_affected(keeper, TIERS[TIERS.index(merged.tier) + 1]))
                if changes:
                    changes.edit(keeper.id, {"tier": promoted[-1].to})
        return Consolidated(promoted, folded, dry_run)


@operation("removes")
def cleanup(context: Context, *, tier: Tier | None = None, dry_run: bool = False) -> Cleared:
    """Move the memories that have faded to the trash."""
    chosen = where(context, tier=tier, own_only=True, faded=True)

    def faded(reading: Reading) -> list[Record]:
        crowded = crowded_out(reading, context.agent) if "working" in (chosen.tiers or TIERS) else []
        return selected(reading, chosen, collapse=False) + crowded

    return sweep(context, faded, dry_run)


@operation("removes", exposure="owner")
def clear(
    context: Context,
    *,
    project: str | None = None,
    tags: Sequence[str] | None = None,
    tier: Tier | None = None,
    kind: str | None = None,
    source: str | None = None,
    speaker: str | None = None,
    session: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    everything: bool = False,
    dry_run: bool = False,
) -> Cleared:
    """Move this agent's memories that match every filter to the trash. A project spares general ones."""
    names = {"project": project, "source": source, "speaker": speaker, "session": session, "kind": kind}
    filters: dict[str, Any] = names | {"tags": tags, "metadata": metadata}
    chosen = where(context, **filters, tier=tier, since=since, until=until, own_only=True)
    for name, value in filters.items():
        if value is not None and not getattr(chosen, "kinds" if name == "kind" else name):
            raise InvalidInput(f"the filter {name} is empty, so nothing was cleared")
    if chosen == where(context, own_only=True) and not checks.flag(everything, "everything"):
        raise InvalidInput("give a filter, such as a tag or a tier, or ask for everything")

    def matching(reading: Reading) -> list[Record]:
        records = [
            r for r in selected(reading, chosen, collapse=False) if chosen.project in (None, r.project)
        ]
        return list({copy.id: copy for record in records for copy in reading.copies(record)}.values())

    return sweep(context, matching, dry_run)


def sweep(context: Context, choose: Callable[[Reading], list[Record]], dry_run: bool) -> Cleared:
    """Forget the chosen records, all or none."""
    with _tidying(context, dry_run) as (changes, reading):
        records = choose(reading)
        if changes:
            for record in records:
                changes.forget(record.id)
        return Cleared(len(records), [_affected(record, "trash") for record in records], dry_run)


@contextmanager
def _tidying(context: Context, dry_run: bool) -> Iterator[tuple[Changes | None, Reading]]:
    # What was recalled a moment ago is in use, although its rehearsal may still be waiting.
    context.engine.flush()
    if checks.flag(dry_run, "dry_run"):
        with context.engine.read() as reading, in_bulk(reading.view.meta.rows):
            yield None, reading
    else:
        with (
            context.engine.change(context.agent) as changes,
            context.engine.read() as reading,
            in_bulk(reading.view.meta.rows),
        ):
            yield changes, reading


def _groups(records: Iterable[Record]) -> Iterable[list[Record]]:
    """Duplicates, the oldest first: every device keeps the same one."""
    groups: dict[object, list[Record]] = defaultdict(list)
    for record in sorted(records, key=age_order):
        alone = record.kind in OCCURRENCES or record.contested
        key = record.kind, record.project, record.speaker, *record.shared_with, wording(record.text)
        groups[record.id if alone else key].append(record)
    return groups.values()


def _merged(keeper: Record, duplicates: Sequence[Record]) -> Record:
    records = [keeper, *duplicates]
    metadata = keeper.metadata
    with suppress(InvalidInput):
        metadata = checks.metadata({key: value for r in records[::-1] for key, value in r.metadata.items()})
    tags = list(dict.fromkeys(tag for record in records for tag in record.tags))
    used = max(record.last_used for record in records)
    return replace(
        keeper,
        tags=tags[: max(limits.TAGS, len(keeper.tags))],
        entities=sorted({name for record in records for name in record.entities}),
        links=sorted({link for record in records for link in record.links}),
        metadata=metadata,
        source=next((record.source for record in records if record.source), None),
        importance=max(record.importance for record in records),
        tier=max((record.tier for record in records), key=TIERS.index),
        pinned=any(record.pinned for record in records),
        rehearsed=used if used > keeper.last_used else keeper.rehearsed,
    )


def _fold(changes: Changes, keeper: Record, merged: Record, duplicates: Sequence[Record]) -> None:
    names = ("tags", "entities", "metadata", "source", "importance", "tier", "pinned")
    links = merged.links + [kinds.link(kinds.REPLACES, duplicate.id) for duplicate in duplicates]
    changes.edit(keeper.id, {name: getattr(merged, name) for name in names}, add={"links": links})
    # The keeper now stands for the duplicates, so it outlasts a forget made meanwhile on another device.
    changes.restore(keeper.id)
    if merged.rehearsed and merged.rehearsed != keeper.rehearsed:
        changes.rehearse(keeper.id, merged.rehearsed.timestamp())
    for duplicate in duplicates:
        changes.supersede(duplicate.id, keeper.id)


def _is_in_use(record: Record) -> bool:
    """Events, turns and runs are episodes for good: they never become semantic."""
    if record.tier == "semantic" or (record.tier == "episodic" and record.kind in OCCURRENCES):
        return False
    return record.rehearsals >= _USES_TO_PROMOTE[record.tier]


def _affected(record: Record, to: str) -> Affected:
    return Affected(record.id, record.text[:_PREVIEW_CHARACTERS], to)
