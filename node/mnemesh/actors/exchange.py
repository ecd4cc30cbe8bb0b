"""One full exchange with a peer, for `sync` and `join`. It only dials, so any process may do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import trio

from mnemesh.actors.gossiper import Gossiper, Reconcile
from mnemesh.actors.links import Links
from mnemesh.actors.supervisor import supervised
from mnemesh.actors.threads import Threads
from mnemesh.actors.transport import DEFAULT_ADDRESS
from mnemesh.actors.wire import Wire
from mnemesh.core.progress import Progress, silent
from mnemesh.engine.engine import Engine
from mnemesh_transport import discovery
from mnemesh_transport.addresses import reachable_at, split_address
from mnemesh_transport.handshake import Side, Steps
from mnemesh_transport.link import Network

# A round leaves the two sides unequal only if one wrote meanwhile, or lacks what nobody here has.
_ROUNDS = 3
_FAREWELL_SECONDS = 5.0
_SAVE_WAIT_SECONDS = 30.0


@dataclass(frozen=True)
class Exchanged:
    device: bytes
    received: int
    sent: int
    in_sync: bool


async def exchange(
    engine: Engine,
    network: Network,
    addresses: Sequence[str],
    steps: Callable[[Side], Steps],
    progress: Progress = silent,
    threads: Threads | None = None,
) -> Exchanged:
    """Returns once each side has committed all that the other had."""
    threads = threads or Threads()
    gossiper = Gossiper(engine, threads)

    async def dial(task_status: trio.TaskStatus[Wire]) -> None:
        await Links(engine, gossiper, network, threads).dial(addresses, steps, task_status.started)

    try:
        async with supervised([gossiper], engine.runtime.chance) as nursery:
            wire: Wire = await nursery.start(dial)
            in_sync = await _reconcile(engine, gossiper, wire, progress, threads)
            wire.end("the exchange is over", grace=_FAREWELL_SECONDS)
            await wire.closed.wait()
    finally:
        # A join that is cut short must still leave the inviter's address behind.
        await gossiper.save_peers(_SAVE_WAIT_SECONDS)
    return Exchanged(wire.met.device, wire.session.received, wire.session.sent, in_sync)


def nearby(engine: Engine) -> list[str]:
    """Where mDNS finds members now, for when one is no longer where it was."""
    with engine.store.read() as view:
        secret = discovery.secret_of(view)
    if not (secret and engine.settings.discovery):
        return []
    return discovery.look_around(
        secret, reachable_at(*split_address(engine.settings.listen or DEFAULT_ADDRESS))
    )


async def _reconcile(
    engine: Engine, gossiper: Gossiper, wire: Wire, progress: Progress, threads: Threads
) -> bool:
    def round_is_over() -> bool:
        if wire in gossiper.wires and wire.session.expected:
            progress("Syncing", wire.session.received, max(wire.session.received, wire.session.expected))
        return wire.idle

    def is_in_sync() -> bool:
        with engine.store.read() as view:
            return view.fingerprint() == wire.session.fingerprint

    for round in range(_ROUNDS):
        if round:
            await gossiper.ask(Reconcile(wire))
        await wire.until(round_is_over)
        if await threads.offload(is_in_sync):
            return True
    return False
