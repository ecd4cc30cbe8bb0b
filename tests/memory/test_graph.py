import random
from itertools import combinations

import networkx
import pytest

from mnemesh import InvalidInput, NotFound
from tests.memory.meshes import sync
from tests.work import records_read


def labels(graph):
    return [node.label for node in graph.nodes]


def edges(graph):
    names = {node.id: node.label for node in graph.nodes}
    return {(names[edge.source], edge.type, names[edge.target], edge.weight) for edge in graph.edges}


def test_given_and_extracted_entities_are_joined_by_co_occurrence_and_triples(mem):
    mem.add_many(["Ann tuned Redis", "Ann restarted Redis", {"text": "Redis is full", "entities": ["cache"]}])
    mem.add_triple("Ann", "works_at", "Acme")
    mem.add_triple("Ann", "works_at", "Initech", valid_until="2020-01-01")
    assert mem.entities(limit=2) == {"ann": 4, "redis": 3}
    assert edges(mem.traverse("ANN", memories=False)) == {
        ("Ann", "co-occurs", "Redis", 2),
        ("Ann", "works_at", "Acme", 1),
    }
    assert "cache" in labels(mem.traverse("Ann", depth=2, memories=False))
    assert labels(mem.traverse(limit=2)) == ["Ann", "Redis"]
    assert (mem.traverse("Ann", limit=2).truncated, mem.traverse("Ann").truncated) == (True, False)
    assert mem.count(entity="Redis") == 3
    with pytest.raises(NotFound, match="Nobody"):
        mem.traverse("Nobody")


def test_links_sync_follow_corrections_and_can_be_removed(both):
    here, there = both
    claim, proof = here.add("the index is too slow"), here.add("p99 was 900 ms")
    here.link(proof.id, claim.id[:6], "supports")
    sync(here, there)
    claim = there.correct(claim.id, "the planner is too slow")
    for start in (claim, proof):
        assert edges(there.traverse(start.id)) == {(proof.text, "supports", claim.text, 1)}
    with pytest.raises(InvalidInput, match="itself"):
        there.link(proof.id, proof.id)
    there.unlink(proof.id, claim.id)
    assert there.path(proof.id, claim.id).nodes == []


def test_a_path_is_as_short_as_in_the_whole_graph(mem):
    whole = networkx.gnm_random_graph(30, 34, seed=random.Random(1))
    mem.add_many([{"text": f"edge {a} {b}", "entities": [f"n{a}", f"n{b}"]} for a, b in whole.edges])
    lengths = dict(networkx.all_pairs_shortest_path_length(whole, cutoff=5))
    for a, b in combinations([node for node in whole if whole.degree(node)][:14], 2):
        path = [int(label[1:]) for label in labels(mem.path(f"n{a}", f"n{b}", depth=5))]
        assert len(path) == lengths[a].get(b, -1) + 1
        assert not path or ((path[0], path[-1]) == (a, b) and networkx.is_path(whole, path))


def test_a_path_does_not_read_all_that_mentions_a_common_entity(mem):
    mem.add_many([{"text": f"note {n}", "entities": [("hub", "spoke")[n % 2]]} for n in range(400)])
    for pair in (["hub", "spoke"], ["hub", "near"], ["near", "far"]):
        mem.add(f"edge {pair}", entities=pair)
    assert mem.count() == 403
    with records_read() as read:
        assert labels(mem.path("hub", "spoke")) == ["hub", "spoke"]
        assert labels(mem.path("hub", "far")) == ["hub", "near", "far"]
    assert len(read) < 20


def test_the_graph_shows_nothing_of_another_agents_private_memories(mem):
    other = mem.named("other")
    secret, open = other.add("Ann is leaving for Globex"), other.add("Ann leads the team")
    other.link(secret.id, open.id)
    other.link(open.id, secret.id)
    other.share(open.id)
    assert "Globex" not in repr(mem.named("default", confined=True).traverse("Ann", depth=4))
    assert "Globex" in labels(mem.traverse("Ann", all_agents=True))


def test_graphml_is_read_back_whatever_the_text(mem, tmp_path):
    odd = mem.add('<b>"Kraków" & \x00\x1b 部署</b>', entities=["a\x01<z>"])
    mem.link(odd.id, mem.add("Ann visited Kraków").id, "Part Of")
    size = mem.export_graph(tmp_path / "graph.graphml")
    read = networkx.read_graphml(tmp_path / "graph.graphml")
    assert size == {"nodes": len(read), "edges": read.number_of_edges()}
    assert read.nodes["entity:kraków"]["count"] == 2
    assert {kind for _, _, kind in read.edges(data="type")} == {"mentions", "co-occurs", "part_of"}
    with pytest.raises(InvalidInput, match="cannot be written"):
        mem.export_graph(tmp_path / "missing" / "graph.graphml")
