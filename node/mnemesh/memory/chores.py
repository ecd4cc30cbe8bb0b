"""What the decay ticker does on each tick, besides writing rehearsals."""

import sys
from collections.abc import Callable

from mnemesh.engine.engine import Engine
from mnemesh.memory.patrol import patrol
from mnemesh.memory.persona import refresh_files


def release_free_memory(engine: Engine) -> None:
    engine.store.database.shrink()
    # glibc keeps what each thread has freed.
    if sys.platform == "linux":
        from ctypes import pythonapi

        if trim := getattr(pythonapi, "malloc_trim", None):
            trim(0)


CHORES: list[Callable[[Engine], None]] = [patrol, refresh_files]
# Inside another program, the heap is not ours to tidy.
SERVER_CHORES = [*CHORES, release_free_memory]
