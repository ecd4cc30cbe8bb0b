"""The store actor: takes writes in turn, and tells the others when any process has committed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import trio

from mnemesh.actors.actor import Actor
from mnemesh.actors.messages import Perform, Signal
from mnemesh.actors.threads import Threads
from mnemesh_storage.store import Store

# How often to look for other processes' commits: when someone must hear of them at once, and otherwise.
_KEEN_SECONDS, _IDLE_SECONDS = 0.025, 0.5
# Always, never, or while a function, which another thread calls, says so.
Keen = bool | Callable[[], bool]


class StoreActor(Actor[Perform | Signal]):
    name = "store"

    def __init__(self, store: Store, threads: Threads) -> None:
        super().__init__()
        self._store, self._threads = store, threads
        self._subscribers: list[tuple[Callable[[], None], Keen]] = []

    @contextmanager
    def subscribed(self, changed: Callable[[], None], *, keen: Keen = False) -> Iterator[None]:
        """Have `changed` called on the loop after commits; if `keen`, promptly after other processes' too."""
        self._subscribers.append((changed, keen))
        try:
            yield
        finally:
            self._subscribers.remove((changed, keen))

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self._watch)

    async def handle(self, message: Perform | Signal) -> Any:
        if isinstance(message, Perform):
            return await self._threads.offload(message.work)
        for changed, _ in self._subscribers:
            changed()
        return None

    async def _watch(self) -> None:
        changed = partial(self.tell, Signal.CHANGED)
        # The last commit of a burst is seen by the watch, at the latest.
        listener = self._threads.bridge(changed, self._is_keen)
        self._store.on_commit.append(listener)
        try:
            changed()
            await self._threads.watch(self._store.database.version, self._interval, changed)
        finally:
            self._store.on_commit.remove(listener)

    def _is_keen(self) -> bool:
        return any(keen() if callable(keen) else keen for _, keen in self._subscribers)

    def _interval(self) -> float:
        return _KEEN_SECONDS if self._is_keen() else _IDLE_SECONDS
