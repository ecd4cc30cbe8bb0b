"""Agents: who they are, what they share, and what they think of each other's memories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from mnemesh.core import checks, kinds
from mnemesh.core.record import TEAM, Record
from mnemesh.engine.reading import Reading
from mnemesh.memory.adding import refuse_secrets, screened
from mnemesh.memory.editing import editing
from mnemesh.memory.facts import set_slot
from mnemesh.memory.lookup import ANY_STATE, lineage, selected, where
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.upkeep import Cleared, sweep
from mnemesh.recall.filters import Filter
from mnemesh_storage.errors import InvalidInput, NotAllowed, NotFound

_TOP_TAGS = 8
_DISPUTES = "disputes"


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    memories: int
    tiers: dict[str, int]
    kinds: dict[str, int]
    tags: dict[str, int]
    """The most used."""
    last_activity: datetime | None


@operation("writes")
def share(context: Context, id: str, agents: Sequence[str] | None = None) -> Record:
    """Let some agents see a memory, or the whole team if none is named."""
    with editing(context, id) as edit:
        return edit.apply(add={"shared_with": [TEAM] if agents is None else _agent_names(agents)})


@operation("writes")
def unshare(context: Context, id: str, agents: Sequence[str] | None = None) -> Record:
    """Stop sharing a memory, and those that it corrected, with some agents or, if none is named, everyone."""
    with editing(context, id, states=ANY_STATE) as edit:
        names = None if agents is None else _agent_names(agents)
        if names and TEAM in edit.record.shared_with and TEAM not in names:
            raise InvalidInput("it is shared with the whole team; unshare it from everyone first")
        for version in lineage(edit.reading, edit.record):
            for copy in edit.reading.copies(version) if version.agent == edit.record.agent else ():
                edit.changes.edit(copy.id, remove={"shared_with": names or copy.shared_with})
        return edit.changes.record(edit.record.id)


@operation("reads")
def shared_with_me(context: Context, *, project: str | None = None, limit: int | None = None) -> list[Record]:
    """The memories that other agents shared with this one by name, newest first."""
    with context.engine.read() as reading:
        records = selected(reading, where(context, project=project, labels=[f"shared:{context.agent}"]))
    others = [record for record in records if record.agent != context.agent]
    return others[: checks.whole(limit or 0, "limit") or None]


@operation("reads")
def team_knowledge(context: Context, *, project: str | None = None, limit: int | None = None) -> list[Record]:
    """The memories that any agent shared with the whole team, the most important first."""
    with context.engine.read() as reading:
        chosen = where(context, project=project, labels=[f"shared:{TEAM}"])
        return selected(reading, chosen, limit, order="importance")


@operation("writes")
def confirm(context: Context, id: str) -> Record:
    """Vouch for another agent's memory. This also rehearses it."""
    return _judge(context, id, kinds.CONFIRMED, kinds.DISPUTED, None)


@operation("writes")
def dispute(context: Context, id: str, reason: str | None = None) -> Record:
    """Mark another agent's memory as doubted. A reason is logged as an event, and shared with that agent."""
    return _judge(context, id, kinds.DISPUTED, kinds.CONFIRMED, reason)


@operation("reads")
def agents(context: Context) -> list[Agent]:
    """Each agent that has memories, and what they amount to. A confined caller sees only itself."""
    with context.engine.read() as reading:
        counts = reading.index.tally("agent", Filter(), reading.now)
        names = [name for name in sorted(counts) if name == context.agent or not context.confined]
        return [_agent(reading, name, counts[name]) for name in names]


@operation("writes", exposure="owner")
def create_agent(context: Context, name: str, role: str = "agent") -> Agent:
    """Introduce an agent before it has written anything, by giving it a slot that holds its role."""
    name = _manageable(context, name)
    set_slot(replace(context, agent=name), "role", role, owner=name)
    return next(agent for agent in agents(context) if agent.name == name)


@operation("removes", exposure="owner")
def remove_agent(context: Context, name: str, *, dry_run: bool = False) -> Cleared:
    """Move all of an agent's memories to the trash."""
    own = Filter(agent=_manageable(context, name), own_only=True)
    cleared = sweep(context, lambda reading: selected(reading, own, collapse=False), dry_run)
    if not cleared.count:
        raise NotFound(f"no agent is called {name!r:.60}")
    return cleared


def _judge(context: Context, id: str, verdict: str, opposite: str, reason: str | None) -> Record:
    with editing(context, id, own=False) as edit:
        record, me = edit.record, context.agent
        if record.agent == me:
            raise InvalidInput(f"memory {record.id[:8]} is this agent's own; correct it or touch it instead")
        if reason:
            about = {"links": [kinds.link(_DISPUTES, record.id)], "shared_with": [record.agent]}
            edit.changes.create(screened(kinds.event(reason) | about | {"project": record.project}))
        if verdict == kinds.CONFIRMED and me not in kinds.marked(record, verdict):
            edit.changes.rehearse(record.id)
        return edit.apply(add={"marks": [f"{verdict}:{me}"]}, remove={"marks": [f"{opposite}:{me}"]})


def _agent(reading: Reading, name: str, memories: int) -> Agent:
    own, index = Filter(agent=name, own_only=True), reading.index
    tiers, kind_counts, tags = (index.tally(by, own, reading.now) for by in ("tier", "kind", "tag"))
    top_tags = dict(islice(tags.items(), _TOP_TAGS))
    return Agent(name, memories, tiers, kind_counts, top_tags, index.last_activity(own, reading.now))


def _agent_names(agents: Sequence[str]) -> list[str]:
    if not (names := checks.names(agents, "agents")):
        raise InvalidInput("the list of agents is empty; leave it out to mean everyone")
    refuse_secrets({"agents": names})
    return names


def _manageable(context: Context, name: str) -> str:
    name = checks.name(name, "the agent")
    if name == TEAM:
        raise InvalidInput(f"{TEAM} stands for the whole team, and cannot be an agent's name")
    if context.confined and name != context.agent:
        raise NotAllowed(f"this caller is confined to the agent {context.agent!r}")
    return name
