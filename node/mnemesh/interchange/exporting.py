"""One export, from a consistent reading to a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

from mnemesh.core.bulk import in_bulk
from mnemesh.core.progress import Progress
from mnemesh.core.record import Record
from mnemesh.engine.reading import Reading
from mnemesh.engine.records import record_in
from mnemesh.interchange.reports import Exported
from mnemesh.interchange.writers import WRITERS, native
from mnemesh.recall.filters import Filter
from mnemesh_crdt.reducer import is_its_create
from mnemesh_storage.rows import chunks

_AT_ONCE = 16_384


def write_out(
    reading: Reading, chosen: Filter, format: str, stream: IO[bytes], progress: Progress
) -> Exported:
    with in_bulk(reading.view.meta.rows):
        index, now = reading.index, reading.now
        if format in WRITERS:
            slots = index.select(chosen, now, order="oldest")
            WRITERS[format](_records(reading, slots, progress), stream)
            return Exported(format, len(slots), 0)
        # In the order of the log, so that a batch's ops lie in a few segments.
        slots = sorted(index.select(replace(chosen, states=None), now, collapse=False))
        native.write(_histories(reading, slots, progress), len(slots), stream, lines=format == "jsonl")
        live = index.count(chosen, now, collapse=False)
        return Exported(format, index.count(chosen, now), len(slots) - live)


def _batches(slots: Sequence[int], progress: Progress) -> Iterator[list[int]]:
    for done, some in enumerate(chunks(slots, _AT_ONCE)):
        progress("Exporting", done * _AT_ONCE, len(slots))
        yield some


def _records(reading: Reading, slots: Sequence[int], progress: Progress) -> Iterator[Record]:
    for some in _batches(slots, progress):
        yield from reading.fetch(some)


def _histories(
    reading: Reading, slots: Sequence[int], progress: Progress
) -> Iterator[tuple[Record, list[bytes]]]:
    for some in _batches(slots, progress):
        rows = reading.view.rows.at(some)
        history = reading.view.history([row for row in rows.values() if not is_its_create(row.packed)])
        for row in map(rows.__getitem__, some):
            if record := record_in(row):
                yield record, [op.plaintext for op in history[row.id]] if row.id in history else [row.packed]
