"""Commands that bring devices together."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from mnemesh.cli.common import command, opened, show, text_or_stdin
from mnemesh.cli.secrets import offer_phrase
from mnemesh.cli.terminal import note, say, table, when
from mnemesh_storage.errors import Unavailable

if TYPE_CHECKING:
    from mnemesh.memory.remotes import Synced
    from mnemesh.sdk.memory import Memory

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Only count what would move to and from remotes."
)


@command()
@click.option("--role", type=click.Choice(["writer", "reader"]), default="writer", show_default=True)
@click.option("--expires-in", type=int, default=900, show_default=True, metavar="SECONDS")
@click.option("--no-wait", is_flag=True, help="Exit at once; a later `sync` or `serve` admits the device.")
def invite(role: str, expires_in: int, no_wait: bool) -> None:
    """Print a code with which another device can join. If no node is running, wait for it."""
    with opened() as memory:
        offer_phrase(memory)
        invitation = memory.invite(role="reader" if role == "reader" else "writer", expires_in=expires_in)
        show(invitation, lambda invitation: say(invitation.code))
        note(f"On the other device, before {when(invitation.expires)}, run: mnemesh join CODE")
        if no_wait:
            if memory.remotes():
                note("Then run `mnemesh sync` here, and `mnemesh join CODE` there once more.")
        elif memory._background.node.transport:
            note("Waiting for it to join...")
            note(f"{_await_joiner(memory, invitation.code)} has joined.")


@command()
@click.argument("code", nargs=-1, required=True)
@click.option("--name", help="What other devices call this one. Default: its present name.")
@click.option(
    "--remote", metavar="NAME", help="Go through this remote, without dialling the inviting device."
)
@click.option(
    "--wait",
    type=int,
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="For an answer through a remote.",
)
def join(code: tuple[str, ...], name: str | None, remote: str | None, wait: int) -> None:
    """Join the mesh that made the invite CODE, bringing this device's memories."""
    from mnemesh.engine.follower import followed

    with opened(device_name=name) as memory:
        engine = memory._context.engine
        with followed(engine.store, engine.model):
            synced = memory.join(text_or_stdin("".join(code)), remote=remote, wait=wait)
        memory.settle()
    through = "" if synced.device else "through "
    rest = f"but {synced.error}" if synced.error else "and caught up"
    show(synced, lambda synced: say(f"Joined {through}{synced.name}, {rest}."))


@command()
@click.argument("remote", required=False)
@dry_run_option
def sync(remote: str | None, dry_run: bool) -> None:
    """Exchange everything with one device or REMOTE, or else with all that answer."""
    _exchange(lambda memory: memory.sync(remote, dry_run=dry_run), dry_run)


@command()
@click.argument("remote", required=False)
@dry_run_option
def push(remote: str | None, dry_run: bool) -> None:
    """Send REMOTE, or each remote, what it lacks."""
    _exchange(lambda memory: memory.push(remote, dry_run=dry_run), dry_run)


@command()
@click.argument("remote", required=False)
@dry_run_option
def pull(remote: str | None, dry_run: bool) -> None:
    """Take in what REMOTE, or each remote, has for this device."""
    _exchange(lambda memory: memory.pull(remote, dry_run=dry_run), dry_run)


def _exchange(operation: Callable[["Memory"], list["Synced"]], dry_run: bool) -> None:
    with opened() as memory:
        results = operation(memory)
        if not dry_run and any(result.received for result in results):
            memory.settle()
    show(results, partial(print_synced, dry_run=dry_run))


def print_synced(results: list["Synced"], *, dry_run: bool = False) -> None:
    done = "nothing was changed" if dry_run else "exchanged"
    table(
        ["with", *(["to receive", "to send"] if dry_run else ["received", "sent"]), "result"],
        ([r.name, r.received, r.sent, _verdict(r) or done] for r in results),
    )
    for result in results:
        if result.error:
            note(f"{result.name}: {result.error}")


def _verdict(result: "Synced") -> str | None:
    return "in sync" if result.in_sync else None if result.reached else "failed"


def _await_joiner(memory: "Memory", code: str) -> str:
    """The joiner's name, once its first link has ended."""
    from mnemesh_transport.invite import Invite, issued

    engine, key = memory._context.engine, Invite.parse(code).key.id
    while True:
        with engine.store.read() as view:
            record = issued(view)[key]
        if record.joiner and record.finished:
            return next(device.name for device in memory.devices() if device.id == record.joiner.hex())
        if not record.joiner and not record.is_open(engine.runtime.now()):
            raise Unavailable("the invite expired before any device joined")
        time.sleep(0.05)


COMMANDS = [invite, join, sync, push, pull]
