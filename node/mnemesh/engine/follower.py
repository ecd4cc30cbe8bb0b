"""Indexing on another core: a process follows the store while this one fills it, and leaves a snapshot."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path

import msgpack

from mnemesh.engine.indexing import ROWS_WORTH_A_SNAPSHOT, Indexing
from mnemesh_storage.database import WAIT_SECONDS
from mnemesh_storage.keys import Identity
from mnemesh_storage.store import Store

_POLL_SECONDS = 0.01
_PATIENCE_SECONDS, _SLOWEST_ROWS_A_SECOND = 10, 5000


@contextmanager
def followed(store: Store, model: str | None) -> Iterator[None]:
    """Have what the block commits indexed meanwhile. If that fails, the next reading does it as usual.

    Only for the command line: inside another program, `sys.executable` may not be a Python.
    """
    # -P, or a module in the working folder could stand in for ours, and be handed the key.
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    orders = msgpack.packb([os.fsencode(store.database.path or ""), store.device.secret, model])
    with ExitStack() as stack:
        follower = None
        with suppress(OSError):
            started = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            stack.enter_context(started)
            stack.callback(started.kill)
            assert started.stdin
            started.stdin.write(orders)
            follower = started
        yield
        with store.read() as view:
            rows = view.meta.rows
        if follower and follower.stdin and rows >= ROWS_WORTH_A_SNAPSHOT:
            follower.stdin.close()
            import_module("mnemesh.recall.index")  # It is needed next, and the wait is free.
            # A wait with a time-out polls, and would notice the end up to 50 ms late.
            waiting = threading.Thread(target=follower.wait, daemon=True)
            waiting.start()
            waiting.join(_PATIENCE_SECONDS + rows / _SLOWEST_ROWS_A_SECOND)


def _follow() -> None:
    """Its orders come on stdin, and the end of stdin tells it to finish."""
    orders = msgpack.Unpacker(os.fdopen(sys.stdin.fileno(), "rb", buffering=0))
    path, secret, model = next(orders)
    import_module("mnemesh.recall.index")  # On Windows, loading a library can wait for a read of stdin.
    filled = threading.Thread(target=list, args=[orders], daemon=True)
    filled.start()
    store = Store.open(Path(os.fsdecode(path)), Identity(secret), os.urandom, "")
    indexing = Indexing(store, model)
    while True:
        with store.read() as view:
            indexing.current(view)
        filled.join(_POLL_SECONDS)
        if not filled.is_alive():
            break
    indexing.save(WAIT_SECONDS)
    os._exit(0)  # Taking the index apart would only keep the other process waiting.


if __name__ == "__main__":
    _follow()
