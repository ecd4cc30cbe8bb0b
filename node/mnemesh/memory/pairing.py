"""Bringing devices together: invite, join and sync."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from mnemesh.core import checks
from mnemesh.core.times import from_micros
from mnemesh.engine.engine import Engine
from mnemesh.engine.home import own_name
from mnemesh.memory import recovering
from mnemesh.memory.operation import Context, operation
from mnemesh.memory.remotes import Synced, named, sync_remote
from mnemesh.memory.status import devices_in
from mnemesh_storage import governance
from mnemesh_storage.errors import InvalidInput, MnemeshError, NotFound, Unavailable
from mnemesh_transport import handshake
from mnemesh_transport import invite as invites
from mnemesh_transport.remotes import book

if TYPE_CHECKING:
    from mnemesh.actors.exchange import Exchanged

INVITE_SECONDS = 900
JOIN_SECONDS = 60
_LONGEST_INVITE_SECONDS = 30 * 86_400
_LISTENER_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Invitation:
    code: str
    expires: datetime
    role: str


@operation("writes", exposure="owner", slow=True)
def invite(
    context: Context, *, role: Literal["writer", "reader"] = "writer", expires_in: int = INVITE_SECONDS
) -> Invitation:
    """A code with which one more device can join, once, within `expires_in` seconds.

    This device admits it: directly while it runs, or else when it next syncs with a remote.
    """
    from mnemesh.memory.joining import routes_for

    engine = context.engine
    role = checks.choice(role, "role", ("writer", "reader"))
    seconds = checks.whole(expires_in, "expires_in", 1, _LONGEST_INVITE_SECONDS)
    with engine.store.write() as txn:
        issued = invites.issue(txn, role, engine.runtime.now(), seconds)
        issued = replace(issued, routes=routes_for(txn, issued))
    try:
        context.start_network()
        issued = replace(issued, addresses=_addresses_for(engine, issued))
    except MnemeshError:
        with engine.store.write() as txn:
            invites.withdraw(txn, issued.key.id)
        raise
    return Invitation(issued.code(), from_micros(issued.expires * 1_000_000), role)


@operation("writes", exposure="local", slow=True)
def join(context: Context, code: str, *, remote: str | None = None, wait: int = JOIN_SECONDS) -> Synced:
    """Join the inviting device's mesh, bringing this one's memories. Returns once caught up.

    If that device is out of reach, or `remote` names one, a request is left on a remote, whose answer is
    awaited for `wait` seconds. Calling this again picks up an answer that came later.
    """
    from mnemesh.memory import joining

    engine, invited = context.engine, invites.Invite.parse(checks.text(code, "the invite"))
    wait = checks.whole(wait, "wait", 0, _LONGEST_INVITE_SECONDS)
    with engine.store.read() as view:
        if invited.issuer == view.meta.device:
            raise InvalidInput("this device made that invite; use it on the other one")
        if invited.mesh != view.meta.mesh:
            governance.require_free_to_join(view, invited.role)
        ways = joining.ways_in(view, invited)
    with engine.store.write() as txn:
        book.note_erasures(txn)
    if remote is not None:
        ways = {access: guest for access, guest in ways.items() if access.name == remote}
        if not ways:
            raise NotFound(f"neither this device nor the invite has a remote called {remote!r:.60}")
    elif joined := _join_directly(context, invited, or_else=bool(ways)):
        return joined
    return sync_remote(context, joining.join_by_letter(context, invited, ways, wait))


@operation("writes", slow=True)
def sync(context: Context, remote: str | None = None, *, dry_run: bool = False) -> list[Synced]:
    """Exchange everything with one device or remote, or else with all that answer. Fails if none does.

    `dry_run` only counts what would move, and covers only remotes.
    """
    if dry_run:
        return _with_remotes(context, remote, dry_run=True)
    partners = _partners(context, remote)
    results = _with_each(partners)
    # What a later one brought is passed on to those before it.
    last_news = max((place for place, result in enumerate(results) if result.received), default=0)
    for place, first in enumerate(results[:last_news]):
        if first.reached:
            again = _attempt(partners[place])
            results[place] = replace(
                again, received=first.received + again.received, sent=first.sent + again.sent
            )
    return results


@operation("writes", exposure="owner", slow=True)
def push(context: Context, remote: str | None = None, *, dry_run: bool = False) -> list[Synced]:
    """Send one remote, or each, what it lacks. Only revocations, erasures and the like are taken in."""
    return _with_remotes(context, remote, pull=False, dry_run=dry_run)


@operation("writes", exposure="owner", slow=True)
def pull(context: Context, remote: str | None = None, *, dry_run: bool = False) -> list[Synced]:
    """Take in what one remote, or each, has for this device, and send no memory."""
    return _with_remotes(context, remote, push=False, dry_run=dry_run)


class _Partner(NamedTuple):
    name: str
    device: str | None
    exchange: Callable[[], Synced]


def _partners(context: Context, wanted: str | None) -> list[_Partner]:
    with context.engine.store.read() as view:
        remotes = list(book.remotes(view).values())
        others = [device for device in devices_in(view)[1:] if device.role != "revoked"]
    static = context.engine.settings.peers
    if wanted is not None:
        name = checks.name(wanted, "the device or remote")
        remotes, static = [access for access in remotes if access.name == name], ()
        others = [d for d in others if not remotes and (d.name == name or d.id.startswith(name.lower()))]
        if not remotes and not others:
            raise InvalidInput(f"no device or remote is called {name!r:.60}")
    elif remotes and not static:
        # A device that was only ever met through a remote has no address to try.
        others = [device for device in others if device.addresses]
    partners = [_Partner(access.name, None, partial(sync_remote, context, access)) for access in remotes]
    nearby = cache(partial(_nearby, context.engine))
    for device in others:
        steps = partial(handshake.dial, expected=bytes.fromhex(device.id))
        exchange = partial(_find_and_exchange, context, [*device.addresses, *static], steps, nearby)
        partners.append(_Partner(device.name, device.id, exchange))
    if not partners:
        raise Unavailable("there is nobody to sync with: run `mnemesh invite` or `mnemesh remote add`")
    return partners


def _with_each(partners: Sequence[_Partner]) -> list[Synced]:
    results = [_attempt(partner) for partner in partners]
    if not any(result.reached for result in results):
        causes = "; ".join(f"{result.name}: {result.error}" for result in results[:5])
        only_a_remote = len(results) == 1 and results[0].device is None
        raise Unavailable(causes if only_a_remote else f"nobody answered: {causes}")
    return results


def _attempt(partner: _Partner) -> Synced:
    try:
        return partner.exchange()
    except MnemeshError as error:
        return Synced(partner.name, partner.device, error=str(error), reached=False)


def _with_remotes(context: Context, wanted: str | None, **mode: bool) -> list[Synced]:
    with context.engine.store.read() as view:
        remotes = list(book.remotes(view).values()) if wanted is None else [named(view, wanted)]
    if not remotes:
        raise Unavailable("this device has no remote: run `mnemesh remote add`")
    return _with_each([_Partner(a.name, None, partial(sync_remote, context, a, **mode)) for a in remotes])


def _join_directly(context: Context, invited: invites.Invite, *, or_else: bool) -> Synced | None:
    """With `or_else`, None if the inviting device cannot be reached."""
    steps = partial(handshake.join, invite=invited, name=own_name(context.engine))
    try:
        return _exchange(context, invited.addresses, steps)
    except handshake.Refusal:
        raise
    except Unavailable as error:
        if or_else:
            return None
        if context.engine.runtime.now() > invited.expires:
            raise InvalidInput("the invite has expired; ask for a new one") from None
        raise Unavailable(f"the inviting device cannot be reached: {error}") from None


def _nearby(engine: Engine) -> list[str]:
    from mnemesh.actors.exchange import nearby

    return nearby(engine)


def _find_and_exchange(
    context: Context,
    addresses: Sequence[str],
    steps: Callable[[handshake.Side], handshake.Steps],
    nearby: Callable[[], list[str]],
) -> Synced:
    """A device that is not where it was may have moved on the local network."""
    try:
        return _exchange(context, addresses, steps)
    except handshake.Refusal:
        raise
    except Unavailable:
        with suppress(Unavailable):
            if elsewhere := [address for address in nearby() if address not in addresses]:
                return _exchange(context, elsewhere, steps)
        raise


def _exchange(
    context: Context, addresses: Sequence[str], steps: Callable[[handshake.Side], handshake.Steps]
) -> Synced:
    import trio

    from mnemesh.actors.exchange import exchange
    from mnemesh_transport.websocket import WebSocketNetwork

    engine = context.engine
    done: Exchanged = trio.run(exchange, engine, WebSocketNetwork(), addresses, steps, context.progress)
    engine.wrote |= bool(done.received)
    with engine.store.read() as view:
        name = next(device.name for device in devices_in(view) if device.id == done.device.hex())
    return Synced(name, done.device.hex(), done.received, done.in_sync, sent=done.sent)


def _addresses_for(engine: Engine, issued: invites.Invite) -> list[str]:
    """Wait for whichever process runs the network to listen, and to note where."""
    key, deadline = issued.key.id, time.monotonic() + _LISTENER_SECONDS
    while time.monotonic() < deadline:
        with engine.store.read() as view:
            if addresses := invites.issued(view)[key].addresses:
                return addresses
        time.sleep(0.02)
    raise Unavailable("this device could not listen for others; check MNEMESH_LISTEN")


class MeshOperations:
    invite = invite
    join = join
    sync = sync
    push = push
    pull = pull
    members_on_remote = recovering.members_on_remote
    recover_from_remote = recovering.recover_from_remote
