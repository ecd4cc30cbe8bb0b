"""Models that run in this process, on onnxruntime: the embedder and the cross-encoder."""

import json
import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mnemesh.core.record import Record
from mnemesh.recall.arrays import Array
from mnemesh.recall.embedders import Announce, files
from mnemesh.recall.embedders.calibration import Calibrated
from mnemesh.recall.embedders.passages import windows
from mnemesh.recall.embedders.session import open_session
from mnemesh.recall.vectors import pack
from mnemesh_storage.errors import Unavailable

_Item = TypeVar("_Item")
_PASSAGE_TOKENS = 128
_OVERLAP_TOKENS = 16
_QUERY_TOKENS = 128
# Pieces this short, on average, are shreds.
_SHRED_CHARS, _FOREIGN_SHRED_CHARS = 2.2, 1.5
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7af]")
_MOST_THREADS = 8


class _LocalModel:
    def __init__(self, name: str, announce: Announce | None) -> None:
        self.name = name
        self._announce = announce
        self._loading = threading.Lock()
        self._session: Any = None

    def ready(self) -> bool:
        return self._session is not None or files.find(self.name) is not None

    def load(self) -> None:
        if self._session is not None:
            return
        with self._loading:
            if self._session is None:
                folder = files.obtain(self.name, self._announce)
                try:
                    self._open(folder)
                except Unavailable:
                    raise
                except Exception as error:  # onnxruntime's and the tokenizer's errors share no other base.
                    cause = str(error).strip().partition("\n")[0]
                    raise Unavailable(f"the model in {folder} cannot be loaded: {cause}") from error

    def _open(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._configure(folder)
        session = open_session(files.weights_in(folder) or folder)
        self._inputs = [given.name for given in session.get_inputs()]
        self._outputs = [session.get_outputs()[0].name]
        self._session = session

    def _configure(self, folder: Path) -> None:
        """Read what else the folder says about the model."""

    def _run(self, ids: list[int], types: list[int] | None = None) -> Array:
        """One text at a time: a quantised model's output would otherwise depend on the rest of the batch."""
        given = np.array([[ids], [[1] * len(ids)], [types or [0] * len(ids)]], np.int64)
        inputs = dict(zip(("input_ids", "attention_mask", "token_type_ids"), given, strict=True))
        return self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})[0][0]  # type: ignore[no-any-return]


def _on_all_cores(work: Callable[[_Item], Array], items: Sequence[_Item]) -> list[Array]:
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(items) // 2)
    if threads > 1:
        # Python starts no threads once it is exiting, which is when an unclosed Memory finishes its work.
        with suppress(RuntimeError):
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(threads, "mnemesh-model") as pool:
                return list(pool.map(work, items))
    return [work(item) for item in items]


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


class LocalEmbedder(_LocalModel, Calibrated):
    def _configure(self, folder: Path) -> None:
        self._first_token_only = bool(
            _settings(folder / "1_Pooling/config.json").get("pooling_mode_cls_token")
        )
        prompts = _settings(folder / "config_sentence_transformers.json").get("prompts") or {}
        if (
            not prompts and "e5-" in Path(self.name).name.lower()
        ):  # Its card asks for these; its files do not.
            prompts = {"query": "query: ", "passage": "passage: "}
        self._query_prompt = self._ids(prompts.get("query", ""))
        self._passage_prompt = self._ids(prompts.get("passage") or prompts.get("document", ""))
        self._reads_chinese = not any(
            "unk" in piece.lower() for piece in self._tokenizer.encode("讨论部署").tokens
        )
        framed = self._tokenizer.encode("a")
        opening = framed.special_tokens_mask.index(0)
        self._opening, self._closing = framed.ids[:opening], framed.ids[opening + len(self._ids("a")) :]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _vector(self, ids: list[int]) -> Array:
        states = self._run(self._opening + ids + self._closing)
        if states.ndim == 1:
            return states
        return states[0] if self._first_token_only else states.sum(axis=0)  # type: ignore[no-any-return]

    def embed(self, records: Sequence[Record]) -> list[bytes]:
        self.load()
        texts = [windows(self._ids(record.text), _PASSAGE_TOKENS, _OVERLAP_TOKENS) for record in records]
        passages = [self._passage_prompt + passage for text in texts for passage in text]
        vectors = iter(_on_all_cores(self._vector, passages))
        return [pack(np.array([next(vectors) for _ in text])) for text in texts]

    def _embed_probes(self, questions: Sequence[str], texts: Sequence[str]) -> Array:
        vectors = [self.embed_query(question) for question in questions]
        return np.array(vectors + [self._vector(self._passage_prompt + self._ids(text)) for text in texts])

    def knows(self, words: Sequence[str]) -> bool:
        """The tokenizer shreds what the model has not met, such as gibberish or another script."""
        self.load()
        spaced = [word for word in words if not _UNSPACED.match(word)]
        if 2 * len(spaced) < len(words):
            return self._reads_chinese
        letters, pieces = "".join(spaced), len(self._ids(" ".join(spaced)))
        shred = _SHRED_CHARS if letters.isascii() else _FOREIGN_SHRED_CHARS
        return pieces <= 2 * len(spaced) or len(letters) > shred * pieces

    def embed_query(self, query: str) -> Array:
        self.load()
        return self._vector(self._query_prompt + self._ids(query)[:_QUERY_TOKENS])


class CrossEncoder(_LocalModel):
    def _configure(self, folder: Path) -> None:
        self._tokenizer.enable_truncation(192)

    def score(self, query: str, passages: Sequence[str]) -> Array:
        self.load()
        pairs = [self._tokenizer.encode(query, passage) for passage in passages]
        return np.array(_on_all_cores(lambda pair: self._run(pair.ids, pair.type_ids)[0], pairs))
