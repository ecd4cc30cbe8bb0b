"""What each signal knows of one query, and the candidates that the signals put forward."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mnemesh.core.record import Record
from mnemesh.recall.arrays import NO_SLOTS, Array, Scratch, as_keys, digest, distinct, highest, one_of
from mnemesh.recall.catalogue import Catalogue
from mnemesh.recall.embedders import Embedder
from mnemesh.recall.entities import entity_labels, extract_entities
from mnemesh.recall.keywords import Keywords
from mnemesh.recall.labels import NamedPostings
from mnemesh.recall.matches import Matches
from mnemesh.recall.meanwhile import Helper
from mnemesh.recall.query import read_query
from mnemesh.recall.tokens import Role, role_of
from mnemesh.recall.vectors import Vectors, quantise

Fetch = Callable[[Sequence[int]], list[Record]]
# Waits for the vectors of a few records that were being embedded, files them, and gives their slots.
Newest = Callable[[], list[int]]
_SPARE = 22
_ALIKE = 0.9
_SEEDS = 12
_HOP_SEEDS = 2
# An entity that more records share than this says little about any two of them.
_HOP_FAN = 8
_MOST_LABEL_WORDS = 48


@dataclass(frozen=True, slots=True)
class Indexes:
    catalogue: Catalogue
    keywords: Keywords
    vectors: Vectors
    helper: Helper
    scratch: Scratch


class Evidence:
    def __init__(
        self,
        indexes: Indexes,
        text: str,
        allowed: Array,
        now: float,
        fetch: Fetch,
        embedder: Embedder | None,
        half_typed: bool = False,
    ) -> None:
        self.catalogue, self.keywords, self.vectors = indexes.catalogue, indexes.keywords, indexes.vectors
        self.table = self.catalogue.table
        self.allowed, self.now, self.fetch = allowed, now, fetch
        self.query = read_query(text, self.catalogue, allowed, now, half_typed)
        self._embedder = embedder if self.vectors.size and self.query.subject else None
        self._helper, self._scratch, self._baseline = indexes.helper, indexes.scratch, 0.0
        self.hops: dict[int, float] = {}

    @cached_property
    def matches(self) -> Matches:
        return Matches(self.query, self.keywords, len(self.allowed), self._scratch)

    @cached_property
    def vector(self) -> Array | None:
        """The query's."""
        embedder = self._embedder
        # To a model, all that it cannot read looks alike. Such a query is better served by its words alone.
        if not embedder or not embedder.knows([*self.query.subject.values()]):
            return None
        vector, self._baseline = quantise(embedder.embed_query(self.query.as_spoken)), embedder.baseline()
        return vector if self.vectors.expect(len(vector)) else None

    def closeness(self, slots: Array) -> tuple[Array, Array]:
        """By each slot's closest passage and by its first: 0 for unrelated texts, 1 for the same.

        NaN where there is no vector.
        """
        if self.vector is None:
            return np.full(len(slots), np.nan), np.full(len(slots), np.nan)
        best, opening = (self.vectors.similarity(self.vector, slots) - self._baseline) / (1 - self._baseline)
        return best, opening

    @cached_property
    def _label_keys(self) -> Array:
        """The tags and entities that the query may be naming: its words, alone and in twos and threes."""
        said = [word.strip(".,;:!?\"'()#") for word in self.query.text.casefold().split()[:_MOST_LABEL_WORDS]]
        telling = [bool(word) and role_of(word) < Role.FUNCTION for word in said]
        names = {
            " ".join(said[start : end + 1]).removesuffix("'s")
            for start in range(len(said))
            for end in range(start, min(start + 3, len(said)))
            if telling[start] and telling[end]
        }
        names.update(name.casefold() for name in extract_entities(self.query.text))
        if self.query.speakers:
            names -= set(self.query.words) - set(self.query.subject.values())
        return as_keys(b"".join(map(digest, sorted(names))))

    def _named(self, labels: NamedPostings, kind: str) -> Array | None:
        """For every slot, the rarity (0 to 1) of the rarest of its labels that the query names."""
        if not labels.postings:
            return None
        which, slots, _ = labels.postings.lookup(self._label_keys)
        if not len(slots):
            return None
        size = len(self.allowed)
        rarity = (np.log1p(size / np.maximum(np.bincount(which), 1)) / np.log1p(size)).astype(np.float32)
        named = self._scratch.zeros(kind, size)
        np.maximum.at(named, slots.astype(np.intp), rarity[which])
        return named

    @cached_property
    def entities(self) -> Array | None:
        return self._named(self.catalogue.entities, "entities")

    @cached_property
    def tags(self) -> Array | None:
        """As for entities, with a source that the query names counting as a common tag."""
        tags, said = self._named(self.catalogue.tags, "tags"), self.query.words
        directory = self.catalogue.directory("source")
        for source in {one for word in self.query.subject.values() for one in directory.spelt_by(word, said)}:
            from_source = (self.table["source"] == source) * np.float32(0.3)
            tags = from_source if tags is None else np.maximum(tags, from_source)
        return tags

    @cached_property
    def spoken(self) -> Array | None:
        """Whether each slot was said by someone whom the query names."""
        if not self.query.speakers:
            return None
        return one_of(self.table["speaker"], self.query.speakers)

    @cached_property
    def during(self) -> Array | None:
        """Whether each slot is from the period named, or from just after it, when such things get told."""
        return self.query.period.holds(self.table["time"], grace_days=7) if self.query.period else None

    def candidates(self, k: int, newest: Newest = list) -> Array:
        """The slots worth ranking, in order of slot."""
        by_words = partial(self._by_words, k)
        found_by_words = self._helper.begin(by_words) if self._embedder else by_words
        try:
            near = self._by_meaning(k)
        finally:  # The helper must not outlast the caller's hold on the index.
            words, worded = found_by_words()
        proposed = np.concatenate([*near, *worded, np.array(newest(), np.intp)])
        pool = distinct(proposed[self.allowed[proposed]])
        if not len(pool):
            return pool
        promise = words[pool] / max(words[pool].max(), 1e-9) + 2 * np.fmax(self.closeness(pool)[0], 0)
        order = (-promise).argsort(kind="stable")[: max(_SEEDS, k // 2)]
        seeds = pool[order]
        self.hop_from(seeds[:_HOP_SEEDS].tolist(), (promise[order] / max(promise.max(), 1e-9)).tolist())
        before, after = self.table["before"][seeds], self.table["after"][seeds]
        hops = np.fromiter(self.hops, np.intp)
        pool = distinct(np.concatenate([pool, before, after, self.table["after"][after], hops]))
        return pool[self.allowed[pool]]

    def _by_meaning(self, k: int) -> list[Array]:
        near = [self.nearest(self.allowed, k + _SPARE)]
        return near if self.during is None else [*near, self.nearest(self.allowed & self.during, k)]

    def _by_words(self, k: int) -> tuple[Array, list[Array]]:
        """How well each slot's words match, and the slots that words, labels and time put forward."""
        words = self._scratch.zeros("words", len(self.allowed))
        np.multiply(self.matches.bm25, self.allowed, out=words)
        if self.spoken is not None:
            favoured = self.spoken.copy()
            favoured[self.matches.name_holders] = True
            words *= np.float32(0.7) + np.float32(0.3) * favoured
        return words, list(self._proposals(words, k))

    def _proposals(self, words: Array, k: int) -> Iterator[Array]:
        count = k + _SPARE
        yield (by_words := highest(words, count))
        if len(by_words) < count:
            if self.spoken is not None:
                yield highest(self.allowed & self.spoken, k)
        elif words[by_words].min() >= (alike := _ALIKE * words[by_words].max()):
            # More match about as well than there is room for: let in the latest and the most important.
            crowd = (words >= alike).nonzero()[0]
            yield from (
                crowd[highest(self.table[name][crowd], k, -np.inf)] for name in ("time", "importance")
            )
        for named in (self.entities, self.tags):
            if named is not None:
                slots = (named > 0).nonzero()[0]
                yield slots[highest(named[slots] * (words[slots] + self.allowed[slots]), k)]
        if self.during is not None:
            yield highest((self.allowed & self.during) * (words + 1), count)

    def nearest(self, allowed: Array, count: int) -> Array:
        return NO_SLOTS if self.vector is None else self.vectors.nearest(self.vector, allowed, count)

    def hop_from(self, seeds: list[int], strengths: list[float]) -> None:
        """Note the records that share with a seed a rare entity which the query does not name."""
        asked, postings = self.query.text.casefold(), self.catalogue.entities.postings
        bridges = [
            (digest(name), seed, strength)
            for seed, strength, record in zip(seeds, strengths, self.fetch(seeds), strict=False)
            for name in entity_labels(record, reading=2000)
            if name not in asked
        ]
        if not bridges:
            return
        which, slots, _ = postings.lookup(as_keys(b"".join(key for key, _, _ in bridges)), most=_HOP_FAN + 1)
        fans = np.bincount(which)[which]
        rare = fans <= _HOP_FAN
        for bridge, slot, fan in zip(
            which[rare].tolist(), slots[rare].tolist(), fans[rare].tolist(), strict=True
        ):
            _, seed, strength = bridges[bridge]
            if slot != seed and fan > 1:
                self.hops[slot] = max(self.hops.get(slot, 0), strength / (fan - 1))

    def retention(self, slots: Array | slice = slice(None)) -> Array:
        idle = np.maximum(self.now - self.table["last_used"][slots], 0)
        return np.exp(-idle / np.maximum(self.table["stability"][slots], 1))
