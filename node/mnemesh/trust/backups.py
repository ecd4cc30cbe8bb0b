"""Backing up to one file, and recovering from such a file or from a copy of a store."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mnemesh.engine.home import own_name
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.persona import refresh_files
from mnemesh.memory.status import Device, status, wanted_in
from mnemesh_storage import governance
from mnemesh_storage import phrase as phrases
from mnemesh_storage.errors import Damaged, InvalidInput, Locked, NotAllowed
from mnemesh_storage.keys import Identity, Sealer
from mnemesh_storage.segment import Segment
from mnemesh_storage.transaction import Transaction
from mnemesh_transport.messages import Addresses
from mnemesh_transport.peers import PeerBook, read_peers

if TYPE_CHECKING:
    from mnemesh_storage.backup import Contents

File = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class BackedUp:
    path: str
    bytes: int
    digest: str
    opens_with: list[str]
    """`passphrase`, `recovery phrase`, or both."""
    wanted: int
    """Parts of the log that this device lacks, and so the backup does too."""


@dataclass(frozen=True, slots=True)
class Recovered:
    outcome: str
    """`rejoined` the mesh as a new admin; `merged`, as this device's mesh is the same; or `copied`."""
    memories: int
    digest: str
    device: str
    peers: list[Device]
    skipped: int
    """Damaged parts of the backup."""
    wanted: int
    unerased: list[str] = field(default_factory=list)
    """After a copy: the memories that its source has erased, and that only `erase` can remove here."""


@dataclass
class _Source:
    mesh: bytes
    entries: list[bytes]
    segments: Iterable[Segment]
    total: int
    keys: Sequence[bytes] = ()
    unsaved_phrase: bytes | None = None
    addresses: Mapping[bytes, Sequence[str]] = field(default_factory=dict)
    skipped: int = 0


@operation("reads", exposure="local", slow=True)
def backup(context: Context, path: File, *, passphrase: str | None = None) -> BackedUp:
    """Write all that is committed to one encrypted file, while others go on writing.

    The recovery phrase opens it, and so does `passphrase` (by default, the `passphrase` setting).
    """
    from mnemesh_storage import backup as backups
    from mnemesh_storage.files import private_file

    engine, target = context.engine, Path(path).expanduser().resolve()
    passphrase = engine.settings.passphrase if passphrase is None else passphrase
    with engine.store.inspecting() as view, _file_errors(target):
        ways = ["passphrase"] * (passphrase is not None) + ["recovery phrase"] * view.membership.phrase_saved
        if not ways:
            raise NotAllowed(
                "nothing could open this backup: set MNEMESH_PASSPHRASE, or save the recovery phrase "
                "with `mnemesh phrase`"
            )
        _require_replaceable(target, engine.settings.database_file.parent, backups.MAGIC)
        addresses = {device: peer.addresses for device, peer in read_peers(view).items()}
        with private_file(target) as file:
            backups.write(
                file, view, passphrase, addresses, lambda *how_far: context.progress("Saving", *how_far)
            )
            if engine.store.alarm.raised:
                raise Damaged("the log is damaged; run `mnemesh verify`")
        return BackedUp(str(target), target.stat().st_size, view.meta.digest.hex(), ways, wanted_in(view))


@operation("writes", exposure="local", slow=True)
def recover(
    context: Context,
    path: File,
    *,
    phrase: str | None = None,
    passphrase: str | None = None,
    partial: bool = False,
) -> Recovered:
    """Merge a backup, or a copy of a home or of its `store/`, into this home. Nothing here is overwritten.

    With the recovery phrase, or a backup made before it was saved, this device becomes a new admin of that
    mesh. Otherwise, or if it has a mesh of its own with other members, only the memories are copied.
    With `partial`, a damaged backup gives what it still can.
    """
    engine, place = context.engine, Path(path).expanduser()
    root = None if phrase is None else Identity.root(phrases.entropy_of(phrase))
    passphrase = engine.settings.passphrase if passphrase is None else passphrase
    with ExitStack() as stack:
        stack.enter_context(_file_errors(place))
        if database := store_at(place):
            source = stack.enter_context(_store_copy(context, database, root))
        else:
            source = stack.enter_context(_backup_file(place, root, passphrase, partial))
        with engine.store.write() as txn:
            outcome, unerased = _take_in(context, txn, source, root)
    engine.wrote = True
    if outcome != "copied":
        _learn_addresses(context, source.addresses)
    refresh_files(engine)
    now = status(context)
    return Recovered(
        outcome, now.memories, now.digest, now.device, now.peers, source.skipped, now.wanted, unerased
    )


def store_at(place: Path) -> Path | None:
    """The database that a home, a `store/` folder or the file itself stands for."""
    if place.is_dir():
        found = [path for path in (place / "store" / "mnemesh.db", place / "mnemesh.db") if path.is_file()]
        if not found:
            raise InvalidInput(f"{place} is neither a home nor a copy of one's store/")
        return found[0]
    return place if place.name == "mnemesh.db" else None


def _take_in(
    context: Context, txn: Transaction, source: _Source, typed: Identity | None
) -> tuple[str, list[str]]:
    """The outcome, and what is left unerased."""
    from mnemesh_storage import recovery

    root = typed or (Identity.root(source.unsaved_phrase) if source.unsaved_phrase else None)
    segments, ours = _reported(context, source), source.mesh == txn.meta.mesh
    if ours and not root:
        recovery.merge(txn, source.entries, segments)
    elif root and (ours or governance.why_not_free_to_join(txn) is None):
        recovery.rejoin(txn, root, source.entries, segments, own_name(context.engine))
        if typed:
            governance.note_phrase_saved(txn, typed)
        elif source.unsaved_phrase and not txn.membership.phrase_saved:
            phrases.hold(txn.local, source.unsaved_phrase)
    else:
        random, membership = txn.holder.random, recovery.membership_of(source.mesh, source.entries)
        keys = [Sealer(key, random) for key in source.keys]
        keys += recovery.root_keys(root, membership, random).values() if root else ()
        return "copied", [id.hex() for id in recovery.copy(txn, source.mesh, keys, source.entries, segments)]
    return "merged" if ours else "rejoined", []


@contextmanager
def _backup_file(
    place: Path, root: Identity | None, passphrase: str | None, partial: bool
) -> Iterator[_Source]:
    from mnemesh_storage.backup import Backup

    with place.open("rb") as file:
        sealed = Backup(file)
        held: Contents = sealed.open(root, passphrase, partial=partial)
        source = _Source(
            sealed.mesh, held.entries, held.segments, held.total, held.keys, held.phrase, held.addresses
        )
        yield source
        source.skipped = sealed.skipped


@contextmanager
def _store_copy(context: Context, database: Path, root: Identity | None) -> Iterator[_Source]:
    from mnemesh_storage.salvage import carved_copy

    if database.samefile(context.engine.settings.database_file):
        raise InvalidInput("that is this home's own store; `mnemesh verify` repairs it")
    if root is None:
        raise Locked("only the recovery phrase opens a copy of a store; pass --phrase")
    with carved_copy(database) as copy:
        entries = [raw for (raw,) in copy.execute("SELECT entry FROM control")]
        (total,) = copy.execute("SELECT count(*) FROM segments").fetchone()
        segments = map(Segment._make, copy.execute("SELECT header, bodies FROM segments ORDER BY seq"))
        yield _Source(root.id, entries, segments, total)


def _reported(context: Context, source: _Source) -> Iterator[Segment]:
    for done, segment in enumerate(source.segments):
        context.progress("Recovering", done, source.total)
        yield segment


def _learn_addresses(context: Context, addresses: Mapping[bytes, Sequence[str]]) -> None:
    """So that the new device can find the members. Whatever it knows already is newer."""
    store = context.engine.store
    book = PeerBook(store, context.engine.runtime.now)
    with store.read() as view:
        membership = view.membership
    for device, places in addresses.items():
        if device != store.device.id and membership.is_active(device) and not book[device].addresses:
            book.learn(device, Addresses([(device, 0, places)]), membership)
    book.save()


def _require_replaceable(target: Path, store: Path, magic: bytes) -> None:
    if target.is_relative_to(store.resolve()):
        raise InvalidInput("a backup does not belong inside the store that it backs up")
    if target.exists():
        if not target.is_file():
            raise InvalidInput(f"{target} is not a file; name one")
        with target.open("rb") as file:
            if file.read(len(magic)) not in (magic, b""):
                raise InvalidInput(f"{target} exists and is not a backup, so it was left alone")


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror or error}") from error
