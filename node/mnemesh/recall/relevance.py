"""Decides which candidates fit the query at all, so that an unrelated question gets nothing."""

import numpy as np

from mnemesh.recall.arrays import Array
from mnemesh.recall.evidence import Evidence
from mnemesh.recall.features import Candidates, Shape

# The closest of many unrelated memories is closer than the closest of a few, so the bar rises with the store.
_BAR_FOR_ONE, _BAR_GROWTH, _HIGHEST_BAR = 0.11, 0.21, 0.33
# Every word of the query, or a stand-in for it.
_ALL_WORDS = 0.74
# With no vector to go by.
_SOME_WORDS = 0.33
# In log-odds: how far behind the best hit a memory that does not fit by itself is still worth showing.
_MARGIN_FOR_NOTES, _MARGIN_FOR_TURNS = 1.5, 6.0


def fitting(evidence: Evidence, found: Candidates) -> Array:
    """Whether each candidate is near enough to the query: in meaning, in words or in its labels."""
    by_rarity, by_count = found.coverage
    labelled = found.feature("entity_named") + found.feature("tag_named")
    spoken, then = found.feature("speaker_named"), found.feature("in_period") > 0
    bar = min(_BAR_FOR_ONE * np.count_nonzero(evidence.allowed) ** _BAR_GROWTH, _HIGHEST_BAR)
    nearness = found.closeness + by_rarity * (0.2 + 0.25 * by_rarity) + 0.2 * (labelled + spoken) + 0.1 * then
    by_words = (by_count >= _SOME_WORDS) | (by_count * evidence.matches.asked > 1.4) | (labelled > 0)
    by_words |= (by_count > 0) & (then | (spoken > 0))
    fits: Array = np.where(np.isnan(found.closeness), by_words, nearness >= bar) | (by_count >= _ALL_WORDS)
    if evidence.matches.asked <= 1:
        fits |= labelled > 0
    if evidence.query.only_who_or_when:
        fits |= then if evidence.query.period else spoken > 0
    return fits


def worth_showing(found: Candidates, fits: Array, scores: Array) -> Array:
    """What fits, and what stands close to it: the reply to a fitting question, the second fact of a chain."""
    if not fits.any():
        return fits
    chained = found.feature("entity_shared_with_best") >= 0.5
    notes = (found.shapes == Shape.NOTE) | (found.shapes == Shape.REPORT)
    near = scores >= scores[fits].max() - np.where(notes, _MARGIN_FOR_NOTES, _MARGIN_FOR_TURNS)
    related = ~notes | (found.closeness > _BAR_FOR_ONE) | (found.coverage[1] > 0)
    return fits | chained | near & related  # type: ignore[no-any-return]
