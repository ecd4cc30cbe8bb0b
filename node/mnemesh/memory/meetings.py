"""Finds the contradictions that no `add` could report, because their sides were written on two devices.

Only what changed since the last look is compared. This device keeps the ids of the pairs, and no text.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mnemesh.core.record import TEAM, Record
from mnemesh.engine.reading import Reading
from mnemesh.memory import clashes
from mnemesh.memory.operation import Context
from mnemesh_crdt.reducer import outcome_of
from mnemesh_storage.errors import StorageError
from mnemesh_storage.rows import chunks
from mnemesh_storage.view import View

Pairs = set[tuple[str, str]]

_NAME = "conflicts/met"
# Other threads get a turn at the index between batches.
_RECORDS_AT_ONCE = 128
_BRIEF_WAIT_SECONDS = 2
# Comparing a record costs as much as reading this many.
_READS_A_COMPARISON = 50
_ANYONE = b""


def contradicting_pairs(context: Context) -> Pairs:
    """Ids of records that contradicted each other when last compared. Some may have changed since."""
    with context.engine.store.read() as view:
        seen, kept = view.local.get(_NAME, (0, []))
        pairs: Pairs = {(one, other) for one, other in kept}
        changed = view.meta.changed
        if changed == seen or len(view.membership.members) < 2:
            return pairs
        ids = _to_compare(view, seen)
    for done, batch in enumerate(chunks(ids, _RECORDS_AT_ONCE)):
        context.progress("Comparing", done * _RECORDS_AT_ONCE, len(ids))
        with context.engine.read() as reading:
            for record in reading.by_ids(batch).values():
                others = _contradicted(reading, record) if record.state == "live" else []
                pairs |= {_pair(record.id, other.id) for other in others if _met(record, other)}
    # Saving only spares the next call some work.
    with suppress(StorageError), context.engine.store.write(_BRIEF_WAIT_SECONDS) as txn:
        txn.local.put(_NAME, (changed, sorted(pairs)))
    return pairs


def _to_compare(view: View, seen: int) -> list[str]:
    """One side of every pair that may be new, by whichever way takes fewer."""
    changed = _authors(view, seen)
    if len(changed) * _READS_A_COMPARISON < view.meta.rows:
        return list(changed)
    # Each pair of two devices has a side that is not the busiest one's.
    authors = changed if len(changed) == view.meta.rows else _authors(view, 0)
    busiest = max(counts := Counter(authors.values()), key=lambda id: (counts[id], id), default=None)
    others = [id for id, author in authors.items() if author != busiest or author == _ANYONE]
    return min(others, list(changed), key=len)


def _authors(view: View, seen: int) -> dict[str, bytes]:
    states = ((row.id.hex(), outcome_of(row.packed)) for row in view.rows.changed_after(seen))
    return {
        id: state.created[1] if state.updated == state.created[0] else _ANYONE
        for id, state in states
        if state.created
    }


def _contradicted(reading: Reading, record: Record) -> list[Record]:
    """For each agent that sees the record (None is all), so that a pair is found from either side."""
    agents: set[Any] = {record.agent, *(None if name == TEAM else name for name in record.shared_with)}
    return [
        other for agent in agents for other in clashes.contradicted(reading, replace(record, agent=agent))
    ]


def _met(one: Record, other: Record) -> bool:
    """Made on two devices, or edited since, which any device may have done."""
    return one.device != other.device or one.updated != one.created or other.updated != other.created


def _pair(one: str, other: str) -> tuple[str, str]:
    return min(one, other), max(one, other)
