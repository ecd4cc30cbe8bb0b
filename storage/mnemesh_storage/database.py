"""The SQLite file: connections, transactions and their errors. Safe for many threads and processes."""

import math
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from mnemesh_storage.errors import Damaged, MnemeshError, StorageError

# How long a write waits for another process's, which may be a very large import.
WAIT_SECONDS = 600
# SQLite cannot be interrupted while it waits, so Ctrl-C is heard between tries of this length.
_TRY_SECONDS = 0.25
_GIVE_WAY_SECONDS = 0.01
PAGE_BYTES = 4096
_AFTER_REWRITE_SECONDS = 2
# Other processes index the store again after an erasure, in a read several times as long as a rewrite.
_AFTER_REWRITE_TIMES = 8
# These speak of the disk or of other processes. Our SQL is fixed, so any other failure speaks of the file.
_CIRCUMSTANCES = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "PROTOCOL", "READONLY")
}


def connect(path: Path, cache_kib: int = 2000) -> sqlite3.Connection:
    with explaining(), ExitStack() as on_failure:
        connection = sqlite3.connect(path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        on_failure.callback(connection.close)
        connection.executescript(f"""
            PRAGMA page_size = {PAGE_BYTES};
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
            PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON;
            PRAGMA cache_size = -{cache_kib}; PRAGMA journal_size_limit = 16000000;
        """)
        on_failure.pop_all()
    return connection


def _pair(path: Path) -> tuple[sqlite3.Connection, sqlite3.Connection]:
    """A writer, which keeps the index of ids at hand for bulk writes, and a reader."""
    return connect(path, cache_kib=8000), connect(path)


def explained(error: sqlite3.Error) -> MnemeshError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _CIRCUMSTANCES or isinstance(error, sqlite3.ProgrammingError):
        return StorageError(f"the store cannot be used: {error}")
    return Damaged(f"the store is damaged ({str(error)!r:.100}); run `mnemesh verify`")


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explained(error) from error
    except UnicodeDecodeError as error:
        # SQLite's own message quoted a damaged table definition.
        raise Damaged("the store is damaged; run `mnemesh verify`") from error


class Database:
    """One connection that writes and one that reads, so that a read never waits for a write."""

    def __init__(
        self, writer: sqlite3.Connection, reader: sqlite3.Connection, path: Path | None = None
    ) -> None:
        self.path = path
        self._writer, self._reader = writer, reader
        self._write_lock, self._read_lock = threading.RLock(), threading.RLock()
        self._reading_thread: int | None = None
        self._writing_thread: int | None = None
        self._wait: float = WAIT_SECONDS
        self._closed = False
        if path:
            _FORKS.watch(self)

    @classmethod
    def open(cls, path: Path) -> "Database":
        return cls(*_pair(path), path)

    @property
    def in_use_here(self) -> bool:
        """Whether this thread is inside a read or a write."""
        return threading.get_ident() in (self._reading_thread, self._writing_thread)

    @contextmanager
    def writing(self, wait: float = WAIT_SECONDS) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, or else has left no trace."""
        with self._writer_within(min(wait, _TRY_SECONDS)) as connection:
            try:
                _begin_writing(connection, math.ceil(wait / _TRY_SECONDS))
                self._writing_thread = threading.get_ident()
                yield connection
                connection.execute("COMMIT")
            finally:
                self._writing_thread = None
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of what has been committed. It may be nested."""
        with self._read_lock:
            try:
                if self._reader.in_transaction:
                    yield self._reader
                    return
                self._reader.execute("BEGIN")
                self._reading_thread = threading.get_ident()
                try:
                    yield self._reader
                finally:
                    self._reading_thread = None
                    if self._reader.in_transaction:
                        self._reader.execute("ROLLBACK")
            except sqlite3.Error as error:
                raise explained(error) from error

    def give_way(self) -> None:
        """Pause a long write while another thread reads.

        A search lets go of the interpreter hundreds of times, and would each time wait for a busy thread.
        """
        if self._read_lock.acquire(timeout=_GIVE_WAY_SECONDS):
            self._read_lock.release()

    def version(self) -> int:
        """A number that changes when any process commits."""
        with self._read_lock:
            try:
                version: int = self._reader.execute("PRAGMA data_version").fetchall()[0][0]
            except sqlite3.Error as error:
                raise explained(error) from error
        return version

    @contextmanager
    def inspecting(self) -> Iterator[sqlite3.Connection]:
        """A long read that holds up no other, and sees the disk instead of pages cached earlier."""
        if self.path is None:
            with self.reading() as connection:
                yield connection
            return
        with closing(connect(self.path)) as connection, explaining():
            connection.execute("BEGIN")
            yield connection

    def scrub(self, wait: float) -> bool:
        """Leave no copy of deleted bytes. False if a reader needs the write-ahead log, or room is short.

        `secure_delete` is not enough: a row that SQLite moved between pages stays behind in the unused
        part of the old one. So the file is written afresh, through a temporary file that holds no plaintext.
        """
        with self._writer_within(wait) as connection:
            if not (_empty_wal(connection) and self._has_room_to_rewrite()):
                return False
            connection.execute("PRAGMA temp_store = FILE")
            began = time.monotonic()
            try:
                connection.execute("VACUUM")
            finally:
                connection.execute("PRAGMA temp_store = MEMORY")
                # A rewrite that failed must give its room back; one that did not is worth a wait.
                patience = _AFTER_REWRITE_SECONDS + _AFTER_REWRITE_TIMES * (time.monotonic() - began)
                with self._writer_within(max(wait, patience)):
                    emptied = _empty_wal(connection)
            return emptied

    def shrink(self) -> None:
        """Let go of the pages that a large write has left in the cache."""
        with self._writer_within(self._wait) as connection:
            connection.execute("PRAGMA shrink_memory")

    def reconnect(self) -> None:
        """Forget all that was cached of a file that has been repaired."""
        with self._write_lock, self._read_lock:
            if self.path:
                self.close()
                (self._writer, self._reader), self._wait = _pair(self.path), WAIT_SECONDS
                self._closed = False

    @contextmanager
    def disconnected(self) -> Iterator[None]:
        """Have no connection during the block, and keep other threads waiting."""
        with self._write_lock, self._read_lock:
            if self._closed or self.in_use_here:
                yield
                return
            self.close()
            yield
            with suppress(StorageError):  # The file has gone; the next use says so.
                self.reconnect()

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._closed = True
            self._reader.close()
            self._writer.close()

    def _has_room_to_rewrite(self) -> bool:
        """Else each attempt would fill the disk for every other program, and then fail."""
        from shutil import disk_usage

        return self.path is None or disk_usage(self.path.parent).free > 2 * self.path.stat().st_size

    @contextmanager
    def _writer_within(self, wait: float) -> Iterator[sqlite3.Connection]:
        if self._reading_thread == threading.get_ident():
            raise RuntimeError("a write began inside a read, which could deadlock; read inside the write")
        with self._write_lock:
            try:
                if wait != self._wait:
                    self._writer.execute(f"PRAGMA busy_timeout = {round(wait * 1000)}")
                    self._wait = wait
                yield self._writer
            except sqlite3.Error as error:
                raise explained(error) from error


class _Forks:
    """Keeps connections from being carried across a fork.

    A child inherits SQLite's notes of its file locks but not the locks, even for connections that it opens
    later. Its parent could then delete the write-ahead log under it, with the writes that it acknowledges.
    """

    def __init__(self) -> None:
        self._databases: WeakSet[Database] = WeakSet()
        self._lock, self._paused = threading.RLock(), ExitStack()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._pause, after_in_parent=self._resume, after_in_child=self._leave)

    def watch(self, database: Database) -> None:
        with self._lock:
            self._databases.add(database)

    def _pause(self) -> None:
        self._lock.acquire()
        for database in list(self._databases):
            self._paused.enter_context(database.disconnected())

    def _resume(self) -> None:
        try:
            self._paused.close()
        finally:
            self._lock.release()

    def _leave(self) -> None:
        """The child opens its own: these blocks are dropped, so they unlock and do not reconnect."""
        self._paused.pop_all()
        self._databases.clear()
        self._lock.release()


_FORKS = _Forks()


def _begin_writing(connection: sqlite3.Connection, tries: int) -> None:
    for _ in range(tries - 1):
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        else:
            return
    connection.execute("BEGIN IMMEDIATE")


def _empty_wal(connection: sqlite3.Connection) -> bool:
    busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy
