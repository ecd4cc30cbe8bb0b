"""`mnemesh mcp`: answers at once, opens the store behind that, and syncs while no `serve` does."""

import logging
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from mcp.server.stdio import stdio_server

from mnemesh.core.settings import Settings
from mnemesh.mcp.pipes import Pipes
from mnemesh.mcp.server import Request, build, client_name
from mnemesh_storage.errors import MnemeshError, Unavailable

if TYPE_CHECKING:
    from mnemesh.engine.engine import Engine
    from mnemesh.mcp.tools import Tool
    from mnemesh.mcp.visit import Visit
    from mnemesh.sdk.callers import Service

# Opening competes for the interpreter, so the handshake is given this long to itself.
_HANDSHAKE_SECONDS = 0.2
_OPENING_SECONDS = 30
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

log = logging.getLogger("mnemesh")


class StdioHost:
    def __init__(self, settings: Settings, *, all_tools: bool, read_only: bool) -> None:
        self._settings, self._all_tools, self._read_only = settings, all_tools, read_only
        self._wanted, self._tried = trio.Event(), trio.Event()
        self._service: Service | None = None
        self._failure: MnemeshError = Unavailable("the memory is not open")
        self._engine: Engine | None = None
        self._project: str | None = None

    def run(self, pipes: Pipes) -> None:
        # An editor repeats its signal within moments, which must not cut the last flush short.
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        try:
            trio.run(self._serve, pipes)
        finally:
            if self._engine:
                self._engine.close(finish=False)

    def tools(self, request: Request) -> Mapping[str, "Tool"]:
        from mnemesh.mcp.tools import toolbox

        return toolbox(everything=self._all_tools, read_only=self._read_only)

    async def visit(self, request: Request) -> "Visit":
        from mnemesh.mcp.visit import Visit
        from mnemesh.sdk.callers import Caller

        if self._service is None:
            self._wanted.set()
            with trio.move_on_after(_OPENING_SECONDS) as waiting:
                await self._tried.wait()
            if waiting.cancelled_caught:
                raise Unavailable("the memory is still being opened, or the keyring is asking the user")
        if self._service is None:
            raise self._failure.with_traceback(None)
        caller = Caller(self._settings.agent, confined=True, read_only=self._read_only)
        return Visit(self._service, caller, self._project, client_name(request))

    async def _serve(self, pipes: Pipes) -> None:
        server = build(self, read_only=self._read_only)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_stop_on_signal, nursery.cancel_scope)
            nursery.start_soon(self._run_node)
            async with stdio_server(pipes, pipes) as (incoming, outgoing):  # type: ignore[arg-type]
                await server.run(incoming, outgoing, server.create_initialization_options())
            nursery.cancel_scope.cancel()

    async def _run_node(self) -> None:
        with trio.move_on_after(_HANDSHAKE_SECONDS):
            await self._wanted.wait()
        engine = await self._open_when_possible()

        from mnemesh.actors.node import Node
        from mnemesh.actors.serving import run_network
        from mnemesh.memory.chores import SERVER_CHORES
        from mnemesh.sdk.callers import Service

        async with Node(engine, SERVER_CHORES).running() as node:
            self._service = Service(node)
            self._tried.set()
            await run_network(node)

    async def _open_when_possible(self) -> "Engine":
        """Each call tries a locked store again, so unlocking it needs no restart of the editor."""
        while True:
            try:
                return await trio.to_thread.run_sync(self._open, abandon_on_cancel=True)
            except MnemeshError as error:
                log.warning("%s", error)
                self._failure = error
            self._tried.set()
            self._wanted, self._tried = trio.Event(), trio.Event()
            await self._wanted.wait()

    def _open(self) -> "Engine":
        from mnemesh.engine.home import open_engine
        from mnemesh.text.projects import project_of

        with suppress(MnemeshError, OSError):
            self._project = project_of(Path.cwd())
        self._engine = open_engine(self._settings)
        return self._engine


async def _stop_on_signal(scope: trio.CancelScope) -> None:
    with trio.open_signal_receiver(*_STOP_SIGNALS) as signals:
        await anext(signals)
    scope.cancel()
