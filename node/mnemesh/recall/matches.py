"""Where a query's words occur: BM25 for every slot, and which of the words each slot holds."""

import re
from itertools import pairwise

import numpy as np

from mnemesh.recall.arrays import Array, Scratch, as_keys
from mnemesh.recall.keywords import Keywords, pair_marks
from mnemesh.recall.query import Query, light_terms, synonyms
from mnemesh.recall.tokens import term_key

_K1, _B = 1.2, 0.6
# A slot's matches are the bits of one 32-bit number, so a longer query keeps its rarest words.
_MOST_KEYS = 32
_MOST_SUBJECT_TERMS = 24
_MOST_NAMES = 4
_MOST_CORRECTED = 8
_MOST_COMPLETIONS = 12
# What a synonym or a corrected spelling is worth beside the word itself.
_STAND_IN = 0.75
_LIGHT = 0.35
# Words that the store lacks still count for this much, lest a match on one stray word look complete.
_UNKNOWN = 0.5
_DOER = re.compile(r"^(\w{4,})[eo]rs?$")
_BITS = np.uint32(1) << np.arange(_MOST_KEYS, dtype=np.uint32)


class Matches:
    def __init__(self, query: Query, keywords: Keywords, size: int, scratch: Scratch) -> None:
        self._keywords = keywords
        terms, variants = _terms_and_variants(query, keywords)
        names = [key for key in query.names if key not in query.subject][:_MOST_NAMES]
        variants = variants[: _MOST_KEYS - len(terms) - len(names)]
        keys = [*terms, *(key for key, _ in variants), *names]
        which, slots, repeats = keywords.postings.lookup(as_keys(b"".join(keys)))
        slots = slots.astype(np.intp)

        # worth[key, term]: how far holding the key counts as holding the term. Names count for none.
        self._worth = np.eye(len(keys), len(terms), dtype=np.float32)
        for row, (_, term) in enumerate(variants, len(terms)):
            self._worth[row, term] = _STAND_IN
        holders = np.minimum(np.bincount(which, minlength=len(keys)) @ (self._worth > 0), size - 1)
        rarity = np.log1p((size - holders - 0.5) / (holders + 0.5)).astype(np.float32)
        rarity *= np.array([_LIGHT if key in light_terms() else 1 for key in terms], np.float32)
        known = rarity * (holders > 0)
        asked = np.array([key not in query.period_terms for key in terms], np.float32)
        self.asked = int(asked.sum())
        """How many terms the query has, a date aside."""
        expected = np.maximum(known, _UNKNOWN * rarity * asked)
        self.full_marks = float(expected.sum())
        shares = np.array([expected, rarity * asked, asked]).T
        self._rarities = (self._worth * known).sum(axis=1)
        self._shares = shares / np.maximum(shares.sum(axis=0), 1e-9)

        lengths = keywords.table["length"][slots] * np.float32(
            _K1 * _B * size / max(keywords.total_length, 1)
        )
        gains = (self._worth @ known)[which] * repeats / (lengths + repeats + np.float32(_K1 * (1 - _B)))
        self.bm25 = scratch.zeros("bm25", size)
        np.add.at(self.bm25, slots, gains)
        self.held = scratch.zeros("held", size, np.uint32)
        np.add.at(self.held, slots, _BITS[which])
        self.name_bits = sum(1 << at for at, key in enumerate(keys) if key in query.names)
        self.name_holders = slots[which >= len(keys) - len(names)]
        places = {key: 1 << at for at, key in enumerate(terms)}
        self._pairs = [
            (a, b, places[a] | places[b]) for a, b in pairwise(query.subject) if {a, b} <= places.keys()
        ]

    def coverage(self, held: Array) -> Array:
        """For sets of matches, three shares of the query along a new last axis.

        By rarity, with words that the store lacks discounted; by rarity; and by count.
        """
        bits = np.unpackbits(
            held.reshape(-1, 1).view(np.uint8), axis=1, count=len(self._worth), bitorder="little"
        )
        return (np.minimum(bits @ self._worth, 1) @ self._shares).reshape(*held.shape, 3)  # type: ignore[no-any-return]

    def rarest(self, held: Array) -> Array:
        """For sets of matches, the rarest one's rarity: the log of the store's size over its holders."""
        return ((held[:, None] & _BITS[: len(self._rarities)] > 0) * self._rarities).max(axis=1, initial=0)  # type: ignore[no-any-return]

    def phrases(self, slots: Array) -> Array:
        """How many pairs of the query's neighbouring words are neighbours in each slot, damped."""
        if not self._pairs:
            return np.zeros(len(slots))
        firsts, seconds, both = zip(*self._pairs, strict=True)
        marks, needed = pair_marks(as_keys(b"".join(firsts)), as_keys(b"".join(seconds))), np.array(both)
        marked = self._keywords.table["pairs"][slots[:, None], marks >> 3] >> (marks & 7) & 1
        return (marked & (self.held[slots, None] & needed == needed)).sum(axis=1) / len(both) ** 0.5  # type: ignore[no-any-return]


def _terms_and_variants(query: Query, keywords: Keywords) -> tuple[list[bytes], list[tuple[bytes, int]]]:
    """The terms to look up, and the keys that may stand in for them, each with its term's place."""
    terms = list(query.subject)
    sizes = keywords.postings.sizes(as_keys(b"".join(terms)))
    unknown = [key for key, size in zip(terms, sizes.tolist(), strict=True) if not size]
    if len(terms) > _MOST_SUBJECT_TERMS:
        rarest = np.where(sizes > 0, sizes, np.inf).argsort(kind="stable")[:_MOST_SUBJECT_TERMS]
        terms = [terms[at] for at in np.sort(rarest)]
    variants = {other: at for at, key in enumerate(terms) for other in synonyms().get(key, ())}
    if query.unfinished and (last := term_key(query.unfinished)) in terms:
        variants |= dict.fromkeys(_commonest_completions(query.unfinished, keywords), terms.index(last))
    for key in [key for key in unknown if key in terms][:_MOST_CORRECTED]:
        spelt = query.subject[key]
        # The stemmer leaves "linter" apart from "lint".
        roots = _DOER.findall(spelt)
        for word in (*roots, *sorted(keywords.spelling.near(spelt))[:2]):
            variants[term_key(word)] = terms.index(key)
    return terms, [(key, at) for key, at in variants.items() if key not in query.subject]


def _commonest_completions(start: str, keywords: Keywords) -> list[bytes]:
    keys = list(dict.fromkeys(map(term_key, keywords.spelling.completions(start)[:256])))
    sizes = keywords.postings.sizes(as_keys(b"".join(keys)))
    return [keys[at] for at in (-sizes).argsort(kind="stable")[:_MOST_COMPLETIONS]]
