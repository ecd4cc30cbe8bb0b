"""Finds a model's files: in a folder, in the Hugging Face cache, or by one announced download."""

import os
import re
from pathlib import Path

from mnemesh.recall.embedders import Announce
from mnemesh_storage.errors import Unavailable

# In order of preference.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
_NEEDED = ("config.json", "tokenizer.json")
_OPTIONAL = ("1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PATIENCE_SECONDS = 5


def hub_cache() -> Path:
    """Where huggingface_hub keeps its files. Importing it to ask would slow every start."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or f"{caches}/huggingface"
    return Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE") or f"{home}/hub")).expanduser()


def weights_in(folder: Path) -> Path | None:
    """The folder's weights, if it holds a whole model."""
    if not all((folder / name).is_file() for name in _NEEDED):
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def find(spec: str) -> Path | None:
    """The folder that holds the model, if it is on this device."""
    folder = Path(spec).expanduser()
    if _HUB_NAME.fullmatch(spec) and not weights_in(folder):
        cached = hub_cache() / f"models--{spec.replace('/', '--')}"
        if not (cached / "refs/main").is_file():
            return None
        folder = cached / "snapshots" / (cached / "refs/main").read_text(encoding="utf-8").strip()
    return folder if weights_in(folder) else None


def obtain(spec: str, announce: Announce | None) -> Path:
    if folder := find(spec):
        return folder
    if Path(spec).expanduser().is_dir():
        raise Unavailable(
            f"the folder {spec} needs config.json, tokenizer.json and ONNX or safetensors weights"
        )
    if not _HUB_NAME.fullmatch(spec):
        raise Unavailable(f"the embedder {spec!r} is not a folder, a hub model (OWNER/NAME), a URL or 'none'")
    return _download(spec, announce)


def _download(name: str, announce: Announce | None) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub
    from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]  # Its HTTP client's base.

    try:
        # Unlike a download, this is not retried, so being offline is known at once.
        listing = hub.model_info(name, timeout=_PATIENCE_SECONDS)
        offered = {file.rfilename for file in listing.siblings or ()}
        weights = next((file for file in _WEIGHTS if file in offered), None)
        if weights is None or not offered.issuperset(_NEEDED):
            raise Unavailable(f"the model {name} has no tokenizer.json, or no ONNX or safetensors weights")
        if announce:
            announce(f"Downloading the model {name} from Hugging Face, once.")
        # The weights come last: with them, a folder counts as whole.
        for file in (*offered.intersection(_OPTIONAL), *_NEEDED, weights):
            path = Path(hub.hf_hub_download(name, file))
    except (HTTPError, OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(f"the model {name} could not be downloaded: {cause}") from error
    return path.parents[weights.count("/")]
