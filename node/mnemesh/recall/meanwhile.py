"""Doing a part of a search on another core. It overlaps while the model has let go of the interpreter."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


class Helper:
    """One thread, started on first use."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "mnemesh-search")

    def begin(self, work: Callable[[], T]) -> Callable[[], T]:
        """Start work that changes nothing. Returns a function that waits for its result."""
        try:
            return self._pool.submit(work).result
        except RuntimeError:  # Python takes no more jobs once its main thread has ended.
            return work
