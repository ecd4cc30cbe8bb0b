"""Exact vector search is exact, and the approximate one stays close to it."""

import numpy as np
import pytest

from mnemesh.recall import approximate
from mnemesh.recall.vectors import Vectors, pack, quantise


def clustered(count, seed, basis_seed=0):
    """Like real embeddings, these lean one way, and have most of their length in a few directions."""
    basis = np.linalg.qr(np.random.default_rng(basis_seed).normal(size=(256, 256)))[0]
    lean = np.arange(256) == 0
    return (np.random.default_rng(seed).normal(size=(count, 256)) * 0.98 ** np.arange(256) + 3 * lean) @ basis


def put(vectors, first, rows):
    packed = [pack(np.atleast_2d(row)) for row in rows]
    vectors.reach(first + len(rows))
    assert all(map(vectors.accepts, packed))
    vectors.put(np.arange(first, first + len(rows)), packed)


def recall_at_ten(vectors, rows, allowed, queries):
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    shares = []
    for query in queries:
        truth = 1 + np.argsort(-np.where(allowed[1:], units @ query, -np.inf))[:10]
        found = vectors.nearest(quantise(query), allowed, 20)
        assert allowed[found].all()
        shares.append(np.isin(truth, found).mean())
    return np.mean(shares)


def mask(size, share):
    return np.append(False, np.random.default_rng(5).random(size) < share)


@pytest.mark.parametrize("share", [1, 0.3, 0.02])
def test_a_scan_finds_the_true_nearest_under_any_filter(share):
    vectors, rows = Vectors(), clustered(3000, 1)
    put(vectors, 1, rows)
    assert recall_at_ten(vectors, rows, mask(3000, share), clustered(20, 2)) == 1


def test_a_record_of_many_passages_is_as_close_as_its_best_and_counts_once():
    vectors, rows = Vectors(), clustered(300, 1)
    put(vectors, 1, [np.vstack([rows[0], *[rows[1]] * 200]), *rows[2:]])
    found = vectors.nearest(quantise(rows[1]), mask(299, 1), 5)
    assert (found[0], len(set(found))) == (1, 5)
    assert vectors.similarity(quantise(rows[1]), np.array([1]))[0, 0] == pytest.approx(1, abs=1e-3)


@pytest.mark.skipif(not approximate.installed(), reason="needs the ann extra")
@pytest.mark.parametrize("kind", [approximate.Sketch, approximate.Graph])
def test_a_guide_keeps_up_with_filters_deletions_and_new_subjects(monkeypatch, kind):
    monkeypatch.setattr(approximate, f"{kind.__name__.upper()}_FROM_ROWS", 1000)
    monkeypatch.setattr(approximate, "_BREADTH", 190)
    vectors, rows, queries = Vectors(), clustered(16_000, 1), clustered(30, 2)
    put(vectors, 1, rows)
    while vectors.optimise():
        pass
    for share in (1, 0.5):
        among = approximate.Among(vectors.size, share, mask(16_000, share)[1:].__getitem__)
        assert vectors.guides[kind].propose(quantise(queries[0]), 20, among)
        assert recall_at_ten(vectors, rows, mask(16_000, share), queries) >= 0.98
    far_from_the_query = np.append(False, np.argsort(np.argsort(-rows @ queries[0])) > 900)
    assert recall_at_ten(vectors, rows, far_from_the_query, queries[:1]) == 1

    kept = mask(16_000, 0.7)
    vectors.drop((~kept).nonzero()[0])
    assert recall_at_ten(vectors, rows, kept, queries) >= 0.98

    foreign = clustered(500, 3, basis_seed=9)
    put(vectors, 16_001, foreign)
    rows, kept = np.vstack([rows, foreign]), np.append(kept, [True] * 500)
    for _ in range(3):
        assert recall_at_ten(vectors, rows, kept, clustered(20, 4, basis_seed=9)) >= 0.98
        vectors.optimise()
