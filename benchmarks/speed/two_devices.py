"""mnemesh between devices on loopback: joining, a write's journey, and recall during a sync."""

import itertools
import json
import multiprocessing
import os
import threading
import time
from dataclasses import replace

from benchmarks.speed.corpus import rare_name
from benchmarks.speed.harness import (
    ADDS,
    WARM_UP,
    mnemesh,
    output,
    seconds,
    serving,
    spread,
    wait_until,
    wait_until_idle,
)
from mnemesh import Memory
from mnemesh_transport.invite import Invite
from tests.devices import wiretap

_KEYWORDS_ONLY = {"MNEMESH_EMBEDDER": "none"}
_SYNCED_IN_BULK = 10_000


def _join(trial, source, environment):
    """Seconds from starting `mnemesh join` until it ends, with everything stored and indexed."""
    home, joiner = trial.folder("inviter", copy_of=source), trial.folder("joiner", fresh=True)
    options = {"env": os.environ | environment}
    with serving(home, **environment) as inviter:
        code = output(mnemesh(home, "invite"), **options)
        wait_until_idle(inviter.pid)
        took = seconds(output, mnemesh(joiner, "join", code), **options)
    status = json.loads(output(mnemesh(joiner, "status", "--json"), **options))
    assert (status["memories"], status["unembedded"]) == (trial.size, 0)
    return took


def join(trial):
    return {
        "join s": _join(trial, "keywords", _KEYWORDS_ONLY),
        "join by meaning s": _join(trial, "settled", {}),
    }


def wire_bytes(trial):
    with (
        Memory(trial.folder("inviter", copy_of="keywords"), embedder="none") as inviter,
        Memory(trial.folder("joiner", fresh=True), embedder="none") as joiner,
    ):
        invite = Invite.parse(inviter.invite().code)
        with wiretap(invite.addresses[0]) as (address, captured):
            joiner.join(replace(invite, addresses=[address]).code())
    text_bytes = sum(len(text.encode()) for text in trial.texts)
    return {"wire bytes a text": len(captured) / trial.size, "text bytes": text_bytes / trial.size}


def _writer(home, network, orders):
    """Adds what it is sent, and answers with the time at which it began."""
    with Memory(home, network=network) as memory:
        memory.settle()
        orders.send("ready")
        while (order := orders.recv()) is not None:
            began = time.time()
            memory.add(order)
            orders.send(began)


def _with_writer(home, network, measure):
    context = multiprocessing.get_context("spawn")
    orders, theirs = context.Pipe()
    process = context.Process(target=_writer, args=(home, network, theirs))
    process.start()
    try:
        orders.recv()
        return measure(orders)
    finally:
        process.kill()


def _journeys(name, reader, texts):
    """From the start of `add` on one node until a recall on the other returns that memory."""
    committed = threading.Event()
    reader._context.engine.store.on_commit.append(committed.set)

    def measure(orders):
        wait_until(lambda: reader.status().peers[0].in_sync, pause=0.2)
        samples = []
        for text in texts:
            time.sleep(0.11)
            committed.clear()
            orders.send(text)
            hits = []
            while text not in [hit.text for hit in hits]:
                assert committed.wait(10), f"never recalled: {text}"
                committed.clear()
                hits = reader.recall(text.rpartition(" ")[2], rehearse=False)
            samples.append(time.time() - orders.recv())
        return spread(name, samples[WARM_UP:])

    return measure


def _recall_during_sync(trial, reader, home):
    """From the first arrival until the last vector's, from a node that wrote and embedded while apart."""
    texts = [f"{text} ({n})" for n, text in enumerate((trial.texts * 10)[:_SYNCED_IN_BULK])]
    with Memory(home, background=False) as apart:
        apart.add_many(texts)
    engine, queries, samples = reader._context.engine, itertools.cycle(trial.queries), []

    def rows():
        with engine.store.read() as view:
            return view.meta.rows

    before = rows()
    with serving(home):
        wait_until(lambda: rows() > before, pause=0.002)
        while rows() < before + len(texts) or engine.embedding.backlog():
            samples.append(seconds(reader.recall, next(queries), rehearse=False))
    return spread("recall during a sync", samples) | {"recall during a sync, samples": len(samples)}


def propagation(trial):
    """Uses the pair that `join` left."""
    home = trial.folder("inviter")
    texts = [f"{text} {rare_name(n).lower()}qz" for n, text in enumerate(trial.later_texts[:ADDS])]
    with Memory(trial.folder("joiner"), network=True) as reader:
        reader.settle()
        with serving(home) as node:
            wait_until_idle(node.pid)
            figures = _with_writer(home, False, _journeys("separate process to recall", reader, texts[::2]))
        figures |= _with_writer(home, True, _journeys("write to recall", reader, texts[1::2]))
        return figures | _recall_during_sync(trial, reader, home)
