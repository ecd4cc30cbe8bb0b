"""mnemesh on one device, through the SDK, the command line, REST and MCP."""

import http.client
import json
import os
import statistics
import sys
import time
from urllib.parse import urlsplit

import psutil

from benchmarks.speed.harness import (
    ADDS,
    WARM_UP,
    McpClient,
    latency,
    mnemesh,
    nearest_by_meaning,
    output,
    process_seconds,
    recalls,
    seconds,
    serving,
    share_of_exact,
    spread,
    wait_until_idle,
)
from mnemesh import Memory

_IDLE_SECONDS = 20


def load(trial):
    """Makes the two homes that the other measurements copy: `keywords` and `settled`."""
    with Memory(trial.folder("keywords", fresh=True), embedder="none") as memory:
        memory.add_many(trial.texts)
        memory.settle()
    with Memory(trial.folder("settled", copy_of="keywords"), background=False) as memory:
        embedding = memory._context.engine.embedding
        assert embedding.load()
        assert embedding.backlog() == trial.size
        embed = seconds(embedding.drain)
        memory.settle()
    return {"embed ms a text": embed / trial.size * 1000}


def bulk(trial):
    items, last = [{"text": text} for text in trial.texts], trial.texts[-1]

    def until_found(memory):
        memory.add_many(items)
        assert last in [hit.text for hit in memory.recall(last)]

    def once():
        with Memory(trial.folder("scratch", fresh=True), embedder="none") as memory:
            return seconds(until_found, memory)

    # The first pass also pays for imports, which no peer is charged for.
    return {"bulk s": statistics.median([once() for _ in range(4)][1:])}


def sdk(trial):
    home = trial.folder("sdk", copy_of="settled")
    with Memory(home, background=False) as brief:
        exact = nearest_by_meaning(brief, trial.queries)
    with Memory(home) as memory:
        memory.settle()
        figures = recalls("recall", memory.recall, trial)
        with memory._context.engine.read() as reading:
            approximate = bool(reading.index.vectors.guides)
        if approximate:
            figures |= share_of_exact(exact, nearest_by_meaning(memory, trial.queries))
        figures |= latency("add", memory.add, trial.later_texts[:ADDS])
        memory.settle()
        after_writes = []
        for text, query in zip(trial.later_texts[ADDS : 2 * ADDS], trial.queries, strict=False):
            memory.add(text)
            after_writes.append(seconds(memory.recall, query))
    return figures | spread("recall after a write", after_writes[WARM_UP:])


def sdk_without_ann(trial):
    sys.modules["hnswlib"] = None
    with Memory(trial.folder("exact", copy_of="settled")) as memory:
        memory.settle()
        return recalls("recall without ann", memory.recall, trial)


def fsync(trial):
    """The disk's own cost for one small durable write, which every add pays once."""
    with (trial.folder("scratch", fresh=True) / "probe").open("wb", buffering=0) as file:
        return latency("fsync", lambda _: (file.write(bytes(4096)), os.fsync(file.fileno())), [*range(ADDS)])


def command_line(trial):
    home = trial.folder("scratch", copy_of="settled")
    return {
        "cold start s": process_seconds(mnemesh(home, "recall", trial.queries[0])),
        "help ms": process_seconds([*mnemesh(home)[:1], "--help"], runs=11) * 1000,
    }


def rest(trial):
    """With the standard library's client, on one connection. Also the node's memory and idle cost."""
    home = trial.folder("rest", copy_of="settled")
    headers = {"Authorization": f"Bearer {output(mnemesh(home, 'token', 'create'))}"}
    with serving(home) as node:
        connection = http.client.HTTPConnection(urlsplit(node.url).netloc)

        def post(path, **body):
            connection.request("POST", path, json.dumps(body), headers | {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return json.loads(response.read())

        post("/settle")
        figures = recalls("REST recall", lambda query: post("/recall", query=query), trial)
        figures |= latency("REST add", lambda text: post("/memory", text=text), trial.later_texts[:ADDS])
        post("/settle")
        process = psutil.Process(node.pid)
        time.sleep(_IDLE_SECONDS / 2)
        figures["idle % of a core"] = (
            process.cpu_percent(),
            time.sleep(_IDLE_SECONDS),
            process.cpu_percent(),
        )[2]
        return figures | {"serve resident MB": process.memory_info().rss / 1e6}


def mcp(trial):
    with McpClient(trial.folder("mcp", copy_of="settled")) as server:
        server.call("recall", query=trial.queries[0])
        wait_until_idle(server.pid)
        figures = recalls("MCP recall", lambda query: server.call("recall", query=query, k=10), trial)
        figures |= latency(
            "MCP add", lambda text: server.call("remember", text=text), trial.later_texts[:ADDS]
        )
        time.sleep(_IDLE_SECONDS / 2)
        return figures | {"mcp resident MB": psutil.Process(server.pid).memory_info().rss / 1e6}


def resident(trial):
    """A process of its own, since this one holds the corpus."""
    program = (
        "import sys, psutil; from mnemesh import Memory\n"
        "with Memory(sys.argv[1]) as memory:\n"
        "    memory.settle(); [memory.recall(query) for query in sys.argv[2:]]\n"
        "    print(psutil.Process().memory_info().rss / 1e6)"
    )
    home = trial.folder("scratch", copy_of="settled")
    return {"SDK resident MB": float(output([sys.executable, "-c", program, home, *trial.queries]))}
