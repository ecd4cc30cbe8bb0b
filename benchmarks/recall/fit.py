"""Fits the ranker's weights: python -m benchmarks.recall.fit locomo10.json [FOLDER...] --write

The model is linear, with a softmax over each question's candidates. A shape's weights are those that all
shapes share plus a correction that is held small, so a shape with little data falls back on the others.
"""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np

from benchmarks.recall import data
from benchmarks.recall.bench_index import BenchIndex, CachedModels, add_cache_option, open_cache
from mnemesh.recall.deep import DEPTH, VIEWS, reread
from mnemesh.recall.features import NAMES, Shape, describe
from mnemesh.recall.ranker import WEIGHTS_FILE, Weights
from mnemesh.recall.tokens import Role, role_of, term_key

# Where the data say little or nothing, a weight stays near these.
PRIORS = {"tag_named": 2.0, "entity_named": 0.5, "entity_shared_with_best": 1.0, "latest_wanted": 0.7}
# These stay where they are set: benchmarks favour the first telling of a thing, and users the latest.
FIXED = ("tag_named", "latest_wanted")
SHARED_PENALTY, SHAPE_PENALTY = 0.5, 6.0
NEWTON_STEPS = 8
LOOKUPS, FRAMES = 40, ("{}", "{}", "anything on {}?", "What was that about {}?")


@dataclass(frozen=True)
class Example:
    source: str
    fold: int
    shapes: np.ndarray
    features: np.ndarray
    right: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return (weights[:, self.shapes] * self.features).sum(axis=0)

    def reciprocal_rank(self, weights: np.ndarray) -> float:
        top = self.right[np.argsort(-self.scores(weights))[:10]]
        return 1 / (int(top.argmax()) + 1) if top.any() else 0.0


def mixed(stores: list[data.Store]) -> list[data.Store]:
    """Each fold's stores as one, since a real store holds every shape and their scores must compare."""
    merged = {store.fold: data.Store("mixed", store.fold) for store in stores}
    answers = defaultdict(set)
    for n, store in enumerate(stores):
        merged[store.fold].items += [
            replace(
                item, key=f"{n}/{item.key}", session=item.session and f"{n}/{item.session}", corrects=None
            )
            for item in store.current()
        ]
        for question in store.questions:
            answers[store.fold, question.text] |= {f"{n}/{key}" for key in question.evidence}
    for (fold, text), keys in list(answers.items())[::3]:
        merged[fold].questions.append(data.Question(text, frozenset(keys)))
    return list(merged.values())


def looked_up(store: data.Store, *, as_notes: bool) -> data.Store:
    """The store, asked for its items by a few of their own words: people do, and the data sets seldom do."""
    chance, items = Random(store.fold), store.items
    said = [
        [word for word in re.findall(r"\w{3,}", item.text) if role_of(word.lower()) < Role.FUNCTION]
        for item in items
    ]
    holders = defaultdict(set)
    for item, some in zip(items, said, strict=True):
        for word in some:
            holders[term_key(word.lower())].add(item.key)
    questions: list[data.Question] = []
    while len(questions) < LOOKUPS:
        some = chance.choice(said)
        start = chance.randrange(len(some) or 1)
        asked = some[start : start + chance.randint(1, 3)]
        if asked and len(keys := set.intersection(*(holders[term_key(word.lower())] for word in asked))) == 1:
            questions.append(data.Question(chance.choice(FRAMES).format(" ".join(asked)), frozenset(keys)))
    if as_notes:
        items = [replace(item, speaker=None, session=None) for item in items]
    return data.Store("looked_up", store.fold, items, questions)


def fitting_stores(stores: list[data.Store]) -> list[data.Store]:
    stores = [store for store in stores if store.source not in data.HELD_OUT]
    whole = mixed([store for store in stores if store.source != data.BARE_FACTS])
    return stores + whole + [looked_up(store, as_notes=notes) for store in whole for notes in (False, True)]


def collect(stores: list[data.Store], models: CachedModels, table: str, first=None) -> list[Example]:
    """Each answerable question's candidates. For `deep`, the best of them by the weights `first[fold]`."""
    examples = []
    for store in stores:
        built = BenchIndex(store.current(), models)
        for question in (question for question in store.questions if question.evidence):
            evidence = built.evidence(question.text, None if table == "keywords" else models)
            slots = evidence.candidates(10)
            if not len(slots):
                continue
            found = describe(evidence, slots)
            right = np.array([built.items[slot - 1].key in question.evidence for slot in slots])
            one = Example(store.source, store.fold, found.shapes, found.features, right)
            if table == "deep":
                best = np.argsort(-one.scores(first[store.fold]))[:DEPTH]
                read = reread(evidence, models, slots[best], one.shapes[best])
                features = np.vstack([one.features[:, best], read])
                one = replace(one, shapes=one.shapes[best], features=features, right=right[best])
            examples.append(one)
    return examples


def fit(examples: list[Example]) -> np.ndarray:
    """Weights, by feature and shape, under which a right answer is likeliest to come first."""
    examples = [one for one in examples if one.right.any()]
    features = np.hstack([one.features for one in examples]).T.astype(np.float32)
    shapes, right = np.hstack([one.shapes for one in examples]), np.hstack([one.right for one in examples])
    sizes = np.array([len(one.right) for one in examples])
    starts, width = sizes.cumsum() - sizes, features.shape[1]
    design = np.hstack([features * (shapes == shape)[:, None] for shape in Shape])
    # The penalties on the shared part and on the corrections, as one Gaussian prior on their sums.
    spread = np.ones((len(Shape), len(Shape))) / SHARED_PENALTY + np.eye(len(Shape)) / SHAPE_PENALTY
    names = (*NAMES, *VIEWS)[:width]
    penalty = np.kron(np.linalg.inv(spread), np.diag([1e6 if name in FIXED else 1 for name in names]))
    prior = np.tile([PRIORS.get(name, 0.0) for name in names], len(Shape))
    weights = prior.copy()
    for step in range(NEWTON_STEPS):
        scores = (design @ weights.astype(np.float32)).astype(float)
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        chance, wanted = (some / np.add.reduceat(some, starts).repeat(sizes) for some in (odds, odds * right))
        weighted = design * chance[:, None].astype(np.float32)
        centres = np.add.reduceat(weighted, starts)
        curvature = weighted.T @ design - centres.T @ centres + penalty
        slope = (chance - wanted).astype(np.float32) @ design + penalty @ (weights - prior)
        weights -= np.linalg.solve(curvature, slope) * min(1, 0.25 * 2**step)
    return weights.reshape(len(Shape), width).T.astype(np.float32)


def fit_all(stores: list[data.Store], models: CachedModels) -> dict[int | None, Weights]:
    """For each fold, weights that have not seen it; under None, those fitted to everything."""
    stores = fitting_stores(stores)
    folds = [None, *sorted({store.fold for store in stores})]
    tables: dict[str, dict] = {}
    for table in ("default", "keywords", "deep"):
        examples = collect(stores, models, table, tables.get("default"))
        tables[table] = {fold: fit([one for one in examples if one.fold != fold]) for fold in folds}
        ranks = defaultdict(list)
        for one in examples:
            ranks[one.source].append(one.reciprocal_rank(tables[table][one.fold]))
        print(f"{table:9}", *(f"{source} {mean(found):.3f} " for source, found in ranks.items()), flush=True)
    return {fold: Weights(**{table: tables[table][fold] for table in tables}) for fold in folds}


def as_json(weights: Weights) -> str:
    tables = []
    for table, rows in vars(weights).items():
        named = zip((*NAMES, *VIEWS), rows.astype(float).round(2).tolist(), strict=False)
        tables.append(
            f'  "{table}": {{\n' + ",\n".join(f'    "{name}": {row}' for name, row in named) + "\n  }"
        )
    shapes = f'  "shapes": {json.dumps([shape.name.lower() for shape in Shape])}'
    return "{\n" + ",\n".join([shapes, *tables]) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="locomo10.json, or folders of stores")
    parser.add_argument("--write", action="store_true", help="replace the weights that the package ships")
    add_cache_option(parser)
    options = parser.parse_args()
    with open_cache(options.cache) as cache:
        weights = fit_all(data.read(options.data), CachedModels(cache))
    if options.write:
        WEIGHTS_FILE.write_text(as_json(weights[None]), encoding="utf-8")


if __name__ == "__main__":
    main()
