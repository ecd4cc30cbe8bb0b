"""What every measurement shares: its inputs, its folder, timing, and processes of its own."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.turns import take_turn
from mnemesh_storage.rows import chunks

ADDS = 200
QUERIES = 300
WARM_UP = 20
_BLOCK, _BLOCK_WARM_UP = 40, 6
# Loopback only, and no telemetry from anyone.
ENVIRONMENT = {
    "MNEMESH_LISTEN": "127.0.0.1:0",
    "MNEMESH_HTTP": "127.0.0.1:0",
    "MNEMESH_DISCOVERY": "off",
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LANCEDB_LOG": "error",
    "LANCE_LOG": "error",
}


@dataclass
class Trial:
    """The inputs at one size. `folder` keeps the stores that later measurements open again."""

    work: Path
    size: int

    @cached_property
    def _corpus(self):
        return json.loads((self.work / "corpus.json").read_text("utf-8"))

    @property
    def texts(self):
        return self._corpus["texts"][: self.size]

    @property
    def later_texts(self):
        """Texts that the bulk load leaves out, for single writes."""
        return self._corpus["later"]

    @property
    def queries(self):
        return self._corpus["queries"][: QUERIES + WARM_UP]

    @property
    def vectors(self):
        return np.load(self.work / "vectors.npy", mmap_mode="r")[: self.size]

    def folder(self, name, *, fresh=False, copy_of=None):
        path = self.work / str(self.size) / name
        if fresh or copy_of:
            shutil.rmtree(path, ignore_errors=True)
        if copy_of:
            shutil.copytree(self.folder(copy_of), path)
        path.mkdir(parents=True, exist_ok=True)
        return path


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def spread(name, samples):
    """The median and the 95th percentile of samples in seconds, as milliseconds."""
    cuts = statistics.quantiles(samples, n=20)
    return {f"{name} p50": cuts[9] * 1000, f"{name} p95": cuts[18] * 1000}


def latency(name, call, inputs, passes=1):
    """Taken in blocks, each in its turn. A block's first calls find the caches cold, and do not count."""
    samples = []
    for block in chunks(inputs * passes, _BLOCK):
        take_turn()
        samples += [seconds(call, given) for given in block][_BLOCK_WARM_UP:]
    return spread(name, samples)


def recalls(name, call, trial):
    return latency(name, call, trial.queries, passes=2)


def nearest_by_meaning(memory, queries):
    return [{hit.id for hit in memory.recall(query, signal="vector", rehearse=False)} for query in queries]


def share_of_exact(exact, found):
    """Approximate search's recall@10."""
    shared = sum(len(one & other) for one, other in zip(exact, found, strict=True))
    return {"ann recall@10": shared / sum(map(len, exact))}


def process_seconds(command, runs=5, **options):
    """The median time of a whole process."""
    run = {"check": True, "stdout": subprocess.DEVNULL} | options
    return statistics.median(seconds(subprocess.run, command, **run) for _ in range(runs))


def mnemesh(home, *arguments):
    return [str(Path(sys.executable).with_name("mnemesh")), *map(str, arguments), "--home", str(home)]


def output(command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout.strip()


@contextmanager
def serving(home, **environment):
    """A `mnemesh serve` process, with its `url`, once it answers."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": os.environ | environment}
    with subprocess.Popen(mnemesh(home, "serve", "--json"), **options) as process:
        try:
            process.url = json.loads(process.stdout.readline())["url"]
            yield process
        finally:
            process.terminate()


class McpClient(subprocess.Popen):
    """`mnemesh mcp` over plain JSON lines, so that a client library's own cost is left out."""

    def __init__(self, home, *options):
        super().__init__(mnemesh(home, "mcp", *options), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids, client = itertools.count(1), {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send("notifications/initialized")

    def call(self, tool, /, **arguments):
        result = self._ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result

    def _ask(self, method, /, **params):
        self._send(method, id=next(self._ids), params=params)
        return json.loads(self.stdout.readline())["result"]

    def _send(self, method, **fields):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
        self.stdin.flush()

    def __exit__(self, *error):
        self.stdin.close()
        self.stdout.read()
        return super().__exit__(*error)


def wait_until(condition, patience=600, pause=0.01):
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("gave up waiting")
        time.sleep(pause)


def wait_until_idle(pid):
    """Let a process that has just started finish loading."""
    wait_until(lambda: psutil.Process(pid).cpu_percent(0.5) < 5)
