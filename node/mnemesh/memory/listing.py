"""Reading memories by id, and listing and counting them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any, Literal, get_args

from mnemesh.core import checks
from mnemesh.core.record import Record, State, Tier
from mnemesh.core.times import from_micros
from mnemesh.memory.lookup import ANY_STATE, find, selected, where
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.past import reading_at
from mnemesh.recall.filters import Filter

Order = Literal["newest", "oldest", "importance"]
_TOP_NAMES = 50
_NOT_FILTERS = ("limit", "offset", "order", "as_of")


@dataclass(frozen=True, slots=True)
class Stats:
    memories: int
    faded: int
    pinned: int
    trash: int
    superseded: int
    tiers: dict[str, int]
    kinds: dict[str, int]
    agents: dict[str, int]
    projects: dict[str, int]
    tags: dict[str, int]
    """The most used, as are the sources."""
    sources: dict[str, int]
    first_activity: datetime | None
    last_activity: datetime | None


@operation("reads")
def get(context: Context, id: str, *, as_of: datetime | str | None = None, any_state: bool = False) -> Record:
    """One live memory, by its id or any unique start of it; as it stands, or as it stood at `as_of`."""
    with reading_at(context, as_of, to_search=False) as reading:
        return find(context, reading, id, ANY_STATE if any_state else ("live",))


@operation("reads")
def list_memories(
    context: Context,
    limit: int | None = None,
    *,
    offset: int = 0,
    order: Order = "newest",
    state: State = "live",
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
    entity: str | None = None,
    pinned: bool | None = None,
    faded: bool | None = None,
    as_of: datetime | str | None = None,
) -> list[Record]:
    """List memories, all of them unless `limit` is given. `state="forgotten"` lists the trash."""
    chosen = _chosen(**locals())
    order, offset = checks.choice(order, "order", get_args(Order)), checks.whole(offset, "offset")
    with reading_at(context, as_of, to_search=False) as reading:
        return selected(reading, chosen, limit, order=order, offset=offset)


@operation("reads")
def count(
    context: Context,
    *,
    state: State = "live",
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
    entity: str | None = None,
    pinned: bool | None = None,
    faded: bool | None = None,
    as_of: datetime | str | None = None,
) -> int:
    """How many memories `list` would give."""
    chosen = _chosen(**locals())
    with reading_at(context, as_of, to_search=False) as reading:
        return reading.index.count(chosen, reading.now)


@operation("reads")
def stats(
    context: Context, *, all_agents: bool = False, project: str | None = None, tier: Tier | None = None
) -> Stats:
    """How many memories there are, by state, tier, kind, agent, project, tag and source."""
    chosen = where(context, all_agents=all_agents, project=project, tier=tier)
    with context.engine.read() as reading:
        index, now = reading.index, reading.now

        def counted(**narrower: Any) -> int:
            return index.count(replace(chosen, **narrower), now)

        def tallied(by: str, most: int | None = None) -> dict[str, int]:
            return dict(islice(index.tally(by, chosen, now).items(), most))

        ever = replace(chosen, states=None)
        created = index.catalogue.table["created"][index.catalogue.matching(ever, now)]
        return Stats(
            memories=counted(),
            faded=counted(faded=True),
            pinned=counted(pinned=True),
            trash=counted(states=["forgotten"]),
            superseded=counted(states=["superseded"]),
            tiers=tallied("tier"),
            kinds=tallied("kind"),
            agents=tallied("agent"),
            projects=tallied("project"),
            tags=tallied("tag", _TOP_NAMES),
            sources=tallied("source", _TOP_NAMES),
            first_activity=from_micros(round(created.min() * 1e6)) if len(created) else None,
            last_activity=index.last_activity(ever, now),
        )


def _chosen(context: Context, state: str, **arguments: Any) -> Filter:
    """The filter that the arguments of `list` or `count` describe."""
    filters = {name: value for name, value in arguments.items() if name not in _NOT_FILTERS}
    for name in ("pinned", "faded"):
        if filters[name] is not None:
            checks.flag(filters[name], name)
    return where(context, states=[checks.choice(state, "state", ANY_STATE)], **filters)
