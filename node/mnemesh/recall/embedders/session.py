"""Opens a model's weights in onnxruntime, by way of a copy that is prepared once, beside the hub's cache.

The copy is optimised already and has its weights in a file that can be mapped, so it loads in a third of the
time and half the memory.
"""

import os
import platform
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Any

from mnemesh.recall.arrays import digest
from mnemesh.recall.embedders.files import hub_cache

_GRAPH = "model.onnx"
_SAVED = "session.optimized_model_external_initializers"


def open_session(weights: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    stat, source = weights.stat(), f"{weights.resolve()} {onnxruntime.__version__} {platform.machine()}"
    kept = hub_cache().with_name("mnemesh") / digest(source).hex() / f"{stat.st_size}-{stat.st_mtime_ns}"
    # The copy may be absent or damaged, and the cache full or read-only. onnxruntime's errors share no base.
    with suppress(Exception):
        return _session(str(kept / _GRAPH), "ORT_DISABLE_ALL")
    with suppress(Exception):
        _prepare(weights, kept)
        return _session(str(kept / _GRAPH), "ORT_DISABLE_ALL")
    return _session(_graph_in(weights), "ORT_ENABLE_EXTENDED")


def _prepare(weights: Path, kept: Path) -> None:
    """It takes the place of any copy of these weights, or of what the file held before."""
    cache = kept.parent.parent
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache) as scratch:
        (folder := Path(scratch, "unfinished", kept.name)).mkdir(parents=True)
        _session(_graph_in(weights), "ORT_ENABLE_EXTENDED", save_in=folder)
        for path in folder.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        rmtree(kept.parent, ignore_errors=True)
        folder.parent.rename(kept.parent)


def _graph_in(weights: Path) -> str | bytes:
    if weights.suffix == ".onnx":
        return str(weights)
    from mnemesh.recall.embedders.bert import convert

    return convert(weights)


def _session(graph: str | bytes, optimisation: str, save_in: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Threads share out whole texts instead, which scales better and leaves none spinning.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, optimisation)
    if save_in:
        options.optimized_model_filepath = str(save_in / _GRAPH)
        options.add_session_config_entry(f"{_SAVED}_file_name", "weights")
        options.add_session_config_entry(f"{_SAVED}_min_size_in_bytes", "10000")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
