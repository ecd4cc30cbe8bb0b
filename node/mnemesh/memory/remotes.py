"""Remotes: relays, folders and buckets through which devices converge without meeting."""

import os
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from mnemesh.core import checks
from mnemesh.core.times import from_micros
from mnemesh.memory.operation import Context, operation
from mnemesh_storage.errors import InvalidInput, NotFound, Unavailable
from mnemesh_storage.view import View
from mnemesh_transport.remotes import book
from mnemesh_transport.remotes.book import Access
from mnemesh_transport.remotes.locations import BucketLocation, FolderLocation, locate, pinned

TOKEN_VARIABLE = "MNEMESH_RELAY_TOKEN"
MOST_REMOTES = 16
_NAME = re.compile(r"\w[\w.-]{0,63}")
_AUTHORITY_BYTES = 1 << 20
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


@dataclass(frozen=True, slots=True)
class RemoteStatus:
    name: str
    url: str
    kind: str
    """relay, folder or bucket."""
    unsent: int
    """Its lag: the segments and control entries that this device has gained since it had them all."""
    last_synced: datetime | None
    in_sync: bool
    """Whether it held exactly what this device holds now, when it was last seen."""
    error: str | None
    """What went wrong in the latest sync."""


@dataclass(frozen=True, slots=True)
class Synced:
    """How the exchange with one device or remote went."""

    name: str
    device: str | None = None
    received: int = 0
    """How many segments of the log came from it; from a remote, control entries too."""
    in_sync: bool = False
    error: str | None = None
    sent: int = 0
    """How many went to it."""
    reached: bool = True
    """False if the exchange failed. If true, `error` tells of something that had to be left for later."""


@operation("writes", exposure="local", slow=True)
def add_remote(
    context: Context,
    name: str,
    url: str,
    *,
    token: str | None = None,
    allow_http: bool = False,
    ca_file: str | os.PathLike[str] | None = None,
) -> RemoteStatus:
    """Sync through a relay (https://), a folder (file://) or a bucket (s3://, r2://) from now on.

    A relay needs `token`, by default MNEMESH_RELAY_TOKEN. Adding a remote again renews its credentials.
    One that refuses them is not added; one that is only out of reach is, with its `error` set.
    """
    store = context.engine.store
    with store.read() as view:
        name, known, mesh = checked_name(name), book.remotes(view).values(), view.meta.mesh
    access = access_to(name, url, token=token, allow_http=allow_http, ca_file=ca_file, known=known)
    with store.read() as view:
        _require_room(view, access)
    error = _try_out(context, access, mesh)
    with store.write() as txn:
        _require_room(txn, access)
        book.keep(txn, access)
        book.keep_state(txn, access, replace(book.state(txn, name), error=error))
        return _status_of(txn, access)


@operation("reads")
def remotes(context: Context) -> list[RemoteStatus]:
    """This device's remotes, each with its lag and last error. None is contacted."""
    with context.engine.store.read() as view:
        return remotes_in(view)


@operation("removes", exposure="owner")
def remove_remote(context: Context, name: str) -> RemoteStatus:
    """Stop syncing with a remote, and drop its credentials. What it holds stays there."""
    with context.engine.store.write() as txn:
        access = named(txn, name)
        status = _status_of(txn, access)
        book.remove(txn, access.name)
    return status


def sync_remote(context: Context, access: Access, **mode: bool) -> Synced:
    from mnemesh_transport.remotes.reconcile import Mode
    from mnemesh_transport.remotes.syncing import Courier

    engine = context.engine
    with engine.store.read() as view:
        courier = Courier(engine.store, access, view.meta.mesh, engine.runtime.now)
    with closing(courier):
        outcome = courier.sync(Mode(**mode), context.progress)
    engine.wrote |= bool(outcome.received) and not mode.get("dry_run")
    return Synced(access.name, None, outcome.received, outcome.in_sync, outcome.warning, outcome.sent)


def remotes_in(view: View) -> list[RemoteStatus]:
    return [_status_of(view, access) for access in book.remotes(view).values()]


def named(view: View, name: str) -> Access:
    if access := book.remotes(view).get(checks.name(name, "the remote")):
        return access
    raise NotFound(f"no remote is called {name!r:.60}; `mnemesh remote list` shows them")


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name := checks.name(name, "the remote's name")):
        raise InvalidInput(
            "a remote's name is up to 64 letters, digits, dots and dashes; its URL comes second"
        )
    return name


def free_name(view: View, access: Access) -> Access:
    """For a remote that the user did not name: the name that its URL has here, or else an unused one."""
    taken = book.remotes(view)
    same = [name for name, other in taken.items() if other.url == access.url]
    names = (access.name, *(f"{access.name[:60]}-{number}" for number in range(2, len(taken) + 2)))
    return replace(access, name=next(iter(same), None) or next(name for name in names if name not in taken))


def access_to(
    name: str,
    url: str,
    *,
    token: str | None = None,
    allow_http: bool = False,
    ca_file: str | os.PathLike[str] | None = None,
    known: Iterable[Access] = (),
) -> Access:
    """Gather a remote's credentials: those given, else the environment's, else those `known` for its URL."""
    from mnemesh_transport.relay.protocol import checked_token

    location = locate(pinned(checks.text(url, "the remote's URL")))
    access = next((each for each in known if each.url == location.url), Access(name, location.url))
    access = replace(access, name=name, allow_http=bool(allow_http) or access.allow_http)
    if location.kind != "relay" and (token or ca_file):
        raise InvalidInput(
            f"a token and a certificate authority are for relays, and this is a {location.kind}"
        )
    if isinstance(location, FolderLocation):
        return with_drive(access)
    if isinstance(location, BucketLocation):
        return access if location.profile else _with_aws_keys(access)
    if not (token := token or os.environ.get(TOKEN_VARIABLE) or access.secret):
        raise InvalidInput(f"a relay needs its token: set {TOKEN_VARIABLE}")
    authority = _certificates(Path(ca_file)) if ca_file else access.authority
    return replace(access, secret=checked_token(checks.text(token, "the token")), authority=authority)


def with_drive(access: Access) -> Access:
    """Note where a folder's drive is mounted, to tell later a wiped folder from a bare mount point."""
    from mnemesh_transport.remotes.folder import drive_of

    location = locate(access.url)
    return replace(access, drive=drive_of(location.path)) if isinstance(location, FolderLocation) else access


def _with_aws_keys(access: Access) -> Access:
    """Lasting keys are kept, for processes without the variables. Temporary ones would soon be of no use."""
    key_id, secret = os.environ.get("AWS_ACCESS_KEY_ID"), os.environ.get("AWS_SECRET_ACCESS_KEY")
    if os.environ.get("AWS_SESSION_TOKEN"):
        return replace(access, key_id=None, secret=None)
    return replace(access, key_id=key_id.strip(), secret=secret.strip()) if key_id and secret else access


def _certificates(path: Path) -> str:
    """Only the certificates: such a file may hold a private key too, and they travel in invites."""
    try:
        with path.expanduser().open("rb") as file:
            found = _CERTIFICATE.findall(file.read(_AUTHORITY_BYTES))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}") from None
    if not found:
        raise InvalidInput(f"{path} holds no certificate in PEM")
    return b"\n".join(found).decode()


def _require_room(view: View, access: Access) -> None:
    others = book.remotes(view)
    if (known := others.pop(access.name, None)) and known.url != access.url:
        raise InvalidInput(
            f"the remote {access.name} is {known.url}; remove it first, or choose another name"
        )
    if len(others) >= MOST_REMOTES:
        raise InvalidInput(f"this device has {len(others)} remotes; the limit is {MOST_REMOTES}")


def _try_out(context: Context, access: Access, mesh: bytes) -> str | None:
    from mnemesh_transport.remotes.folder import Folder
    from mnemesh_transport.remotes.opening import open_remote
    from mnemesh_transport.remotes.remote import Stranger

    if isinstance(location := locate(access.url), FolderLocation):
        Folder(location.path).prepare()
    try:
        with closing(open_remote(access, mesh, context.engine.store.device)) as remote:
            remote.list()
    except Stranger:
        return None  # The first sync introduces this device.
    except Unavailable as error:
        return str(error)
    return None


def _status_of(view: View, access: Access) -> RemoteStatus:
    state = book.state(view, access.name)
    unsent = state.unsent(view)
    synced = None if state.synced is None else from_micros(round(state.synced * 1e6))
    in_sync = state.whole and not unsent and not state.error
    return RemoteStatus(access.name, access.url, access.kind, unsent, synced, in_sync, state.error)


class RemoteOperations:
    add_remote = add_remote
    remotes = remotes
    remove_remote = remove_remote
