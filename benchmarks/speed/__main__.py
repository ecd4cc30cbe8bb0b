"""Run the benchmark: python -m benchmarks.speed locomo10.json"""

import argparse
import compileall
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed import one_device, peers, two_devices
from benchmarks.speed.corpus import make_corpus
from benchmarks.speed.harness import ADDS, ENVIRONMENT, Trial
from benchmarks.speed.turns import in_turns

# mnemosyne-memory takes hours to load 100,000 memories.
_MNEMOSYNE_MOST = 10_000
# Who is measured, and how. Those of one group take turns. Some reuse the stores that earlier groups leave.
GROUPS = [
    [("mnemesh", one_device.load)],
    [("mnemesh", one_device.bulk)],
    [
        ("mnemesh", one_device.sdk),
        ("LanceDB", peers.lancedb),
        ("mnemesh", one_device.sdk_without_ann),
        ("mnemosyne with embeddings", peers.mnemosyne_with_embeddings),
        ("mnemesh", one_device.rest),
        ("mnemosyne", peers.mnemosyne),
        ("mnemesh", one_device.mcp),
        ("Chroma", peers.chroma),
    ],
    [("disk", one_device.fsync)],
    [("mnemesh", one_device.command_line)],
    [("Chroma", peers.chroma_cold_start)],
    [("mnemesh", one_device.resident)],
    [("mnemesh", two_devices.wire_bytes)],
    [("mnemosyne", peers.mnemosyne_pull)],
    [("pycrdt", peers.pycrdt)],
    [("mnemesh", two_devices.join)],
    [("mnemesh", two_devices.propagation)],
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="LoCoMo's conversations, from which the texts are made")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, help="keep the stores and results.json in this folder")
    parser.add_argument("--only", nargs="+", help="repeat these measurements, on the stores in --work")
    parser.add_argument("--plot", type=Path, help="draw the results to this file")
    arguments = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    # pip compiles what it installs, but not a checkout, which would then be compiled at each start.
    for package in ("mnemesh", "mnemesh_crdt", "mnemesh_storage", "mnemesh_transport"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        results = run(arguments, arguments.work or Path(scratch))
    from benchmarks.speed import report

    print(report.tables(results))
    if arguments.plot:
        report.plot(results, arguments.plot)


def run(arguments, work):
    saved = work / "results.json"
    results = json.loads(saved.read_text()) if arguments.only else {}

    def measure(group, size):
        found = in_turns([(how, [Trial(work, size)]) for _, how in group])
        for (who, _), figures in zip(group, found, strict=True):
            listed = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
            print(f"{size:>9,} {who}: {listed}", flush=True)
            results.setdefault(str(size), {}).setdefault(who, {}).update(figures)
        saved.write_text(json.dumps(results, indent=1))

    def is_wanted(who, how, size):
        chosen = not arguments.only or how.__name__ in arguments.only
        return chosen and (size <= _MNEMOSYNE_MOST or not who.startswith("mnemosyne"))

    if not arguments.only:
        largest = max(arguments.sizes)
        texts, queries = make_corpus(arguments.locomo, largest + 2 * ADDS, arguments.seed)
        work.mkdir(parents=True, exist_ok=True)
        corpus = {"texts": texts[:largest], "later": texts[largest:], "queries": queries}
        (work / "corpus.json").write_text(json.dumps(corpus))
        measure([("onnxruntime", peers.bare_embedding)], largest)
    for size in arguments.sizes:
        for group in GROUPS:
            measure([entry for entry in group if is_wanted(*entry, size)], size)
    return results


if __name__ == "__main__":
    main()
