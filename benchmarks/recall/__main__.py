"""Measures recall through the public SDK: python -m benchmarks.recall locomo10.json [FOLDER...]

Each store is asked with weights that were fitted without its fold, in place of the shipped ones.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from unittest.mock import patch

from benchmarks.recall import data
from benchmarks.recall.bench_index import CachedModels, add_cache_option, open_cache
from benchmarks.recall.fit import fit_all
from mnemesh import Memory
from mnemesh.recall import ranker
from mnemesh.recall.features import FEATURES, NAMES
from mnemesh.recall.tokens import Role, role_of, term_key, words

PEERS = ("mnemosyne-memory", "memorine")
METHODS = {
    "default": {},
    "deep": {"deep": True},
    "weighted RRF": {"ranker": "rrf"},
    "BM25 alone": {"signal": "bm25"},
    "vectors alone": {"signal": "vector"},
}
Ask = Callable[[str], list[str | None]]


class Results:
    def __init__(self) -> None:
        self.ranks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.facts = {source: defaultdict(lambda: defaultdict(list)) for source in data.SHORT_FACTS}

    def measure(self, method: str, store: data.Store, ask: Ask) -> None:
        for question in store.questions:
            started = perf_counter()
            keys = ask(question.text)
            self.seconds[method][store.source].append(perf_counter() - started)
            rank = next((at for at, key in enumerate(keys[:10], 1) if key in question.evidence), None)
            if question.evidence:
                self.ranks[method][store.source].append(1 / rank if rank else 0)
            if store.source not in self.facts:
                continue
            counts = self.facts[store.source][method]
            if question.evidence:
                counts["answerable: first"].append(rank == 1)
                counts[f"{wording(store, question)}: first"].append(rank == 1)
                counts[f"{question.category}: in the top 3"].append(rank in (1, 2, 3))
            else:
                counts[f"{question.category}: nothing"].append(not keys)

    def report(self) -> None:
        print_table("MRR@10", self.ranks, lambda values: f"{mean(values):.3f}")
        for source, rows in self.facts.items():
            print_table(source, rows, lambda values: f"{sum(values)}/{len(values)}")
        ours = {method: self.seconds[method] for method in ("default", "deep")}
        print_table("Median ms", ours, lambda values: f"{median(values) * 1000:.1f}")


def wording(store: data.Store, question: data.Question) -> str:
    """Whether a question has a word, other than a function word, in common with its answer."""
    answer = " ".join(item.text for item in store.items if item.key in question.evidence)
    asked, held = (
        {term_key(word) for word in words(text) if role_of(word) < Role.FUNCTION}
        for text in (question.text, answer)
    )
    return "sharing a word" if asked & held else "sharing none"


def print_table(
    title: str, rows: dict[str, dict[str, list[float]]], show: Callable[[list[float]], str]
) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(show(row[column]) for column in columns)} |")


@contextmanager
def filled(store: data.Store, **settings: str) -> Iterator[Callable[..., Ask]]:
    """A new home that holds the store, and a way to ask it with some options of `recall`."""
    with tempfile.TemporaryDirectory() as home, Memory(home, **settings) as memory:
        added = [item for item in store.items if not item.corrects]
        fields = [
            {name: getattr(item, name) for name in ("text", "speaker", "session", "time")} for item in added
        ]
        given = [{name: value for name, value in one.items() if value} for one in fields]
        ids = dict(zip((item.key for item in added), memory.add_many(given, allow_secrets=True), strict=True))
        for item in store.items:
            if item.corrects:
                ids[item.key] = memory.correct(ids[item.corrects], item.text).id
        memory.settle()
        keys = {id: key for key, id in ids.items()}
        # Rehearsing would let one method's hits sway the next method's.
        yield (
            lambda **options: (
                lambda text: [keys[hit.id] for hit in memory.recall(text, **{"rehearse": False} | options)]
            )
        )


def without(signal: str, weights: ranker.Weights) -> ranker.Weights:
    default = weights.default.copy()
    default[[NAMES.index(name) for name in FEATURES[signal]]] = 0
    return ranker.Weights(default, weights.keywords, weights.deep)


def measure_mnemesh(results: Results, store: data.Store, weights: ranker.Weights) -> None:
    with ExitStack() as stack:
        fitted = stack.enter_context(patch.object(ranker, "fitted", return_value=weights))
        asking = stack.enter_context(filled(store))
        for method, options in METHODS.items():
            results.measure(method, store, asking(**options))
        results.measure("no embedder", store, stack.enter_context(filled(store, embedder="none"))())
        for signal in FEATURES:
            fitted.return_value = without(signal, weights)
            results.measure(f"default, {signal} weights at 0", store, asking())
        fitted.return_value = weights
        results.measure("default, rehearsing each hit", store, asking(rehearse=True))


def measure_peer(results: Results, store: data.Store, peer: str, python: str) -> None:
    items, questions = store.current(), [question.text for question in store.questions]
    texts = [f"{item.speaker}: {item.text}" if item.speaker else item.text for item in items]
    with tempfile.TemporaryDirectory() as folder:
        given, answers = Path(folder, "given.json"), Path(folder, "answers.json")
        given.write_text(json.dumps({"texts": texts, "questions": questions}))
        subprocess.run([python, Path(__file__).with_name("peers.py"), peer, given, answers], check=True)
        found = dict(zip(questions, json.loads(answers.read_bytes()), strict=True))
    results.measure(peer, store, lambda text: [None if at is None else items[at].key for at in found[text]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="locomo10.json, or folders of stores")
    parser.add_argument(
        "--peers", metavar="PYTHON", help="a Python with mnemosyne-memory[embeddings] and memorine"
    )
    add_cache_option(parser)
    options = parser.parse_args()
    os.environ.update(MNEMESH_LISTEN="127.0.0.1:0", MNEMESH_DISCOVERY="off")
    stores, results = data.read(options.data), Results()
    with open_cache(options.cache) as cache:
        weights = fit_all(stores, CachedModels(cache))
    for store in stores:
        measure_mnemesh(results, store, weights[None if store.source in data.HELD_OUT else store.fold])
        for peer in PEERS if options.peers else ():
            measure_peer(results, store, peer, options.peers)
    results.report()


if __name__ == "__main__":
    main()
