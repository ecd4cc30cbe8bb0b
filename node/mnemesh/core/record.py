"""The record: one memory as users see it."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, TypeVar

Tier = Literal["sensory", "working", "episodic", "semantic"]
State = Literal["live", "forgotten", "superseded"]
Scalar = str | int | float | bool | None

TIERS: tuple[Tier, ...] = ("sensory", "working", "episodic", "semantic")
DEFAULT_TIER: Tier = "episodic"
DEFAULT_IMPORTANCE = 0.5
# In `shared_with`, this stands for every agent.
TEAM = "*"
# Things that happened: saying or doing the same twice is two records, never a duplicate.
OCCURRENCES = frozenset({"turn", "event", "run"})


@dataclass(slots=True, kw_only=True)
class Record:
    """One memory, merged from every device's changes."""

    id: str
    text: str
    time: datetime
    """When it happened or was learnt: the caller's `time`, else `created`."""
    created: datetime
    updated: datetime
    kind: str = "memory"
    """memory, turn, event, run, slot, fact, triple or rule."""
    agent: str = "default"
    project: str | None = None
    tier: Tier = DEFAULT_TIER
    importance: float = DEFAULT_IMPORTANCE
    pinned: bool = False
    tags: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    source: str | None = None
    speaker: str | None = None
    session: str | None = None
    device: str = ""
    """The device that created it."""
    state: State = "live"
    superseded_by: list[str] = field(default_factory=list)
    shared_with: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Links to other records, each `TYPE:ID`."""
    marks: list[str] = field(default_factory=list)
    """Exact keys to find it by, each `TYPE:VALUE`: its slot, its import, who confirmed it."""
    details: dict[str, Scalar] = field(default_factory=dict)
    """The fields of its kind (a slot's key, a triple's subject), and any that a newer release wrote."""
    rehearsals: int = 0
    rehearsed: datetime | None = None
    contested: list[str] = field(default_factory=list)
    """Fields that were edited concurrently, and whose losing values are in the history."""

    @property
    def last_used(self) -> datetime:
        return max(self.time, self.rehearsed) if self.rehearsed else self.time

    def is_visible_to(self, agent: str) -> bool:
        return self.agent == agent or agent in self.shared_with or TEAM in self.shared_with

    def labels(self) -> list[str]:
        """Every exact key under which an index files this record."""
        labels = self.marks.copy()
        if self.tags or self.shared_with or self.links:
            labels += [f"tag:{tag.casefold()}" for tag in self.tags]
            labels += [f"shared:{agent}" for agent in self.shared_with]
            labels += [f"link:{link.rpartition(':')[2]}" for link in self.links]
        if len(self.superseded_by) > 1:
            labels.append("forked")
        if self.contested:
            labels.append("contested")
        return labels


_R = TypeVar("_R", bound=Record)
_FIELD_NAMES = tuple(field.name for field in fields(Record))
_field_values = attrgetter(*_FIELD_NAMES)


def extended(kind: type[_R], record: Record, **more: Any) -> _R:
    """A record as an instance of a subclass that has more fields."""
    return kind(**dict(zip(_FIELD_NAMES, _field_values(record), strict=True)), **more)
