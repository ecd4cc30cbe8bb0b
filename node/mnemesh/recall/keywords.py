"""The keyword index: which records hold which terms, and what kinds of words each record is made of."""

from collections.abc import Sequence
from typing import Self

import msgpack
import numpy as np

from mnemesh.recall.arrays import NO_SLOTS, Array, Parts, as_keys, distinct, run_starts, under, within
from mnemesh.recall.postings import Postings
from mnemesh.recall.spelling import Spelling
from mnemesh.recall.table import Table
from mnemesh.recall.tokens import ROLE_BITS, Role, Terms, term_key

# The most entries that `sharing_rare_terms` reads, whatever the size of the store.
_SIMILAR_ENTRIES = 1500
_SIMILAR_TERMS = 48
# Each pair of neighbouring words sets one of a record's marks, so phrases can be told without positions.
_PAIR_MARKS = 256


def pair_marks(firsts: Array, seconds: Array) -> Array:
    return ((firsts >> 8 ^ seconds >> 16) % _PAIR_MARKS).astype(np.uint8)


class Keywords:
    def __init__(self) -> None:
        self.postings = Postings()
        self.spelling = Spelling()
        self.table = Table(
            {"length": np.float32, "roles": (np.uint8, len(Role)), "pairs": (np.uint8, _PAIR_MARKS // 8)}
        )
        self.total_length = 0.0
        self.terms = Terms(self.spelling.learn)
        self._rewritten = 0

    def put(self, slots: list[int], texts: Sequence[str]) -> None:
        if not slots:
            return
        keys = [self.terms.of(text) for text in texts]
        self.postings.file(slots, keys)
        self.table.reach(max(slots))
        at, lengths = np.array(slots), [len(packed) >> 3 for packed in keys]
        terms, texts_of = as_keys(b"".join(keys)), np.arange(len(slots)).repeat(lengths)
        role = (terms & ROLE_BITS).astype(np.intp)
        roles = np.bincount(texts_of * len(Role) + role, minlength=len(slots) * len(Role)).reshape(
            -1, len(Role)
        )
        telling = role < Role.FUNCTION.value
        terms, texts_of = terms[telling], texts_of[telling]
        pairs = np.zeros((len(slots), _PAIR_MARKS), bool)
        within_one = texts_of[1:] == texts_of[:-1]
        pairs[texts_of[1:][within_one], pair_marks(terms[:-1], terms[1:])[within_one]] = True
        self.table["pairs"][at] = np.packbits(pairs, axis=1, bitorder="little")
        before = self.table["length"][at]
        self.total_length += sum(lengths) - float(before.sum(dtype=np.float64))
        self.table["length"][at] = lengths
        self.table["roles"][at] = np.minimum(roles, 255)
        self._rewritten += int(np.count_nonzero(before))
        if self._rewritten > 256 + self.table.size:
            self._forget_unused_words()

    def _forget_unused_words(self) -> None:
        self._rewritten = 0
        self.terms.clear()
        self.spelling.keep(lambda known: self.holds(as_keys(b"".join(map(term_key, known)))).tolist())

    def holds(self, keys: Array) -> Array:
        return self.postings.sizes(keys) > 0

    def sharing_rare_terms(self, text: str) -> tuple[Array, Array]:
        """Slots that share the text's rarest terms, and how much of them each shares."""
        keys = distinct(as_keys(self.terms.of(text)))
        keys = keys[keys & ROLE_BITS < Role.FUNCTION][: 16 * _SIMILAR_TERMS]
        sizes = self.postings.sizes(keys)
        rarest = sizes.argsort(kind="stable")[np.count_nonzero(sizes == 0) :][:_SIMILAR_TERMS]
        if not len(rarest):
            return NO_SLOTS, NO_SLOTS
        which, slots, _ = self.postings.lookup(keys[rarest], most=_SIMILAR_ENTRIES // len(rarest))
        weights = np.log1p(self.table.size / sizes[rarest])
        order = slots.argsort()
        firsts = run_starts(slots[order]).nonzero()[0]
        slots = slots[order[firsts]]
        shared = np.add.reduceat(weights[which[order]], firsts) if len(firsts) else weights[:0]
        return slots, shared / np.sqrt(8 + self.table["length"][slots])

    def dump(self) -> Parts:
        return {
            "words": msgpack.packb(
                [self.table.size, self.total_length, self._rewritten, self.spelling.shelves]
            ),
            **under("table", self.table.dump()),
            **under("postings", self.postings.dump()),
        }

    @classmethod
    def load(cls, parts: Parts) -> Self:
        keywords = cls()
        size, keywords.total_length, keywords._rewritten, shelves = msgpack.unpackb(parts["words"])
        keywords.spelling.shelves = shelves
        keywords.table.restore(within(parts, "table"), size)
        keywords.postings = Postings.load(within(parts, "postings"))
        return keywords
