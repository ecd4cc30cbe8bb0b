"""Entities and memories as a NetworkX graph, read from the store only as far as a question needs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import combinations, islice

import networkx

from mnemesh.core import checks, kinds
from mnemesh.core.record import Record
from mnemesh.core.times import from_micros
from mnemesh.engine.reading import Reading
from mnemesh.memory.lookup import current, find, passes, pointing_at
from mnemesh.memory.operation import Context
from mnemesh.recall.entities import extract_entities
from mnemesh.recall.filters import Filter
from mnemesh_storage.errors import NotFound

ENTITY, CO_OCCURS, MENTIONS = "entity", "co-occurs", "mentions"
# The first entities of a long text co-occur; the rest are only mentioned, or edges would grow as a square.
_CO_OCCURRING = 12
_LABEL_CHARACTERS = 120
# How many memories one question may read for its entities.
_TRAVERSAL_READS, _PATH_READS = 4000, 50_000


class Explorer:
    def __init__(self, context: Context, reading: Reading, chosen: Filter) -> None:
        self.graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
        self.truncated = False
        self._context, self._reading, self._chosen = context, reading, chosen
        self._now = from_micros(round(reading.now * 1e6))
        self._records: dict[str, Record] = {}
        self._slots: set[int] = set()

    def node(self, name: str) -> str:
        """The node of an entity, or else of the memory whose id starts so."""
        name = checks.name(name, "the entity or id")
        entity = f"{ENTITY}:{name.removeprefix(f'{ENTITY}:').casefold()}"
        self._expand(entity, 1)
        self.truncated = False
        if entity in self.graph:
            return entity
        with suppress(NotFound):
            self._add(record := find(self._context, self._reading, name))
            return record.id
        raise NotFound(f"no entity or memory is called {name!r:.60}")

    def around(self, start: str, depth: int, limit: int, memories: bool) -> list[str]:
        """The nearest nodes first; at one distance, entities before memories, the best connected first."""
        nodes, frontier = [start], [start]
        for _ in range(depth):
            for node in frontier:
                self._expand(node, _TRAVERSAL_READS // depth // len(frontier) + 1)
            ties = self._ties(frontier, set(nodes))
            ranked = sorted(ties, key=lambda node: (node in self._records, -ties[node], node))
            ranked = [node for node in ranked if memories or node not in self._records]
            frontier = ranked[: limit - len(nodes)]
            self.truncated |= len(frontier) < len(ranked)
            nodes += frontier
        return nodes

    def main_entities(self, limit: int) -> list[str]:
        counts = self._reading.index.tally(ENTITY, self._chosen, self._reading.now)
        main = {f"{ENTITY}:{name}": count for name, count in islice(counts.items(), limit)}
        for node in main:
            self._expand(node, _TRAVERSAL_READS // len(main) + 1)
        networkx.set_node_attributes(self.graph, main, "count")
        self.truncated |= len(counts) > limit
        return [node for node in main if node in self.graph]

    def path(self, start: str, end: str, depth: int) -> list[str]:
        """Grow the cheaper end until the two meet: then the graph read so far holds a shortest path."""
        if start != end and self._records.keys().isdisjoint((start, end)):
            # Two entities are often mentioned together, and then nothing else need be read.
            self._read_mentions([start, end], _TRAVERSAL_READS)
            if end in self._ties([start], {start}):
                return [start, end]
        reached, frontiers = [{start}, {end}], [[start], [end]]
        cost = cache(self._cost)
        for _ in range(depth):
            if reached[0] & reached[1] or not all(frontiers):
                break
            side = sum(map(cost, frontiers[0])) > sum(map(cost, frontiers[1]))
            for node in sorted(frontiers[side], key=cost):
                self._expand(node, max(0, _PATH_READS - len(self._records)))
                if not reached[not side].isdisjoint(self._ties([node], reached[side])):
                    break
            frontiers[side] = sorted(self._ties(frontiers[side], reached[side]))
            reached[side].update(frontiers[side])
        if not reached[0] & reached[1]:
            return []
        return networkx.shortest_path(self.graph.to_undirected(as_view=True), start, end)

    def whole(self) -> "networkx.MultiDiGraph[str]":
        for record in self._reading.stream(self._reading.index.select(self._chosen, self._reading.now)):
            self._add(record)
        for record in list(self._records.values()):
            self._add_links(record)
        return self.graph

    def _ties(self, nodes: Iterable[str], known: set[str]) -> dict[str, int]:
        """The new neighbours of the nodes, and the weight of the edges to each."""
        ties: dict[str, int] = {}
        for node in nodes:
            for other, edges in (*self.graph.succ[node].items(), *self.graph.pred[node].items()):
                if other not in known:
                    ties[other] = ties.get(other, 0) + sum(edge["weight"] for edge in edges.values())
        return ties

    def _expand(self, node: str, most: int) -> None:
        """Read what touches the node: of an entity's memories, at most so many, the most important first."""
        if record := self._records.get(node):
            self._add_links(record)
            for kind, source in pointing_at(self._reading, record):
                self._add_link(source, kind, record)
        else:
            self._read_mentions([node], most)

    def _cost(self, node: str) -> int:
        """About how many records expanding the node reads."""
        return 1 + len(
            self._reading.index.catalogue.labelled(f"link:{node}" if node in self._records else node)
        )

    def _read_mentions(self, entities: list[str], most: int) -> None:
        reading, mentioning = self._reading, replace(self._chosen, labels=entities)
        slots = reading.index.select(mentioning, reading.now, order="importance", limit=most + 1)
        self.truncated |= len(slots) > most
        for record in reading.stream([slot for slot in slots[:most] if slot not in self._slots]):
            self._add(record)
        self._slots.update(slots[:most])

    def _add(self, record: Record) -> None:
        if record.id in self._records:
            return
        self._records[record.id] = record
        label = " ".join(record.text[:_LABEL_CHARACTERS].split())
        self.graph.add_node(record.id, label=label, type=record.kind, count=1)
        names: dict[str, str] = {}
        for name in record.entities + extract_entities(record.text):
            names.setdefault(f"{ENTITY}:{name.casefold()}", name)
        for node, name in names.items():
            if node not in self.graph:
                self.graph.add_node(node, label=name, type=ENTITY, count=0)
            self.graph.nodes[node]["count"] += 1
            self._join(record.id, MENTIONS, node)
        if record.kind != "triple":
            for one, other in combinations(sorted(islice(names, _CO_OCCURRING)), 2):
                self._join(one, CO_OCCURS, other)
        elif kinds.holds_at(record, self._now):
            subject, object = (
                f"{ENTITY}:{record.details.get(end)}".casefold() for end in ("subject", "object")
            )
            if subject in names and object in names:
                self._join(subject, str(record.details.get("predicate")), object)

    def _add_links(self, record: Record) -> None:
        for kind, id in kinds.links_of(record):
            for target in () if kind in kinds.BOOKKEEPING else current(self._reading, [id]):
                self._add_link(record, kind, target)

    def _add_link(self, source: Record, kind: str, target: Record) -> None:
        visible = all(r.id in self._records or passes(r, self._chosen) for r in (source, target))
        if visible and not self.graph.has_edge(source.id, target.id, kind):
            self._add(source)
            self._add(target)
            self._join(source.id, kind, target.id)

    def _join(self, source: str, kind: str, target: str) -> None:
        if self.graph.has_edge(source, target, kind):
            self.graph.edges[source, target, kind]["weight"] += 1
        else:
            self.graph.add_edge(source, target, kind, weight=1)
