"""The peers, each through its public API. Those that take vectors are given them free, except for queries."""

import io
import logging
import multiprocessing
import os
import sys

import numpy as np

from benchmarks.speed.bare import MODEL, BareModel, model_files, ways_to_embed
from benchmarks.speed.harness import ADDS, latency, process_seconds, recalls, seconds

_DIMENSIONS = 384
_CHROMA_COLD_START = """
import sys, chromadb
from benchmarks.speed.bare import BareModel
folder, query, *files = sys.argv[1:]
client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
notes = client.get_collection("notes")
assert notes.query(query_embeddings=[BareModel(files).one(query)], n_results=10)["documents"][0]
"""


def bare_embedding(trial):
    """Embed the corpus for the peers, in whichever way is fastest here."""
    ways, sample = ways_to_embed(), trial.texts[:1000]
    fastest = min(ways.values(), key=lambda embed: seconds(embed, sample))
    vectors = []
    took = seconds(lambda: vectors.append(fastest(trial.texts)))
    np.save(trial.work / "vectors.npy", vectors[0])
    return {"embed ms a text": took / trial.size * 1000}


def _later(trial, model):
    return [(trial.size + n, text, model.one(text)) for n, text in enumerate(trial.later_texts[:ADDS])]


def lancedb(trial):
    import lancedb
    import pyarrow as pa
    from lancedb.index import FTS, HnswSq

    def rows(texts, vectors):
        return pa.table(
            {"text": texts, "vector": pa.FixedSizeListArray.from_arrays(np.ravel(vectors), _DIMENSIONS)}
        )

    def hybrid(query):
        found = table.search(query_type="hybrid").vector(model.one(query)).text(query)
        return found.select(["text"]).limit(10).to_list()

    model = BareModel()
    table = lancedb.connect(trial.folder("lancedb", fresh=True)).create_table(
        "notes", rows(trial.texts, trial.vectors)
    )
    table.create_index("text", config=FTS())
    table.create_index("vector", config=HnswSq())
    return recalls("recall", hybrid, trial) | latency(
        "add", lambda item: table.add(rows([item[1]], item[2])), _later(trial, model)
    )


def chroma(trial):
    import chromadb

    folder, model, texts = trial.folder("chroma", fresh=True), BareModel(), trial.texts
    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    notes = client.create_collection(
        "notes", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
    )
    for start in range(0, trial.size, 5000):
        some = slice(start, start + 5000)
        ids = [str(n) for n in range(trial.size)[some]]
        notes.add(ids, np.array(trial.vectors[some]), documents=texts[some])
    return recalls(
        "recall", lambda query: notes.query(query_embeddings=[model.one(query)], n_results=10), trial
    ) | latency(
        "add", lambda item: notes.add([str(item[0])], [item[2]], documents=[item[1]]), _later(trial, model)
    )


def chroma_cold_start(trial):
    command = [
        sys.executable,
        "-c",
        _CHROMA_COLD_START,
        trial.folder("chroma"),
        trial.queries[0],
        *model_files(),
    ]
    return {"cold start s": process_seconds(command)}


def _mnemosyne_store(folder, *, embeddings=False):
    # Unless told, it deletes all but its newest 10,000 memories.
    os.environ.update(MNEMOSYNE_DATA_DIR=str(folder), MNEMOSYNE_WM_MAX_ITEMS="1000000")
    if embeddings:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        os.environ.update(MNEMOSYNE_EMBEDDING_MODEL=MODEL, MNEMOSYNE_EMBEDDING_THREADS="1")
        source, graph = ModelSource(hf=MODEL), "onnx/model_quantized.onnx"
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, source, _DIMENSIONS, model_file=graph)
    else:
        os.environ["MNEMOSYNE_NO_EMBEDDINGS"] = "1"
    from mnemosyne import Mnemosyne

    return Mnemosyne(db_path=folder / "mnemosyne.db")


def _mnemosyne(trial, name, embeddings):
    store = _mnemosyne_store(trial.folder(name, fresh=True), embeddings=embeddings)
    return {
        "bulk s": seconds(store.beam.remember_batch, [{"content": text} for text in trial.texts]),
        **recalls("recall", lambda query: store.recall(query, top_k=10), trial),
        **latency("add", store.remember, trial.later_texts[:ADDS]),
    }


def mnemosyne(trial):
    return _mnemosyne(trial, "mnemosyne", embeddings=False)


def mnemosyne_with_embeddings(trial):
    return _mnemosyne(trial, "mnemosyne-embeddings", embeddings=True)


def _be_quiet():
    """mnemosyne's sync prints its progress."""
    logging.disable()
    sys.stdout = sys.stderr = io.StringIO()


def _mnemosyne_relay(folder, ports):
    _be_quiet()
    store = _mnemosyne_store(folder)
    from mnemosyne.core.sync_server import run_sync_server

    server = run_sync_server(port=0, beam_instance=store, require_encrypted_payloads=False, daemon=True)
    ports.send(server.server_address[1])
    ports.recv()


def mnemosyne_pull(trial):
    """From its own relay on loopback, unencrypted, into an empty store. Process start is not counted."""
    source = _mnemosyne_store(trial.folder("mnemosyne-source", fresh=True))
    from mnemosyne.core.sync import SyncEngine

    _be_quiet()
    source.beam.remember_batch([{"content": text} for text in trial.texts])
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    relay = context.Process(
        target=_mnemosyne_relay, args=(trial.folder("mnemosyne-relay", fresh=True), there)
    )
    relay.start()
    try:
        url = f"http://127.0.0.1:{here.recv()}"
        SyncEngine(source, allow_unscoped_sync=True).sync_with(url, "push")
        target = _mnemosyne_store(trial.folder("mnemosyne-target", fresh=True))
        took = seconds(SyncEngine(target, allow_unscoped_sync=True).sync_with, url, "pull")
    finally:
        relay.kill()
    assert target.beam.conn.execute("SELECT count(*) FROM working_memory").fetchone()[0] == trial.size
    return {"join s": took}


def pycrdt(trial):
    """Applying one update that holds every record, then reading them: in memory, and unencrypted."""
    from pycrdt import Doc, Map

    source = Doc()
    source["notes"] = notes = Map()
    with source.transaction():
        for n, text in enumerate(trial.texts):
            fields = {
                "agent": "default",
                "tier": "episodic",
                "importance": 0.5,
                "time": 1.8e9 + n,
                "kind": "memory",
            }
            notes[f"{n:032x}"] = Map({"text": text, **fields})
    update, target, read = source.get_update(), Doc(), []
    took = seconds(target.apply_update, update) + seconds(
        lambda: read.append(target.get("notes", type=Map).to_py())
    )
    assert len(read[0]) == trial.size
    return {"join s": took}
