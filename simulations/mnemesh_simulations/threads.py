"""Thread offload without threads: the work runs in place, and the seed decides who else runs around it."""

from collections.abc import Callable
from random import Random
from typing import TypeVar

import trio

from mnemesh.actors.threads import Threads
from mnemesh_simulations.disk import PowerCut, Process
from mnemesh_simulations.violation import require

T = TypeVar("T")
_MOST_WORK_AT_ONE_INSTANT = 50_000
_TURNS = 6


class InjectedCrash(Exception):
    """Stands for a bug in an actor."""


class VirtualThreads(Threads):
    def __init__(self, process: Process, chance: Random, power_cut: Callable[[], None]) -> None:
        self._process, self._chance, self._power_cut = process, chance, power_cut
        self.doomed: set[str] = set()
        """The actors that crash in their next piece of work."""
        self.slowness = 0.0
        """The most seconds that a piece of work takes."""
        self._instant, self._work_done = 0.0, 0

    async def offload(self, work: Callable[[], T], *, abandon: bool = False) -> T:
        # Others run before it, after it, or neither. Each turn of the loop costs as much as the work itself.
        turn = self._chance.random() * (2 if self.slowness else _TURNS)
        if turn < 1:
            await self._pause()
        try:
            result = self._perform(work)
        except PowerCut:
            if not self._process.dead:
                self._power_cut()
            await trio.lowlevel.checkpoint()
            return None  # type: ignore[return-value]  # Only a shielded last save gets here, and needs no result.
        if 1 <= turn < 2:
            await self._pause()
        return result

    def bridge(
        self, callback: Callable[[], None], urgent: Callable[[], bool] = lambda: True
    ) -> Callable[[], None]:
        return callback

    async def watch(
        self, version: Callable[[], int], interval: Callable[[], float], changed: Callable[[], None]
    ) -> None:
        def committed(by: Process) -> None:
            if by is not self._process:
                changed()

        listeners = self._process.disk.on_commit
        listeners.append(committed)
        try:
            await trio.sleep_forever()
        finally:
            listeners.remove(committed)

    def _perform(self, work: Callable[[], T]) -> T:
        if self._process.dead:
            raise PowerCut
        now = trio.current_time()
        self._instant, self._work_done = now, self._work_done + 1 if now == self._instant else 0
        require(self._work_done < _MOST_WORK_AT_ONE_INSTANT, "an actor is working in a loop that never waits")
        if self.doomed and (actor := trio.lowlevel.current_task().name) in self.doomed:
            self.doomed.remove(actor)
            if self._chance.random() < 0.5:
                work()
            raise InjectedCrash(actor)
        return work()

    async def _pause(self) -> None:
        if self.slowness:
            await trio.sleep(self._chance.uniform(0, self.slowness))
        else:
            await trio.lowlevel.cancel_shielded_checkpoint()
