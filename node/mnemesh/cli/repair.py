"""Commands for a dead or dying disk: backup, recover, verify, rebuild and doctor."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mnemesh.cli.common import command, opened, settings, show, yes_option
from mnemesh.cli.remotes import recover_from_remote, recovery_options
from mnemesh.cli.secrets import ask, read_phrase
from mnemesh.cli.terminal import interactive, note, one_line, say
from mnemesh_storage.errors import Damaged, Locked, MnemeshError

if TYPE_CHECKING:
    from mnemesh.trust.backups import BackedUp, Recovered
    from mnemesh.trust.doctor import Diagnosis
    from mnemesh.trust.repair import Verified

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_OUTCOMES = {
    "rejoined": "This device is a new admin of their mesh, under its recovery phrase.",
    "merged": "It was merged into this device's mesh.",
    "copied": "Only the memories were copied. Rejoining their mesh takes --phrase or an invite, and a home "
    "with no other members.",
}


@command()
@click.argument("file", type=click.Path(dir_okay=False))
def backup(file: str) -> None:
    """Write one encrypted FILE, which the recovery phrase or MNEMESH_PASSPHRASE opens."""
    with opened() as memory:
        typed = None
        if (
            interactive()
            and not memory._context.engine.settings.passphrase
            and not memory.status().phrase_saved
        ):
            typed = ask("Passphrase for this backup", twice=True)
        written = memory.backup(file, passphrase=typed)
    show(written, _print_backup)


@command()
@click.argument("source")
@click.option(
    "--phrase", is_flag=True, help="Use the recovery phrase, which is asked for or read from stdin."
)
@click.option("--partial", is_flag=True, help="Take what can be read of a damaged backup.")
@click.option("--name", help="What other devices call this one. Default: the host name.")
@yes_option
@recovery_options
def recover(source: str, phrase: bool, partial: bool, name: str | None, yes: bool, **remote: Any) -> None:
    """Merge a backup, a copy of a store/ or a remote's URL into this home."""
    if "://" in source:
        recover_from_remote(source, yes, name=name, **remote)
        return
    words, passphrase = _what_opens(Path(source).expanduser(), phrase)
    _make_home(name)
    with opened(device_name=name) as memory:
        recovered = memory.recover(source, phrase=words, passphrase=passphrase, partial=partial)
    show(recovered, _print_recovered)


@command()
def verify() -> None:
    """Check every signature, hash and chain, and repair what fails. It exits non-zero if anything did."""
    logging.getLogger("mnemesh").setLevel(logging.ERROR)  # The result names each repair.
    with opened() as memory:
        found = memory.verify()
    show(found, _print_verified)
    if not found.ok:
        raise Damaged(_faults(found))


@command()
@click.option("--keep-vectors", is_flag=True, help="Do not embed everything again.")
def rebuild(keep_vectors: bool) -> None:
    """Make all derived data again from the log."""
    with opened() as memory:
        rebuilt = memory.rebuild(keep_vectors=keep_vectors)
    show(rebuilt, lambda it: say(f"Rebuilt {it.records:,} records; the digest is {it.digest}."))


@command()
def doctor() -> None:
    """Check the store, keys, model, ports, peers and clock, and say what to do."""
    from mnemesh.trust.doctor import Check, Diagnosis

    try:
        with opened() as memory:
            diagnosis = memory.doctor()
    except MnemeshError as error:
        diagnosis = Diagnosis(
            False, [Check("keys" if isinstance(error, Locked) else "store", "failed", str(error))]
        )
    show(diagnosis, _print_diagnosis)
    if not diagnosis.ok:
        raise MnemeshError(next(check.detail for check in diagnosis.checks if check.state == "failed"))


def _what_opens(source: Path, use_phrase: bool) -> tuple[str | None, str | None]:
    """The recovery phrase or a passphrase, where one must be asked for."""
    from mnemesh.trust.backups import store_at
    from mnemesh_storage.backup import Backup

    has_passphrase = False
    if not store_at(source):
        with source.open("rb") as file:
            has_passphrase = Backup(file).has_passphrase
    if use_phrase or (interactive() and not has_passphrase):
        return read_phrase(), None
    return None, ask("The backup's passphrase") if interactive() and not settings().passphrase else None


def _make_home(name: str | None) -> None:
    """Here MNEMESH_PASSPHRASE is the backup's, so it does not lock a home that is new."""
    from mnemesh.core.runtime import Runtime
    from mnemesh.engine.home import has_store, open_store

    home = replace(settings(device_name=name), passphrase=None)
    if not has_store(home):
        open_store(home, Runtime()).close()


def _print_backup(written: "BackedUp") -> None:
    say(
        f"Wrote {written.path} ({written.bytes:,} bytes). The {' or the '.join(written.opens_with)} opens it."
    )
    if written.wanted:
        note(f"It lacks {written.wanted:,} parts of the log, which this device has not received.")


def _print_recovered(recovered: "Recovered") -> None:
    say(f"Recovered; memories here: {recovered.memories:,}. {_OUTCOMES[recovered.outcome]}")
    if recovered.skipped or recovered.wanted:
        note("Some of the log was damaged or missing, so memories may be absent or out of date.")
    for id in recovered.unerased:
        note(f"Its source has erased a memory that is still here; an admin can run `mnemesh erase {id}`.")
    if recovered.outcome == "rejoined" and recovered.peers:
        names = ", ".join(f"{peer.name} ({peer.id[:8]})" for peer in recovered.peers)
        note(f"Its other members: {names}. Run `mnemesh sync`, and only then `mnemesh revoke` a dead one:")
        note("whatever it did that this device has not seen would not count. Revoke a stolen one at once.")


def _print_verified(found: "Verified") -> None:
    if found.ok:
        say(f"All is intact (segments: {found.segments:,}; records: {found.records:,}).")


def _faults(found: "Verified") -> str:
    faults = [f"repaired damage to {', '.join(found.repaired)}"] if found.repaired else []
    missing = [f"{count:,} {kind} were destroyed" for kind, count in found.lost.items()]
    missing += [f"{found.wanted:,} parts of the log are missing"] * bool(found.wanted)
    missing += [f"the log lacks changes to {found.unlogged:,} memories"] * bool(found.unlogged)
    advice = "`mnemesh sync` or `mnemesh recover` may bring them back" if missing else "nothing was lost"
    return "; ".join([*faults, *missing, advice])


def _print_diagnosis(diagnosis: "Diagnosis") -> None:
    for check in diagnosis.checks:
        state = click.style(f"{check.state:<8}", fg=_COLOURS[check.state])
        click.echo(f"{state} {check.name:<6} {one_line(check.detail)}")
        if check.advice:
            click.echo(f"{'':<16}{one_line(check.advice)}")


COMMANDS = [backup, recover, verify, rebuild, doctor]
