"""The audit trail: which device and agent changed what, and when, read from the signed log."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest

from mnemesh.core import checks
from mnemesh.core.record import Record
from mnemesh.core.times import parse_time, to_micros
from mnemesh.engine.reading import Reading
from mnemesh.engine.records import DEFAULTS, record_in
from mnemesh.memory.history import versions_seen
from mnemesh.memory.lookup import ANY_STATE, find, lineage
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.status import devices_in
from mnemesh_crdt.ops import EARLIEST, LATEST, parse_op
from mnemesh_crdt.reducer import is_its_create
from mnemesh_storage.errors import NotFound
from mnemesh_storage.rows import chunks

_RECORDS_AT_ONCE = 128
_PREVIEW_CHARACTERS = 200
# Whether a change is asked for, by its time, agent and device.
_Wanted = Callable[[int, object, str], bool]


@dataclass(frozen=True, slots=True)
class Entry:
    time: datetime
    """By the clock of the device that made the change."""
    device: str
    device_name: str
    agent: str
    change: str
    memory: str
    fields: list[str]
    text: str
    """The start of the memory's text after the change."""


@operation("reads")
def audit(
    context: Context,
    id: str | None = None,
    *,
    by: str | None = None,
    device: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    limit: int = 100,
) -> list[Entry]:
    """The latest changes, newest first: to one memory, `by` one agent or on one device. 0 lists all."""
    limit, by = checks.whole(limit, "limit"), checks.optional_name(by, "by")
    start = EARLIEST if since is None else to_micros(parse_time(since, "since"))
    end = LATEST if until is None else to_micros(parse_time(until, "until"))
    with context.engine.read() as reading:
        names = {member.id: member.name for member in devices_in(reading.view)}
        devices = None if device is None else _devices(names, checks.name(device, "device"))

        def wanted(time: int, agent: object, author: str) -> bool:
            return start <= time <= end and by in (None, agent) and (devices is None or author in devices)

        found: list[Entry] = []
        for latest, records in _batches(context, reading, id, wanted):
            if latest < start or (limit and len(found) == limit and to_micros(found[-1].time) > latest):
                break
            entries = _entries(context, reading, records, names)
            found += (entry for entry in entries if wanted(to_micros(entry.time), entry.agent, entry.device))
            if limit:
                found = nlargest(limit, found, key=_order)
    return sorted(found, key=_order, reverse=True)


def _batches(
    context: Context, reading: Reading, id: str | None, wanted: _Wanted
) -> Iterator[tuple[int, Iterable[Record]]]:
    """Records, the last changed first, and a time after which none of the batch has changed."""
    if id is not None:
        yield LATEST, lineage(reading, find(context, reading, id, ANY_STATE))
        return
    table = reading.index.catalogue.table
    slots = table["state"].nonzero()[0]
    for some in chunks(slots[(-table["updated"][slots]).argsort(kind="stable")].tolist(), _RECORDS_AT_ONCE):
        yield round(table["updated"][some[0]] * 1e6), _candidates(reading, some, wanted)


def _candidates(reading: Reading, slots: list[int], wanted: _Wanted) -> Iterator[Record]:
    for row in reading.view.rows.at(slots).values():
        if is_its_create(row.packed):
            op = parse_op(row.packed)
            if not wanted(op.time, op.values.get("agent", DEFAULTS["agent"]), op.author.hex()):
                continue
        if record := record_in(row):
            yield record


def _entries(
    context: Context, reading: Reading, records: Iterable[Record], names: dict[str, str]
) -> Iterator[Entry]:
    for v in versions_seen(context, reading, records):
        fields = list(v.fields) if v.change == "edited" else []
        text = v.text[:_PREVIEW_CHARACTERS]
        yield Entry(v.time, v.device, names.get(v.device, ""), v.agent, v.change, v.memory, fields, text)


def _devices(names: dict[str, str], wanted: str) -> set[str]:
    if not (ids := {id for id, name in names.items() if name == wanted or id.startswith(wanted.lower())}):
        raise NotFound(f"no device is called {wanted!r:.60}")
    return ids


def _order(entry: Entry) -> tuple[datetime, str]:
    return entry.time, entry.memory
