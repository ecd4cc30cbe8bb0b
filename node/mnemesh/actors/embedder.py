"""The embedder actor: gives new records their vectors, off the write path."""

import trio

from mnemesh.actors.actor import Actor
from mnemesh.actors.messages import Perform, Signal
from mnemesh.actors.retriever import Retriever
from mnemesh.actors.store import StoreActor
from mnemesh.actors.threads import Threads
from mnemesh.engine.embedding import SAVE_EVERY, Embedding

_SAVE_SECONDS = 1.0


class EmbedderActor(Actor[Signal]):
    name = "embedder"

    def __init__(
        self, embedding: Embedding, store: StoreActor, retriever: Retriever, threads: Threads
    ) -> None:
        super().__init__()
        self._embedding, self._store, self._retriever, self._threads = embedding, store, retriever, threads
        self._saved_at = float("-inf")

    async def start(self, nursery: trio.Nursery) -> None:
        self._embedding.tended = True
        self.tell(Signal.CHANGED)

    async def handle(self, message: Signal) -> None:
        embedding = self._embedding
        embedder = embedding.usable
        if not embedder or not await self._retriever.ask(Perform(embedding.backlog)):
            return
        # A download may take minutes, and a shutdown need not wait for it.
        downloads = not await self._threads.offload(embedder.ready)
        if not await self._threads.offload(embedding.load, abandon=downloads):
            return
        while await self._threads.offload(lambda: embedding.step(giving_way=True)):
            if embedding.unsaved >= SAVE_EVERY or trio.current_time() > self._saved_at + _SAVE_SECONDS:
                await self._store.ask(Perform(embedding.save))
                self._saved_at = trio.current_time()
        self._retriever.tell(Signal.CHANGED)
