"""Finds the names in a text: people, places, products and identifiers."""

import re
from functools import lru_cache
from itertools import starmap

from mnemesh.core.record import Record
from mnemesh.recall import english

MOST_ENTITIES = 64
_COMMON = (
    english.FIRST_PERSON
    | english.SECOND_PERSON
    | english.POINTERS
    | english.FUNCTION_WORDS
    | english.TIME_WORDS
    | english.NUMBER_WORDS
    | english.OPENERS
)
_CAPITAL = "A-ZÀ-ÖØ-ÞĆČĐĞİŁŐŘŚŞŠŹŻŽΆ-ΫЀ-Я"
# Repeated groups are slow to enter, hence the looks ahead, and `|)` in place of `)?`.
_REST = r"[\w\u0300-\u036f]{0,60}(?:(?=[-.]\w)(?:[-.]\w{1,30}){1,4}|)(?:\+\+|#|)"
_OPENS_SENTENCE = r"(?:(?<=[.!?:*-][\s\S].)|(?<=\n.)|(?<![\s\S]{3}))"
# How a sentence's first word shows that it is a verb: by its ending, or by what follows it.
_VERB = (
    r"(?<=[A-Z])(?=([a-z]*+(?:(?<=[a-z]{2}ing)|(?<=[a-z]{2}ed)(?<!fred)(?<![aeh]med)"
    r"| (?:the|an?|all|any|your|my|our|its?|this|to))\b))"
)
# It opens with a set of characters, which lets the engine skip all the others quickly.
_NAME = re.compile(
    rf"([{_CAPITAL}](?<![\w/.`-].)(?:{_OPENS_SENTENCE}{_VERB}|){_REST}"
    rf"(?:(?= [{_CAPITAL}])(?: [{_CAPITAL}]{_REST}){{1,3}}|))"
)
_DOTTED = re.compile(r"\.[a-z]")
_IDENTIFIER = re.compile(
    r"`([^`\n]{2,60})`|(?<![\w/.@-])(@\w{2,40}|[\w~.-]{0,60}(?:[_/]|\w\.(?=[a-z]{2}))[\w/.-]{0,120}\w)"
)


def extract_entities(text: str) -> list[str]:
    """Capitalised names, paths, identifiers and `quoted code`: each once, as first spelt."""
    return [*_spellings(text).values()][:MOST_ENTITIES]


def entity_labels(record: Record, reading: int | None = None) -> list[str]:
    """A record's entities, given and extracted, casefolded. `reading` bounds how much text is read."""
    extracted = [*_spellings(record.text[:reading])][:MOST_ENTITIES]
    return [*map(str.casefold, record.entities), *extracted] if record.entities else extracted


def _spellings(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for folded, name in filter(None, starmap(_name, _NAME.findall(text))):
        found.setdefault(folded, name)
    if "_" in text or "/" in text or "`" in text or "@" in text or _DOTTED.search(text):
        for quoted, bare in _IDENTIFIER.findall(text):
            if (name := quoted.strip() or bare) and not name.replace("/", "").isdigit():
                found.setdefault(name.casefold(), name)
    return found


@lru_cache(maxsize=4096)
def _name(capitalised: str, opening_verb: str) -> tuple[str, str] | None:
    """The name in a run of capitalised words, casefolded and as spelt."""
    words = capitalised.split(" ")[bool(opening_verb) :]
    while words and words[0].casefold() in _COMMON and words[0] != "New":
        del words[0]
    while words and words[-1].casefold() in _COMMON:
        del words[-1]
    name = " ".join(words)
    return (name.casefold(), name) if len(name) > 1 else None
