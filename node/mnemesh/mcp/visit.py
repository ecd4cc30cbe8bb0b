"""What a tool call or a resource does for one client, whichever transport carried it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from mnemesh.mcp import briefings
from mnemesh.mcp.replies import Writer
from mnemesh.mcp.tools import Tool
from mnemesh.memory.listing import get
from mnemesh.sdk.callers import Caller, Service
from mnemesh.sdk.schemas import parameters
from mnemesh_storage.errors import InvalidInput, NotFound

_LIMIT = 30
_LARGEST_LIMIT = 200


@dataclass(frozen=True)
class Visit:
    service: Service
    caller: Caller
    project: str | None
    """What "." stands for."""
    client: str
    """The source of what it saves, unless it names one."""

    async def use(self, tool: Tool, given: Mapping[str, Any]) -> str:
        tool.require_listed(given)
        arguments = self._completed(tool, {name: value for name, value in given.items() if value is not None})
        reply = partial(tool.reply, self._writer)
        if tool.operation is get:
            reply = partial(self._writer.whole, offset=_count(arguments.pop("offset", 0), "offset"))
        return await self.service.call(self.caller, tool.operation, arguments, reply)

    async def read(self, uri: str) -> str:
        _, name, path, query, _ = urlsplit(uri) if uri.startswith("mnemesh://") else [""] * 5
        if name == "memory":
            whole = partial(self._writer.whole, offset=0)
            return await self.service.call(self.caller, get, {"id": path.removeprefix("/")}, whole)
        if path or name not in briefings.BY_NAME:
            raise NotFound(f"there is no resource {uri!r:.80}")
        given = {"project": self.project} | dict(parse_qsl(query))
        return await self.service.call(self.caller, briefings.BY_NAME[name], given, str)

    @property
    def _writer(self) -> Writer:
        return Writer(self.caller.agent, self.service.node.engine.runtime.now())

    def _completed(self, tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
        takes = parameters(tool.operation)
        scoped = "project" in takes and tool.operation.effect == "reads"
        project = arguments.get("project", "." if scoped else None)
        if project in (".", "*"):
            arguments["project"] = self.project if project == "." else None
        # Reads filter by source, and an update would overwrite it.
        if "source" in takes and tool.operation.effect == "writes" and tool.name != "update":
            arguments.setdefault("source", self.client)
        if "limit" in takes:
            usual = takes["limit"].default if isinstance(takes["limit"].default, int) else _LIMIT
            arguments["limit"] = min(
                _count(arguments.get("limit", usual), "limit") or _LARGEST_LIMIT, _LARGEST_LIMIT
            )
        return arguments


def _count(value: Any, name: str) -> int:
    if not str(value).isdecimal() or len(str(value)) > 18:
        raise InvalidInput(f"{name} must be a whole number, 0 or more, not {value!r:.60}")
    return int(value)
