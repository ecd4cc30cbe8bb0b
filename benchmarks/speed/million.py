"""One store of a million memories, with a stand-in for their embedding: python -m benchmarks.speed.million"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.bare import BareModel
from benchmarks.speed.corpus import make_corpus
from benchmarks.speed.harness import (
    ADDS,
    ENVIRONMENT,
    QUERIES,
    latency,
    nearest_by_meaning,
    seconds,
    share_of_exact,
)
from benchmarks.speed.turns import in_new_process
from mnemesh import Memory
from mnemesh.recall.vectors import pack

_REAL_VECTORS = 3000
_BATCH = 50_000


def build(home, locomo, size):
    """Each memory gets a random blend of three real vectors. Queries are embedded by the real model."""
    texts, queries = make_corpus(locomo, size + ADDS, seed=3)
    model, chance = BareModel(), np.random.default_rng(3)
    real = np.array([model.one(text) for text in texts[:_REAL_VECTORS]])

    def stand_in(records):
        picks = real[chance.integers(len(real), size=(len(records), 3))]
        return [pack(blend[None]) for blend in np.einsum("ijk,j->ik", picks, np.float32([1, 0.6, 0.4]))]

    start = time.perf_counter()
    with Memory(home, background=False) as memory:
        memory._context.engine.embedding.embedder.embed = stand_in
        for at in range(0, size, _BATCH):
            memory.add_many([{"text": text} for text in texts[at : min(size, at + _BATCH)]])
        added = time.perf_counter() - start
        settled = seconds(memory.settle)
        exact = nearest_by_meaning(memory, queries := queries[:QUERIES])
    return {"add all s": added, "settle s": settled}, queries, texts[size:], exact


def use(home, queries, texts, exact):
    start = time.perf_counter()
    with Memory(home) as memory:
        assert memory.recall(queries[0])
        figures = {"open and first recall s": time.perf_counter() - start}
        figures["building the graph s"] = seconds(memory.settle)
        figures |= latency("recall", memory.recall, queries)
        figures |= share_of_exact(exact, nearest_by_meaning(memory, queries)) | latency(
            "add", memory.add, texts
        )
        return figures | {"resident MB": psutil.Process().memory_info().rss / 1e6}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    with tempfile.TemporaryDirectory() as home:
        figures, *inputs = in_new_process(build, home, arguments.locomo, arguments.size)
        figures |= in_new_process(use, home, *inputs)
        figures["on disk MB"] = sum(path.stat().st_size for path in Path(home).rglob("*")) / 1e6
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
