"""Loads one side of a diff: a file, an agent, a point in time, or an agent at a point in time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from math import inf

import numpy as np

from mnemesh.core import kinds
from mnemesh.core.bulk import in_bulk
from mnemesh.core.progress import silent
from mnemesh.core.record import OCCURRENCES, Record
from mnemesh.core.times import parse_time
from mnemesh.engine.reading import Reading
from mnemesh.interchange.incoming import ORIGIN, Options, items_in, origin_of, prepare
from mnemesh.interchange.item import Item
from mnemesh.interchange.lineage import topic_mark
from mnemesh.interchange.reports import Imported
from mnemesh.interchange.revising import replay
from mnemesh.interchange.source import Source
from mnemesh.memory.history import ops_until
from mnemesh.memory.operation import Context
from mnemesh.recall.filters import Filter
from mnemesh_storage.errors import InvalidInput, NotFound

_AGO = re.compile(r"(\d{1,4})([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_TIME = re.compile(rf"now|{_AGO.pattern}|\d{{4}}-\d\d-\d\d([T ].*)?", re.IGNORECASE)
# Finding what bears on a changed record costs as much as reading this many.
_READS_TO_NARROW = 4


@dataclass
class Side:
    name: str
    records: list[Record]
    """The live ones, each set of copies once."""
    successors: dict[str, list[str]] = field(default_factory=dict)
    stated: dict[str, frozenset[str]] = field(default_factory=dict)
    """For records out of a foreign file: the fields that it gave. Only those are compared."""
    one_agent: bool = False
    alike: int = 0
    """How many more it has, which were not read because the other side has them just so."""


def from_file(context: Context, name: str, sources: list[Source]) -> Side:
    """As an import would read it, so that a file does not differ from what was imported of it."""
    unused = Imported(source=name, format="")
    items = prepare(items_in(sources, None, unused), Options(default_agent=context.agent), unused, silent)
    now = datetime.fromtimestamp(context.engine.runtime.now(), UTC)
    with in_bulk(len(items)):
        records = [_record(origin, item, now) for origin, item in items.items()]
    side = _side(name, records)
    side.stated = {
        r.id: frozenset(item.fields) for r, item in zip(records, items.values(), strict=True) if item.fields
    }
    return side


def _record(origin: str, item: Item, now: datetime) -> Record:
    if item.history and (replayed := replay(item.history.ops())):
        return replayed
    time = item.fields.get("time", now)
    record = Record(
        **({"time": time} | item.fields), id=_id(origin), created=time, updated=time, state=item.state
    )
    record.marks = [*record.marks, origin, *topic_mark(item), *([f"id:{item.id}"] if item.id else [])]
    record.links = [kinds.link(kind, _id(origin_of(key))) for kind, key in item.links]
    record.superseded_by = [_id(origin_of(item.successor))] if item.successor else []
    return record


def _id(origin: str) -> str:
    return origin.removeprefix(ORIGIN)


def from_store(context: Context, *names: str) -> list[Side]:
    """A name is AGENT, agent:AGENT, TIME or AGENT@TIME, where TIME is `now`, ISO 8601, or like `7d` (ago)."""
    agents, times = zip(*(_split(name.strip()) for name in names), strict=True)
    with context.engine.read() as reading, in_bulk(reading.view.meta.rows):
        moments = [_moment(time, reading.now) for time in times]
        scopes = {
            agent: _slots(context, reading, agent, name) for agent, name in zip(agents, names, strict=True)
        }
        alike = 0
        if len(names) > len(scopes):
            (agent,) = scopes
            scopes[agent], alike = _narrowed(reading, scopes[agent], list(filter(None, moments)))
        records = {agent: list(reading.stream(sorted(slots))) for agent, slots in scopes.items()}
        return [
            replace(
                _side(name, _as_of(reading, records[agent], moment)), one_agent=agent is not None, alike=alike
            )
            for name, agent, moment in zip(names, agents, moments, strict=True)
        ]


def _slots(context: Context, reading: Reading, agent: str | None, name: str) -> set[int]:
    passes = reading.index.catalogue.matching(Filter(agent=agent, own_only=True, states=None), reading.now)
    if agent is not None and not passes.any() and agent != context.agent:
        raise NotFound(f"{name!r:.80} is not a file, an agent, or a time such as now, 7d or 2026-03-31")
    return set(passes.nonzero()[0].tolist())


def _narrowed(reading: Reading, scope: set[int], moments: list[datetime]) -> tuple[set[int], int]:
    """Between two times: the slots that changed or bear on those, and how many memories are left."""
    catalogue = reading.index.catalogue
    since = min((moment.timestamp() for moment in moments), default=inf)
    found = scope.intersection((catalogue.table["updated"] > since).nonzero()[0].tolist())
    if len(found) * _READS_TO_NARROW > len(scope):
        return scope, 0
    changed = reading.fetch(sorted(found))
    records = [*changed, *(then for moment in moments for then in _as_of(reading, changed, moment))]
    new = _linked(reading, records)
    while records or new:
        for record in records:
            new.update(reading.index.copies(record))
            new.update(*(reading.index.labelled(mark) for mark in record.marks if mark.startswith("topic:")))
        new = (new & scope) - found
        found |= new
        records, new = reading.fetch(sorted(new)), set()
    rest = catalogue.matching(Filter(), reading.now) & np.isin(
        np.arange(catalogue.table.size), list(scope - found)
    )
    return found, int(catalogue.collapsed(rest).sum())


def _linked(reading: Reading, records: list[Record]) -> set[int]:
    targets = reading.by_ids(id for record in records for _, id in kinds.links_of(record))
    return {row.slot for row in reading.view.rows.with_ids(map(bytes.fromhex, targets)).values()}


def _split(name: str) -> tuple[str | None, str]:
    if _TIME.fullmatch(name):
        return None, name
    agent, at, time = name.rpartition("@")
    if not (at and _TIME.fullmatch(time)):
        agent, time = name, "now"
    if not name:
        raise InvalidInput("a side of the diff is empty; give a file, an agent or a time")
    return agent.removeprefix("agent:") if agent else None, time


def _moment(time: str, now: float) -> datetime | None:
    if ago := _AGO.fullmatch(time.lower()):
        return datetime.fromtimestamp(now, UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    return None if time.lower() == "now" else parse_time(time)


def _as_of(reading: Reading, records: list[Record], moment: datetime | None) -> list[Record]:
    """By the clocks of the devices that made each change."""
    if moment is None:
        return records
    then = [record for record in records if record.created <= moment]
    history = reading.ops(record.id for record in then if record.updated > moment)
    replayed = (replay(ops_until(history[r.id], moment)) if r.id in history else r for r in then)
    return list(filter(None, replayed))


def _side(name: str, records: list[Record]) -> Side:
    successors = {record.id: record.superseded_by for record in records if record.superseded_by}
    return Side(name, _distinct(record for record in records if record.state == "live"), successors)


def _distinct(records: Iterable[Record]) -> list[Record]:
    seen: set[object] = set()
    kept = []
    for record in sorted(records, key=lambda record: record.created):
        keys: set[object] = {(record.agent, mark) for mark in record.marks if mark.startswith(ORIGIN)}
        if record.kind not in OCCURRENCES:
            keys.add((record.kind, record.agent, record.project, record.speaker, record.text))
        if seen.isdisjoint(keys):
            kept.append(record)
        seen |= keys
    return kept
