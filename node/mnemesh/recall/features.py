"""The numbers that describe how each candidate meets the query, grouped by the signal they belong to."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mnemesh.recall.arrays import Array, as_keys
from mnemesh.recall.catalogue import Voice
from mnemesh.recall.evidence import Evidence
from mnemesh.recall.tokens import Role


class Shape(IntEnum):
    """Each shape of memory has weights of its own."""

    NOTE = 0
    CHAT = 1
    USER = 2
    ASSISTANT = 3
    REPORT = 4
    """A note about a speaker. Unlike a plain note, it tends to be asked for in its own words."""


FEATURES = {
    "vector": (
        "closeness",
        "closeness_past_opening",
        "closeness_two_before",
        "closeness_after",
        "closeness_of_question_before",
        "closeness_of_session",
        "blandness",
    ),
    "bm25": (
        "words",
        "words_after",
        "words_of_question_before",
        "words_of_session",
        "coverage_with_previous",
        "coverage_nearby",
        "coverage_around",
        "coverage_first_mentioned",
        "share_of_words",
        "rare_word",
        "phrases",
    ),
    "graph": ("entity_named", "entity_shared_with_best", "entity_wanted"),
    "time": (
        "in_period",
        "just_after_period",
        "after_period",
        "before_period",
        "time_wanted",
        "latest_wanted",
    ),
    "metadata": (
        "first_speaker_named",
        "speaker_named",
        "tag_named",
        "number_wanted",
        "length",
        "substance",
        "asks",
        "opens_session",
        "first_person",
        "second_person",
        "pointers",
        "shape",
    ),
}
NAMES = tuple(name for names in FEATURES.values() for name in names)
# Rows of the window around each candidate.
_SELF, _BEFORE, _TWO_BEFORE, _AFTER = range(4)
# The best match by words counts in full only if it has this share of what the query could score.
_DECENT_MATCH = 0.4
_MOST_DISCOUNT = 0.15
# One memory in 55.
_RARE_FROM = 4.0
_SHAPE_OF_VOICE = np.array([Shape.NOTE, Shape.CHAT, Shape.REPORT, Shape.USER, Shape.ASSISTANT])


@dataclass(slots=True)
class Candidates:
    slots: Array
    shapes: Array
    features: Array
    """A row for each of NAMES, a column for each candidate."""
    closeness: Array
    """NaN where there is no vector."""
    coverage: Array
    """The share of the query's words that each holds: by rarity, and by count."""

    def feature(self, name: str) -> Array:
        return self.features[NAMES.index(name)]  # type: ignore[no-any-return]


def describe(evidence: Evidence, slots: Array) -> Candidates:
    window = _window(evidence, slots)
    roles = evidence.keywords.table["roles"][slots].T.astype(np.float32)
    asked = evidence.keywords.table["roles"][window[_BEFORE], Role.QUESTION_MARK] > 0
    words, coverage = _word_features(evidence, window, asked)
    meaning, closeness = _vector_features(evidence, window, asked, coverage)
    found = words | meaning | _time_features(evidence, slots, roles) | _label_features(evidence, slots)
    found |= _form_features(evidence, window, roles)
    found["words_of_session"], found["closeness_of_session"] = _best_of_session(
        evidence.table["session"][slots], found["words"], found.get("closeness", found["words"] * 0)
    )
    features = np.zeros((len(NAMES), len(slots)), np.float32)
    for row, name in enumerate(NAMES):
        if name in found:
            features[row] = found[name]
    voices = evidence.table["voice"][slots]
    shapes = _SHAPE_OF_VOICE[voices]
    # A text that names its speaker is a note about them, unless it also says "I" or "you".
    shapes[(voices == Voice.REPORTED) & (roles[Role.FIRST_PERSON] + roles[Role.SECOND_PERSON] > 0)] = (
        Shape.CHAT
    )
    return Candidates(slots, shapes, features, closeness, coverage[_SELF, :, 1:].T)


def _window(evidence: Evidence, slots: Array) -> Array:
    """Each slot, four turns before it and three after. Slot 0 stands where there is none."""
    before, after = evidence.table["before"], evidence.table["after"]
    window = np.empty((8, len(slots)), np.intp)
    window[_SELF] = slots
    steps = [(before, 0), (before, 1), (after, 0), (before, 2), (before, 4), (after, 3), (after, 6)]
    for row, (step, start) in enumerate(steps, 1):
        window[row] = step[window[start]]
    return window


def _word_features(evidence: Evidence, window: Array, asked: Array) -> tuple[dict[str, Array], Array]:
    matches = evidence.matches
    words = matches.bm25[window[:4]]
    words /= max(words[_SELF].max(), _DECENT_MATCH * matches.full_marks, 1e-9)
    held = matches.held[window]
    together = np.bitwise_or.accumulate(held)
    fresh = held[_SELF] & ~(held[1] | held[2] | held[4] | held[5])
    coverage = matches.coverage(np.array([*held[:4], together[1], together[3], together[-1], fresh]))
    known = coverage[:, :, 0]
    return {
        "words": words[_SELF],
        "words_after": words[_AFTER],
        "words_of_question_before": words[_BEFORE] * asked,
        "coverage_with_previous": known[4],
        "coverage_nearby": known[5],
        "coverage_around": known[6],
        "coverage_first_mentioned": known[7],
        "share_of_words": coverage[_SELF, :, 2],
        # In a large store something is always closer in meaning, but little else holds a rare name.
        "rare_word": np.maximum(matches.rarest(held[_SELF]) - _RARE_FROM, 0) * coverage[_SELF, :, 1] ** 2,
        "phrases": matches.phrases(window[_SELF]),
    }, coverage


def _vector_features(
    evidence: Evidence, window: Array, asked: Array, coverage: Array
) -> tuple[dict[str, Array], Array]:
    if evidence.vector is None:
        return {}, np.full(window.shape[1], np.nan)
    measured, opening = (part.reshape(4, -1) for part in evidence.closeness(window[:4].ravel()))
    # A record that is not embedded yet gets the closeness that its words would suggest.
    close = np.where(np.isnan(measured), 0.15 + 0.6 * coverage[:4, :, 1], measured)
    close = np.where(window[:4] > 0, close, close[_SELF] / 2)
    in_dialogue = evidence.table["voice"][window[_SELF]] >= Voice.USER
    relative = close / max(close[_SELF].max(), 0.2)
    return {
        "closeness": 3 * close[_SELF],
        # A long prompt or reply gives its subject first; a long note may hold it anywhere.
        "closeness_past_opening": 3
        * np.minimum(np.fmax(measured[_SELF] - opening[_SELF], 0), _MOST_DISCOUNT)
        * in_dialogue,
        "closeness_two_before": 2 * relative[_TWO_BEFORE],
        "closeness_after": 2 * relative[_AFTER],
        "closeness_of_question_before": 2 * relative[_BEFORE] * asked,
        "blandness": 3 * evidence.vectors.blandness(window[_SELF]),
    }, measured[_SELF]


def _best_of_session(sessions: Array, words: Array, closeness: Array) -> tuple[Array, Array]:
    """The words and the closeness of the best candidate from each one's session: itself, if it has none."""
    order = np.lexsort((-(words + closeness), sessions))
    best = np.where(sessions > 0, order[sessions[order].searchsorted(sessions)], np.arange(len(sessions)))
    return words[best], closeness[best]


def _time_features(evidence: Evidence, slots: Array, roles: Array) -> dict[str, Array]:
    query, times = evidence.query, evidence.table["time"][slots]
    found = {}
    if query.wants_time:
        found["time_wanted"] = roles[Role.TIME] > 0
    if query.wants_latest:
        found["latest_wanted"] = np.sort(times).searchsorted(times) / len(times)
    if query.period:
        days = query.period.distance(times)
        if terms := query.date_terms:  # A text that states the date is about it, whenever it was written.
            days[terms_held(evidence, as_keys(b"".join(terms)), slots) == len(terms)] = 0
        # The shorter the period, the more it says.
        weight = 2.0 if query.period.days < 4 else 1.5 if query.period.days < 100 else 0.5
        found["in_period"] = weight * (days == 0)
        found["just_after_period"] = weight * (days > 0) * np.exp(-np.abs(days) / 2)
        found["after_period"] = weight * (days > 0) * np.exp(-np.abs(days) / 14)
        found["before_period"] = weight * (days < 0) * np.exp(-np.abs(days) / 4)
    return found


def terms_held(evidence: Evidence, keys: Array, slots: Array) -> Array:
    """How many of these very terms each slot holds."""
    holders = np.sort(evidence.keywords.postings.lookup(keys)[1])
    return holders.searchsorted(slots, "right") - holders.searchsorted(slots)


def _label_features(evidence: Evidence, slots: Array) -> dict[str, Array]:
    found = {}
    if evidence.entities is not None:
        found["entity_named"] = evidence.entities[slots]
        # An entity that was given, and is not in the text, is as good as a tag.
        found["tag_named"] = found["entity_named"] * (evidence.matches.held[slots] == 0)
    if evidence.tags is not None:
        found["tag_named"] = np.maximum(evidence.tags[slots], found.get("tag_named", 0))
    if "tag_named" in found:  # The shorter the query, the more of it a label is.
        found["tag_named"] = found["tag_named"] * (0.75 + 2 / max(evidence.matches.asked, 1))
    if evidence.hops:
        found["entity_shared_with_best"] = np.array([evidence.hops.get(slot, 0.0) for slot in slots.tolist()])
    if evidence.spoken is not None:
        speakers = evidence.table["speaker"][slots]
        # A record that no person spoke is theirs if it names them.
        impersonal = evidence.table["voice"][slots] != Voice.PERSON
        about = impersonal & (evidence.matches.held[slots] & evidence.matches.name_bits > 0)
        found["first_speaker_named"] = (speakers == evidence.query.speakers[0]) | about & (speakers == 0)
        found["speaker_named"] = evidence.spoken[slots] | about
    return found


def _form_features(evidence: Evidence, window: Array, roles: Array) -> dict[str, Array]:
    slots = window[_SELF]
    length = evidence.keywords.table["length"][slots]
    some = np.minimum(roles, 2) / 2
    entities = np.log1p(np.minimum(evidence.table["entities"][slots], 6), dtype=np.float32)
    opening = (evidence.table["session"][slots] > 0) * (window[_BEFORE : _TWO_BEFORE + 1] == 0).mean(axis=0)
    return {
        "length": np.log1p(np.minimum(length, 1000)) - 3,
        "substance": np.log1p(np.minimum(roles[Role.CONTENT], 60)) - 2,
        "asks": roles[Role.QUESTION_MARK] > 0,
        "opens_session": opening,
        "first_person": some[Role.FIRST_PERSON],
        "second_person": some[Role.SECOND_PERSON],
        "pointers": np.minimum(10 * roles[Role.POINTER] / (length + 5), 2),
        "entity_wanted": entities * evidence.query.wants_name,
        "number_wanted": (roles[Role.NUMBER] > 0) & evidence.query.wants_number,
        "shape": np.ones(len(slots)),
    }
