"""Everything about the records but their words and vectors: filters, labels, copies and order."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, Self, get_args

import msgpack
import numpy as np

from mnemesh.core.decay import BASE_STABILITY, FADES_BELOW
from mnemesh.core.record import OCCURRENCES, TEAM, TIERS, Record, State
from mnemesh.recall.arrays import NO_SLOTS, Array, Parts, as_keys, digest, distinct, one_of, under, within
from mnemesh.recall.directory import ASSISTANT_ROLES, USER_ROLES, Directory
from mnemesh.recall.entities import entity_labels
from mnemesh.recall.filters import Filter
from mnemesh.recall.grouping import Copies, Sessions
from mnemesh.recall.labels import NamedPostings, metadata_labels
from mnemesh.recall.postings import Postings
from mnemesh.recall.table import Names, Table

GONE, LIVE = 0, 1
_STATES = {state: number for number, state in enumerate(get_args(State), LIVE)}
_TIERS: dict[str, int] = {tier: number for number, tier in enumerate(TIERS)}
_NAMED = ("kind", "agent", "project", "source", "speaker", "session")
_GIVEN: dict[str, Any] = {
    **dict.fromkeys(_NAMED, np.int32),
    **dict.fromkeys(("time", "created", "updated", "last_used", "importance"), np.float64),
    "state": np.uint8,
    "tier": np.uint8,
    "pinned": bool,
    "rehearsals": np.int32,
    "id": "S12",
    "identity": np.uint64,  # Equal for copies; 0 for occurrences, which have none.
    "origin": np.uint64,  # Equal for two imports of one thing.
    "fingerprint": np.uint64,
    "voice": np.uint8,
    "entities": np.uint8,
}
_LINKS = ("elder", "imported_elder", "before", "after")
_DERIVED: dict[str, Any] = {"stability": np.float32, "fades": np.float64, **dict.fromkeys(_LINKS, np.int32)}
_WRITTEN = (*_GIVEN, *_LINKS)
_ROW_OF_NOTHING = (0,) * len(_WRITTEN)
_UNLINKED = (0,) * len(_LINKS)
_LIFETIMES = -np.log(FADES_BELOW)
_ALL = slice(None)


class Voice(IntEnum):
    NOBODY = 0
    PERSON = 1
    REPORTED = 2
    """It has a speaker, but names them, as a note about them would."""
    USER = 3
    ASSISTANT = 4


_ROLE_VOICES = dict.fromkeys(USER_ROLES, Voice.USER) | dict.fromkeys(ASSISTANT_ROLES, Voice.ASSISTANT)


def _voice(record: Record) -> int:
    if not record.speaker:
        return Voice.NOBODY
    if record.session and (role := _ROLE_VOICES.get(record.speaker.casefold())):
        return role
    return Voice.REPORTED if record.speaker in record.text or not record.session else Voice.PERSON


def _number(text: str) -> int:
    return int.from_bytes(digest(text), "little")


def fingerprint(record: Record) -> int:
    """64 bits that change when what is embedded does."""
    return _number(record.text)


def _identity(record: Record, mark: int) -> int:
    if record.kind in OCCURRENCES:
        return 0
    return mark ^ _scope(record.kind, record.agent, record.project, record.speaker)


@lru_cache(maxsize=256)
def _scope(*names: str | None) -> int:
    return _number(repr(names))


def _origin(record: Record) -> int:
    origins = record.marks and [mark for mark in record.marks if mark.startswith("origin:")]
    return _number(f"{min(origins)}\0{record.agent}") if origins else 0


def _copy_keys(identity: int, origin: int) -> bytes:
    keys = identity.to_bytes(8, "little") if identity else b""
    return keys + origin.to_bytes(8, "little") if origin else keys


class Catalogue:
    def __init__(self, table: Table | None = None) -> None:
        self.table = table or Table(_GIVEN | _DERIVED)
        self.names = {name: Names() for name in _NAMED}
        self.tags = NamedPostings()
        self.entities = NamedPostings()
        self._labels = Postings()
        self._directories = {"speaker": Directory(), "source": Directory()}
        self._same_text = Copies(self.table, "identity", "elder")
        self._same_origin = Copies(self.table, "origin", "imported_elder", edited_first=True)
        self._sessions = Sessions(self.table, "session")

    def put(self, slots: list[int], records: Sequence[Record | None]) -> None:
        self.table.reach(max(slots))
        at = np.array(slots)
        self._unsettle(at)
        rows, labels, tags, entities = zip(*map(self._describe, records), strict=True)
        self.table.write(slots, _WRITTEN, rows)
        self._labels.file(slots, labels)
        self.tags.file(slots, tags)
        self.entities.file(slots, entities)
        self._derive_decay(at)
        self._unsettle(at)

    def _describe(self, record: Record | None) -> tuple[tuple[Any, ...], bytes, list[str], list[str]]:
        if record is None:
            return _ROW_OF_NOTHING, b"", [], []
        names, mark = self.names, fingerprint(record)
        identity, origin = _identity(record, mark), _origin(record)
        created, entities = record.created.timestamp(), entity_labels(record)
        time = created if record.time is record.created else record.time.timestamp()
        row = (
            names["kind"][record.kind],
            names["agent"][record.agent],
            names["project"][record.project],
            names["source"][record.source],
            names["speaker"][record.speaker],
            names["session"][record.session],
            time,
            created,
            created if record.updated is record.created else record.updated.timestamp(),
            record.last_used.timestamp() if record.rehearsed else time,
            record.importance,
            _STATES[record.state],
            _TIERS[record.tier],
            record.pinned,
            record.rehearsals,
            record.id.encode(),
            identity,
            origin,
            mark,
            _voice(record),
            # A capital that opens the text is no sign of a name.
            min(len(entities), 255) - (bool(entities) and record.text[:4].casefold() == entities[0][:4]),
            *_UNLINKED,
        )
        keys, labels = _copy_keys(identity, origin), record.labels()
        if record.metadata:
            labels += metadata_labels(record.metadata)
        if labels:
            keys += b"".join([digest(label) for label in labels if not label.startswith("tag:")])
        return row, keys, record.tags and [tag.casefold() for tag in record.tags], entities

    def _derive_decay(self, at: Array) -> None:
        """Solve core.decay's curve for the moment of fading, so that a filter is one comparison."""
        table = self.table
        tier = table["tier"][at]
        stability = (
            BASE_STABILITY[tier] * (1 + np.log1p(table["rehearsals"][at])) * (1 + table["importance"][at])
        )
        stability[table["pinned"][at]] = np.inf
        table["stability"][at] = stability
        table["fades"][at] = table["last_used"][at] + stability * _LIFETIMES[tier]

    def _unsettle(self, at: Array) -> None:
        for groups in (self._same_text, self._same_origin, self._sessions):
            groups.touch(at)

    def directory(self, name: str) -> Directory:
        self._directories[name].catch_up(self.names[name])
        return self._directories[name]

    def labelled(self, label: str) -> Array:
        family, _, name = label.partition(":")
        if family in ("tag", "entity"):
            return (self.tags if family == "tag" else self.entities).slots(name)
        return self._labels.slots(digest(label))

    def copies(self, record: Record) -> Array:
        keys = _copy_keys(_identity(record, fingerprint(record)), _origin(record))
        return distinct(self._labels.lookup(as_keys(keys))[1]) if keys else NO_SLOTS

    def matching(self, where: Filter, now: float, at: Array | slice = _ALL) -> Array:
        """Whether each slot passes the filter: all slots, or only those in `at`."""
        table = self.table
        passes = one_of(table["state"][at], [_STATES.get(state, -1) for state in where.states or _STATES])
        if where.agent is not None:
            visible = table["agent"][at] == self.names["agent"].get(where.agent, -1)
            if not where.own_only and (passes > visible).any():
                visible |= self._having(f"shared:{where.agent}", at) | self._having(f"shared:{TEAM}", at)
            passes &= visible
        if where.project is not None:
            passes &= one_of(table["project"][at], [0, self.names["project"].get(where.project, -1)])
        if where.kinds:
            passes &= one_of(table["kind"][at], [self.names["kind"].get(kind, -1) for kind in where.kinds])
        if where.tiers:
            passes &= one_of(table["tier"][at], [_TIERS.get(tier, -1) for tier in where.tiers])
        for name in ("source", "speaker", "session"):
            if (value := getattr(where, name)) is not None:
                passes &= table[name][at] == self.names[name].get(value, -1)
        tags = [f"tag:{tag.casefold()}" for tag in where.tags or ()]
        for label in (*tags, *(where.labels or ()), *metadata_labels(where.metadata or {})):
            passes &= self._having(label, at)
        if where.since is not None:
            passes &= table["time"][at] >= where.since.timestamp()
        if where.until is not None:
            passes &= table["time"][at] <= where.until.timestamp()
        if where.faded is not None:
            passes &= (table["fades"][at] < now) == where.faded
        if where.pinned is not None:
            passes &= table["pinned"][at] == where.pinned
        return passes

    def _having(self, label: str, at: Array | slice) -> Array:
        slots = self.labelled(label)
        if not isinstance(at, slice):
            return np.isin(at, slots) if len(slots) else np.zeros(len(at), bool)
        having = np.zeros(self.table.size, bool)
        having[slots] = True
        return having

    def searchable(self, where: Filter, now: float) -> Array:
        """What a search may return: each duplicate once, and no short-lived memory that has faded."""
        passes = self.matching(where, now)
        if not where.faded:
            brief = (passes & (self.table["tier"] <= _TIERS["working"])).nonzero()[0]
            passes[brief] = self.table["fades"][brief] >= now
        self._settle()
        return self.collapsed(passes)

    def collapsed(self, passes: Array) -> Array:
        """Clear, in place, all but one of each set of copies that pass."""
        self._same_origin.collapse(passes)
        self._same_text.collapse(passes)
        return passes

    def _settle(self) -> None:
        self._same_origin.settle()
        self._same_text.settle()
        self._sessions.settle(LIVE)

    def dump(self) -> Parts:
        self._settle()
        return {
            "names": msgpack.packb(
                [self.table.size, {name: list(names) for name, names in self.names.items()}]
            ),
            **under("table", self.table.dump()),
            **under("tags", self.tags.dump()),
            **under("entities", self.entities.dump()),
            **under("labels", self._labels.dump()),
        }

    @classmethod
    def load(cls, parts: Parts) -> Self:
        size, names = msgpack.unpackb(parts["names"])
        table = Table(_GIVEN | _DERIVED)
        table.restore(within(parts, "table"), size)
        catalogue = cls(table)
        catalogue.names = {name: Names(names[name]) for name in _NAMED}
        catalogue.tags.restore(within(parts, "tags"))
        catalogue.entities.restore(within(parts, "entities"))
        catalogue._labels = Postings.load(within(parts, "labels"))
        return catalogue
