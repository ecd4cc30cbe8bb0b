"""Looking up the query's words on another core while this thread runs the model."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


class Helper:
    """One thread, started on first use."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "mnemesh-query")

    def both(self, here: Callable[[], A], there: Callable[[], B]) -> tuple[A, B]:
        """The results of two jobs. They overlap while `here` has let go of the interpreter."""
        try:
            job = self._pool.submit(there)
        except RuntimeError:  # Python takes no more jobs once its main thread has ended.
            return here(), there()
        try:
            first = here()
        finally:
            job.exception()  # It must not outlast the caller's lock.
        return first, job.result()
