"""The operations that import, export, compare and migrate. Their workings load only when one is called."""

import io
import os
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypedDict, Unpack

from mnemesh.core import checks
from mnemesh.core.bulk import in_bulk
from mnemesh.interchange.reports import Diff, Exported, Imported, Migrated, PastImport, Upload
from mnemesh.memory.lookup import where
from mnemesh.memory.operation import Context, operation
from mnemesh.recall.filters import Filter
from mnemesh_storage.errors import InvalidInput, NotAllowed

if TYPE_CHECKING:
    from mnemesh.interchange.diff.sides import Side
    from mnemesh.interchange.source import Source

FilePath = str | os.PathLike[str]
REQUESTS_A_SECOND = 10.0
_BYTES_AN_ITEM = 100


class Placement(TypedDict, total=False):
    """Where imported memories go, and how."""

    agent: str | None
    project: str | None
    tags: Sequence[str] | None
    prune: bool
    allow_secrets: bool


class Selection(TypedDict, total=False):
    """The filters of `list`. Without `agent`, every agent's memories pass."""

    agent: str | None
    project: str | None
    tags: Sequence[str] | None
    tier: str | None
    kind: str | None
    source: str | None
    speaker: str | None
    session: str | None
    metadata: Mapping[str, Any] | None
    since: datetime | str | None
    until: datetime | str | None


@operation("writes", exposure="local", slow=True)
def import_file(
    context: Context,
    path: FilePath,
    *,
    format: str | None = None,
    dry_run: bool = False,
    **placement: Unpack[Placement],
) -> Imported:
    """Import a file, a folder of notes or a zip archive, all or nothing. Importing it again adds nothing.

    `agent` receives everything, whatever agents the file names. `prune` forgets what an earlier import
    of this file brought and it no longer holds. Secrets are redacted unless `allow_secrets`.
    """
    from mnemesh.interchange.source import open_path

    file = Path(path).expanduser()
    return _import(context, file.resolve().name, open_path(file), format, dry_run, placement)


@operation("writes", exposure="owner", slow=True)
def import_upload(
    context: Context,
    file: Upload,
    *,
    format: str | None = None,
    dry_run: bool = False,
    agent: str | None = None,
    project: str | None = None,
    tags: Sequence[str] | None = None,
    prune: bool = False,
    allow_secrets: bool = False,
) -> Imported:
    """Import a file's content, all or nothing. With `dry_run`, only say what would happen."""
    placement = Placement(agent=agent, project=project, tags=tags, prune=prune, allow_secrets=allow_secrets)
    return _import(context, file.name, _opened(file), format, dry_run, placement)


@operation("reads", exposure="owner")
def imports(context: Context) -> list[PastImport]:
    """The imports made on this device that can be undone, the latest first."""
    from mnemesh.interchange.journal import past_imports

    _require_owner(context)
    with context.engine.store.read() as view:
        return past_imports(view)


@operation("removes", exposure="owner", slow=True)
def undo_import(context: Context, id: str | None = None) -> PastImport:
    """Undo an import, by default the latest: what it added is forgotten, what it changed goes back."""
    from mnemesh.interchange.journal import undo

    _require_owner(context)
    with context.engine.change(context.agent) as changes, context.engine.read() as reading:
        return undo(changes, reading, id, context.progress)


@operation("reads", exposure="local", slow=True)
def export(
    context: Context,
    target: FilePath | IO[bytes],
    *,
    format: str | None = None,
    **selection: Unpack[Selection],
) -> Exported:
    """Write memories, unencrypted, to a binary stream or to a file that only its owner can read.

    The format is mnemesh (lossless, with history), jsonl (the same, as JSON Lines), mnemo, csv, markdown or
    parquet; by default, the one that the file's name suggests. Without filters, everything is written.
    """
    from mnemesh.interchange.exporting import write_out
    from mnemesh.interchange.writers import format_for, output_file

    chosen = _chosen(context, selection)
    if not isinstance(target, str | os.PathLike):
        with context.engine.read() as reading:
            return write_out(reading, chosen, format_for("", format), target, context.progress)
    path = Path(target).expanduser()
    format = format_for(path.name, format)
    with output_file(path, context.engine.settings) as stream:
        return replace(export(context, stream, format=format, **selection), path=str(path))


@operation("reads", exposure="owner", slow=True)
def export_download(
    context: Context,
    format: str = "mnemesh",
    *,
    agent: str | None = None,
    project: str | None = None,
    tags: Sequence[str] | None = None,
    tier: str | None = None,
    kind: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
) -> Exported:
    """An export as `file`, in the format mnemesh (lossless), jsonl, mnemo, csv, markdown or parquet."""
    from mnemesh.interchange.writers import SUFFIXES

    stream = io.BytesIO()
    selection = Selection(
        agent=agent, project=project, tags=tags, tier=tier, kind=kind, since=since, until=until
    )
    exported = export(context, stream, format=format, **selection)
    name, data = f"memories{SUFFIXES[exported.format]}", stream.getvalue()
    file = Upload.of(name, data) if exported.format == "parquet" else Upload(name, data.decode())
    return replace(exported, file=file)


@operation("reads", exposure="local", slow=True)
def diff(context: Context, before: FilePath, after: FilePath = "now", *, html: bool = False) -> Diff:
    """What was added, removed and changed between two of: a file, an agent, a time, or AGENT@TIME.

    A time is `now`, ISO 8601, or an age such as `7d`. `agent:NAME` is the agent even if a file has that name.
    """
    _require_owner(context)
    return _diff(context, [_local_side(context, before), _local_side(context, after)], html)


@operation("reads", exposure="owner", slow=True)
def compare(
    context: Context,
    before: str | Upload,
    after: str | Upload = "now",
    *,
    html: bool = False,
    limit: int | None = None,
) -> Diff:
    """What was added, removed and changed between two of: an upload, an agent, a time, or AGENT@TIME.

    A time is `now`, ISO 8601, or an age such as `7d`. `html` adds a report as one page. `limit` shortens
    each list, but not `counts`.
    """
    from mnemesh.interchange.diff.sides import from_file

    _require_owner(context)
    most = None if limit is None else checks.whole(limit, "limit")
    sides = [s if isinstance(s, str) else from_file(context, s.name, _opened(s)) for s in (before, after)]
    found = _diff(context, sides, html)
    return replace(found, **{part: getattr(found, part)[:most] for part in (*found.counts, "graph")})


@operation("writes", exposure="local", slow=True)
def migrate_from(
    context: Context,
    service: str,
    *,
    url: str | None = None,
    key: str | None = None,
    user: str | None = None,
    remote_agent: str | None = None,
    rate: float = REQUESTS_A_SECOND,
    dry_run: bool = False,
    **placement: Unpack[Placement],
) -> Imported:
    """Import all that a live mem0 or letta holds for a user or an agent. The service is only read."""
    from mnemesh.interchange.importing import bring_in
    from mnemesh.interchange.incoming import Options, from_collection
    from mnemesh.interchange.services import connect

    _require_owner(context)
    options = Options(default_agent=context.agent, **placement)
    with connect(service, url=url, key=key, user=user, remote_agent=remote_agent, rate=rate) as client:
        report = Imported(source=client.name, format=client.format, dry_run=dry_run)
        return bring_in(
            context, from_collection(client.items(), client.format, client.format), options, report
        )


@operation("reads", exposure="local", slow=True)
def migrate_to(
    context: Context,
    service: str,
    *,
    url: str | None = None,
    key: str | None = None,
    user: str | None = None,
    remote_agent: str | None = None,
    rate: float = REQUESTS_A_SECOND,
    dry_run: bool = False,
    all_agents: bool = False,
    **selection: Unpack[Selection],
) -> Migrated:
    """Copy this agent's live memories, unencrypted, to mem0 or letta. Running it again adds nothing."""
    from mnemesh.interchange.migrating import send
    from mnemesh.interchange.services import connect

    if not all_agents:
        selection["agent"] = selection.get("agent") or context.agent
    chosen = _chosen(context, selection)
    with context.engine.read() as reading:
        records = list(reading.stream(reading.index.select(chosen, reading.now, order="oldest")))
    with connect(service, url=url, key=key, user=user, remote_agent=remote_agent, rate=rate) as client:
        return send(client, records, Migrated(service=client.name, dry_run=dry_run), context.progress)


class InterchangeOperations:
    import_file = import_file
    import_upload = import_upload
    imports = imports
    undo_import = undo_import
    export = export
    export_download = export_download
    diff = diff
    compare = compare
    migrate_from = migrate_from
    migrate_to = migrate_to


def _require_owner(context: Context) -> None:
    if context.confined:
        raise NotAllowed(f"this caller is confined to the agent {context.agent!r}")


def _opened(file: Upload) -> "list[Source]":
    from mnemesh.interchange.source import open_bytes

    name = checks.name(file.name, "the file's name")
    try:
        data = b64decode(file.content, validate=True) if file.encoding == "base64" else file.content.encode()
    except ValueError:
        raise InvalidInput(f"{name}: its content is not valid {file.encoding}") from None
    return open_bytes(name, data)


def _import(
    context: Context,
    name: str,
    sources: "list[Source]",
    format: str | None,
    dry_run: bool,
    placement: Placement,
) -> Imported:
    from mnemesh.interchange.importing import bring_in
    from mnemesh.interchange.incoming import Options, items_in

    _require_owner(context)
    report = Imported(source=name, format="", dry_run=dry_run)
    options = Options(default_agent=context.agent, **placement)
    with in_bulk(sum(len(source.data) for source in sources) // _BYTES_AN_ITEM):
        return bring_in(context, items_in(sources, format, report), options, report)


def _chosen(context: Context, selection: Selection) -> Filter:
    filters: dict[str, Any] = dict(selection)
    agent = checks.optional_name(filters.pop("agent", None), "agent")
    if context.confined and agent not in (None, context.agent):
        _require_owner(context)
    everyone = agent is None and not context.confined
    return where(replace(context, agent=agent or context.agent), all_agents=everyone, **filters)


def _local_side(context: Context, name: FilePath) -> "Side | str":
    from mnemesh.interchange.diff.sides import from_file
    from mnemesh.interchange.source import open_path

    if isinstance(name, str) and not os.path.exists(name):  # noqa: PTH110 (a time is no valid path on Windows)
        return name
    return from_file(context, str(name), open_path(Path(name)))


def _diff(context: Context, sides: Sequence["Side | str"], html: bool) -> Diff:
    """Each side is a file that has been read, or names a part of the store."""
    from mnemesh.interchange.diff import compare, page
    from mnemesh.interchange.diff.sides import from_store

    names = [side for side in sides if isinstance(side, str)]
    stored = iter(from_store(context, *names) if names else ())
    before, after = (next(stored) if isinstance(side, str) else side for side in sides)
    with in_bulk(len(before.records) + len(after.records)):
        found = compare.compare(before, after)
    found.html = page.render(found) if html else None
    return found
