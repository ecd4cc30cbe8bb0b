"""How actors use threads. The simulator passes in a version that has none."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import trio

T = TypeVar("T")
_BURST_SECONDS = 0.02


class Threads:
    async def offload(self, work: Callable[[], T], *, abandon: bool = False) -> T:
        """Do blocking work off the loop. With `abandon`, a shutdown does not wait for it."""
        return await trio.to_thread.run_sync(work, abandon_on_cancel=abandon)

    def bridge(
        self, callback: Callable[[], None], urgent: Callable[[], bool] = lambda: True
    ) -> Callable[[], None]:
        """A function that any thread may call, to have `callback` run on this loop.

        Unless `urgent`, calls hard on the heels of another are dropped: each one slows its caller.
        """
        token, called_at = trio.lowlevel.current_trio_token(), float("-inf")

        def call() -> None:
            nonlocal called_at
            if (now := time.monotonic()) > called_at + _BURST_SECONDS or urgent():
                called_at = now
                with suppress(trio.RunFinishedError):
                    token.run_sync_soon(callback, idempotent=True)

        return call

    async def watch(
        self, version: Callable[[], int], interval: Callable[[], float], changed: Callable[[], None]
    ) -> None:
        """Call `changed` whenever `version` moves. A bare thread polls for far less than the loop would."""
        stop, notify = threading.Event(), self.bridge(changed)

        def poll() -> None:
            seen = None
            while not stop.is_set():
                if (current := version()) != seen:
                    seen = current
                    notify()
                stop.wait(interval())

        async def stop_when_cancelled() -> None:
            try:
                await trio.sleep_forever()
            finally:
                stop.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop_when_cancelled)
            await trio.to_thread.run_sync(poll, limiter=trio.CapacityLimiter(1))
