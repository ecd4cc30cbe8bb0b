"""One search, from the evidence to ranked hits: by the fitted ranker, by rank fusion, or by one signal."""

from typing import NamedTuple

import numpy as np

from mnemesh.recall import ranker, relevance
from mnemesh.recall.arrays import Array, highest
from mnemesh.recall.deep import DEPTH, reread
from mnemesh.recall.embedders import Reranker
from mnemesh.recall.evidence import Evidence
from mnemesh.recall.features import Candidates, describe
from mnemesh.recall.filters import SIGNALS
from mnemesh.recall.grouping import sorted_by

# Log-odds are divided by this, which puts a strong match near 1.
_SCALE = 12.0
_DEEP_SIGNALS = (*SIGNALS, "deep")


class Scored(NamedTuple):
    slot: int
    score: float
    signals: dict[str, float]
    """What each signal added to the score."""


def by_all_signals(
    evidence: Evidence, slots: Array, k: int, fused: bool, reranker: Reranker | None
) -> list[Scored]:
    if not len(slots):
        return []
    found, weights = describe(evidence, slots), ranker.fitted()
    given = ranker.contributions(
        evidence, found, weights.keywords if evidence.vector is None else weights.default
    )
    fits = relevance.fitting(evidence, found)
    if fused:
        shown = relevance.worth_showing(found, fits, given.sum(axis=0))
        return _hits(evidence, slots, ranker.reciprocal_ranks(evidence, found), shown, k)
    if reranker:
        given = _deepened(evidence, found, given, fits, reranker)
    shown = relevance.worth_showing(found, fits, given.sum(axis=0))
    # Only differences between candidates mean anything, so no signal is shown as taking away.
    given -= np.minimum(given.min(axis=1, keepdims=True), 0)
    return _hits(evidence, slots, given / _SCALE, shown, k)


def _deepened(evidence: Evidence, found: Candidates, given: Array, fits: Array, reranker: Reranker) -> Array:
    """The contributions with one more row, the cross-encoder's. What it is sure of is marked in `fits`."""
    best = (-given.sum(axis=0)).argsort(kind="stable")[:DEPTH]
    weights = ranker.fitted().deep
    read = reread(evidence, reranker, found.slots[best], found.shapes[best])
    fits[best] |= read.max(axis=0) > 0
    if evidence.vector is not None:
        given = ranker.contributions(evidence, found, weights)
    gains = (read * weights[-len(read) :, found.shapes[best]]).sum(axis=0)
    deep = np.zeros(len(found.slots))
    deep[best] = gains - gains.min()
    return np.vstack([given, deep])


def by_one_signal(evidence: Evidence, k: int, signal: str) -> list[Scored]:
    """The k that a signal puts first. Importance and, if no period is named, time ignore the query."""
    if signal == "vector":
        slots = evidence.nearest(evidence.allowed, k)
        values = evidence.closeness(slots)[0]
    else:
        values = _for_every_slot(evidence, signal) * evidence.allowed
        slots = highest(values, k)
        values = values[slots]
    return _hits(evidence, slots, values[None], values > 0, k, (signal,))


def _for_every_slot(evidence: Evidence, signal: str) -> Array:
    table, nothing = evidence.table, np.zeros(len(evidence.allowed))
    if signal == "bm25":
        return evidence.matches.bm25
    if signal == "importance":
        return np.maximum(table["importance"], 1e-9)
    if signal == "time":
        if evidence.query.period and evidence.during is not None:
            return evidence.during / (1 + np.abs(evidence.query.period.distance(table["time"])))  # type: ignore[no-any-return]
        return np.maximum(evidence.retention(), 1e-300)
    if signal == "metadata":
        return sum((found for found in (evidence.tags, evidence.spoken) if found is not None), nothing)
    named = nothing if evidence.entities is None else evidence.entities * evidence.allowed
    if evidence.spoken is not None:
        named[evidence.matches.name_holders] += 0.1
    seeds = highest(named * evidence.allowed, 8)
    evidence.hop_from(seeds.tolist(), (named[seeds] / 2).tolist())
    named[list(evidence.hops)] += list(evidence.hops.values())
    return named


def _hits(
    evidence: Evidence,
    slots: Array,
    given: Array,
    shown: Array,
    k: int,
    signals: tuple[str, ...] = _DEEP_SIGNALS,
) -> list[Scored]:
    slots, given = slots[shown], given[:, shown].astype(float)
    scores = given.sum(axis=0)
    places = {slot: place for place, slot in enumerate(slots.tolist())}
    best = sorted_by(evidence.table, slots, evidence.table["time"][slots], scores)[::-1][:k].tolist()
    at = [places[slot] for slot in best]
    return [
        Scored(slot, score, dict(zip(signals, parts, strict=False)))
        for slot, score, parts in zip(best, scores[at].tolist(), given.T[at].tolist(), strict=True)
    ]
