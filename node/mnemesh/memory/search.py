"""Recall, and the embedding that it depends on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from mnemesh.core import checks, limits
from mnemesh.core.record import Record, Tier, extended
from mnemesh.engine.embedding import is_nearly_embedded
from mnemesh.engine.engine import Engine
from mnemesh.engine.reading import Reading
from mnemesh.memory.lookup import where
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.past import Past, reading_at
from mnemesh.recall.embedders import Embedder, Reranker
from mnemesh.recall.filters import RANKERS, SIGNALS, Filter, Ranker, Signal
from mnemesh_storage.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from mnemesh.recall.index import Scored

log = logging.getLogger("mnemesh")


@dataclass(slots=True, kw_only=True)
class Hit(Record):
    score: float = 0.0
    signals: dict[str, float] = field(default_factory=dict)
    """What each signal gave to the score."""


@operation("reads")
def recall(
    context: Context,
    query: str,
    k: int = 10,
    *,
    rehearse: bool = True,
    deep: bool = False,
    all_agents: bool = False,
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
    as_of: datetime | str | None = None,
    signal: Signal | None = None,
    ranker: Ranker = "fitted",
    partial: bool = False,
) -> list[Hit]:
    """The memories that best answer a question, best first; none if nothing fits.

    `deep` is a slower, better pass. `signal` searches by one signal alone. `as_of` searches what was
    known at a past time. With `partial`, the last word may be half typed. Filters apply before the top k.
    """
    signal = None if signal is None else checks.choice(signal, "signal", SIGNALS)
    ranker, partial = checks.choice(ranker, "ranker", RANKERS), checks.flag(partial, "partial")
    if deep and (signal or ranker != "fitted"):
        raise InvalidInput("deep works with the fitted ranker only, and not with one signal")
    query, k = checks.text(query, "the query", limits.QUERY_BYTES), checks.whole(k, "k", 1, limits.HITS)
    chosen = where(
        context,
        all_agents=all_agents,
        project=project,
        tags=tags,
        tier=tier,
        kind=kind,
        source=source,
        speaker=speaker,
        session=session,
        metadata=metadata,
        since=since,
        until=until,
    )
    engine, embedding = context.engine, context.engine.embedding
    reranker = _reranker(engine) if checks.flag(deep, "deep") else None
    with _embedded_reading(context, as_of) as reading:

        def search(embedder: Embedder | None) -> "list[Scored]":
            return reading.index.search(
                query,
                k=k,
                where=chosen,
                now=reading.now,
                fetch=reading.fetch,
                embedder=embedder,
                reranker=reranker,
                signal=signal,
                ranker=ranker,
                partial=partial,
                begin_newest=lambda: embedding.begin_newest(reading, embedder if as_of is None else None),
            )

        found = embedding.attempt(search)
        records = reading.fetch([scored.slot for scored in found])
    if rehearse and as_of is None:
        engine.rehearsals.note(records, reading.now)
    pairs = zip(records, found, strict=True)
    return [extended(Hit, record, score=scored.score, signals=scored.signals) for record, scored in pairs]


@contextmanager
def _embedded_reading(context: Context, as_of: datetime | str | None) -> Iterator[Reading]:
    """A reading in which what a search would miss has been embedded, but for the last few writes."""
    engine, usable = context.engine, context.engine.embedding.load()
    if as_of is None:
        with engine.read() as reading:
            if not usable or is_nearly_embedded(reading.index):
                yield reading
                return
    waiting = usable and engine.embedding.catch_up(own_writes=engine.wrote)
    if waiting and not context.lasting:
        log.warning("%d memories are found by keyword only, until `mnemesh reindex` embeds them.", waiting)
    with reading_at(context, as_of) as reading:
        if isinstance(reading, Past):
            reading.embed()
        yield reading


def _reranker(engine: Engine) -> Reranker | None:
    """Loaded before the store is locked, since that may take a download."""
    try:
        engine.reranker.load()
    except Unavailable as error:
        log.warning("Recall is skipping its deep pass: %s", error)
        return None
    return engine.reranker


@dataclass(frozen=True, slots=True)
class Reindexed:
    model: str | None
    memories: int
    """Live records, of all agents."""
    embedded: int
    """How many were embedded or, in a dry run, would be."""
    dry_run: bool


@operation("writes", exposure="owner", slow=True)
def reindex(context: Context, *, everything: bool = False, dry_run: bool = False) -> Reindexed:
    """Embed now the memories that have no vector from the present model, as after a change of model.

    `everything` embeds them all again, for a model that has changed under the same name.
    """
    everything, dry_run = checks.flag(everything, "everything"), checks.flag(dry_run, "dry_run")
    engine, embedding = context.engine, context.engine.embedding
    if embedding.embedder and not dry_run:
        embedding.embedder.load()
        embedding.problem = None
    with engine.store.read() as view:
        index = engine.indexing.current(view, context.progress)
        live = index.count(Filter(), engine.runtime.now(), collapse=False)
        waiting = live if everything and engine.model else index.backlog()
        if everything and not dry_run:
            index.drop_vectors()
    if not dry_run:
        embedding.drain(context.progress)
        if embedding.problem:
            raise Unavailable(embedding.problem)
        engine.save()
    return Reindexed(engine.model, live, waiting, dry_run)


@operation("reads", exposure="owner", slow=True)
def settle(context: Context) -> None:
    """Return once every memory is indexed and, as far as the model allows, embedded."""
    engine = context.engine
    with engine.store.read() as view:
        engine.indexing.current(view, context.progress)
    engine.embedding.drain(context.progress)
    more = context.lasting
    while more:
        with engine.read() as reading:
            more = reading.index.optimise()
    engine.save()


class SearchOperations:
    recall = recall
    reindex = reindex
    settle = settle
