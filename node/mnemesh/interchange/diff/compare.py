"""Pairs the memories of two sides, and says what was added, removed and changed."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from mnemesh.core import kinds
from mnemesh.core.record import Record
from mnemesh.interchange.diff.sides import Side
from mnemesh.interchange.reports import Changed, Diff, Edge
from mnemesh.recall.entities import extract_entities

_FIELDS = ("text", "tags", "entities", "importance", "pinned", "tier", "project", "agent", "time", "metadata")
_ONLY_IN_OUR_FORMAT = ("source", "speaker", "session", "shared_with", "links")
# Between two memories that only say the same, these differ as a matter of course.
_CIRCUMSTANCES = frozenset({"time", "metadata", *_ONLY_IN_OUR_FORMAT})
_LABEL = 60
_Keys = Callable[[Record], Iterable[Hashable]]
_Triple = tuple[str, str, str, bool]


def compare(before: Side, after: Side) -> Diff:
    old, new = {r.id: r for r in before.records}, {r.id: r for r in after.records}
    diff = Diff(before=before.name, after=after.name, unchanged=before.alike)
    successors = before.successors | after.successors
    crowded = _crowded_topics(before) | _crowded_topics(after)
    # The surest way to pair comes first. True where both are versions of one record.
    ways: list[tuple[_Keys, bool]] = [
        (lambda r: [r.id], True),
        (lambda r: _marks(r, "origin:"), True),
        (lambda r: [f"id:{r.id}", *(mark for mark in _marks(r, "id:") if len(mark) > 32)], False),
        (lambda r: [(r.agent, r.text)], False),
        (lambda r: [r.text], False),
        (lambda r: _line_of(r.id, successors), False),
        (lambda r: _marks(r, "slot:"), False),
        (lambda r: [mark for mark in _marks(r, "topic:") if mark not in crowded], False),
    ]
    for keys, same_record in ways:
        for was, now in _pairs(old, new, keys):
            if was != now and (
                fields := _differences(was, now, _compared(before, was, after, now, same_record))
            ):
                diff.changed.append(Changed(was, now, fields))
            else:
                diff.unchanged += 1
    diff.removed, diff.added = list(old.values()), list(new.values())
    diff.counts = {"added": len(new), "removed": len(old), "changed": len(diff.changed)}
    diff.graph = _graph(diff, before, after)
    return diff


def _marks(record: Record, prefix: str) -> list[str]:
    return [mark for mark in record.marks if mark.startswith(prefix)]


def _crowded_topics(side: Side) -> set[str]:
    """Where an attribute has several values, one that came need not be a version of one that went."""
    topics = Counter(mark for record in side.records for mark in _marks(record, "topic:"))
    return {mark for mark, count in topics.items() if count > 1}


def _line_of(id: str, successors: dict[str, list[str]]) -> Iterator[str]:
    """The record, and each correction that followed it."""
    seen = set()
    while id not in seen:
        yield id
        seen.add(id)
        id = successors.get(id, [id])[0]


def _pairs(old: dict[str, Record], new: dict[str, Record], keys: _Keys) -> Iterator[tuple[Record, Record]]:
    """Takes each pair out of `old` and `new`."""
    waiting: dict[Hashable, deque[str]] = defaultdict(deque)
    for record in new.values() if old else ():
        for key in keys(record):
            waiting[key].append(record.id)
    for record in list(old.values()) if waiting else ():
        for key in keys(record):
            ids = waiting.get(key)
            while ids and ids[0] not in new:
                ids.popleft()
            if ids:
                yield old.pop(record.id), new.pop(ids.popleft())
                break


def _compared(before: Side, was: Record, after: Side, now: Record, same_record: bool) -> list[str]:
    stated = [side.stated[r.id] for side, r in ((before, was), (after, now)) if r.id in side.stated]
    names = [*_FIELDS, *(() if stated else _ONLY_IN_OUR_FORMAT)]
    return [
        name
        for name in names
        # A field that no file states says nothing.
        if (not stated or any(name in fields for fields in stated))
        and (same_record or name not in _CIRCUMSTANCES)
        and not (name == "agent" and (stated or before.one_agent or after.one_agent))
        and not (name == "time" and any(name not in fields for fields in stated))
    ]


def _differences(was: Record, now: Record, names: list[str]) -> dict[str, list[Any]]:
    pairs = ((name, getattr(was, name), getattr(now, name)) for name in names)
    return {
        name: [old, new]
        for name, old, new in pairs
        if old != new and not (isinstance(old, list) and set(old) == set(new))
    }


def _graph(diff: Diff, before: Side, after: Side) -> list[Edge]:
    # A changed memory is one node, under its new text, so that only its edges differ.
    names = {change.before.id: change.after.text for change in diff.changed}
    old = _edges([*diff.removed, *(change.before for change in diff.changed)], before, names)
    new = _edges([*diff.added, *(change.after for change in diff.changed)], after, {})
    return sorted(
        [
            *(Edge(source, label, target, "added", flag) for source, label, target, flag in new - old),
            *(Edge(source, label, target, "removed", flag) for source, label, target, flag in old - new),
            *(Edge(source, label, target, "kept", flag) for source, label, target, flag in old & new),
        ]
    )


def _edges(records: list[Record], side: Side, names: dict[str, str]) -> set[_Triple]:
    texts = {record.id: record.text for record in side.records} | names
    edges: set[_Triple] = set()
    for record in records:
        name, details = _short(texts[record.id]), record.details
        if record.kind == "triple":
            edges.add(
                (
                    str(details.get("subject")),
                    str(details.get("predicate")),
                    str(details.get("object")),
                    False,
                )
            )
        else:
            entities = dict.fromkeys([*record.entities, *extract_entities(record.text[:2000])])
            edges.update((name, "mentions", entity, True) for entity in entities)
        edges.update(
            (name, kind, _short(texts[id]), True) for kind, id in kinds.links_of(record) if id in texts
        )
    return edges


def _short(text: str) -> str:
    line = " ".join(text[: 4 * _LABEL].split())
    return line if len(line) <= _LABEL else line[: _LABEL - 1] + "…"
