"""Runs a node with its network and its HTTP server, until it is told to stop."""

import logging
import signal
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio
from hypercorn.config import Config

from mnemesh.actors.node import Node
from mnemesh.actors.serving import run_network
from mnemesh.actors.supervisor import task_group
from mnemesh.core.settings import Settings
from mnemesh.engine.home import open_engine
from mnemesh.memory.chores import SERVER_CHORES
from mnemesh.sdk.callers import Service
from mnemesh.web.address import announced
from mnemesh.web.app import application
from mnemesh.web.bearers import Bearers
from mnemesh.web.connections import serve_connections
from mnemesh.web.gate import is_loopback
from mnemesh.web.mcp import McpEndpoint
from mnemesh.web.metrics import Metrics
from mnemesh_storage.errors import InvalidInput, Unavailable
from mnemesh_transport.addresses import join_address, split_address

DEFAULT_ADDRESS = "127.0.0.1:7454"

log = logging.getLogger("mnemesh")


@dataclass(frozen=True)
class WebOptions:
    hosts: Sequence[str] = ()
    """More names to answer to, such as a reverse proxy's."""
    certificate: Path | None = None
    key: Path | None = None
    all_tools: bool = False


def serve(
    settings: Settings, ready: Callable[[str], object] = lambda url: None, options: WebOptions | None = None
) -> None:
    """Run until SIGINT or SIGTERM. `ready` is given the URL once it answers, and must not block."""
    options = options or WebOptions()
    config = _config(options)
    with _listen(settings.http) as listener:
        engine = open_engine(settings)
        try:
            trio.run(_run, Node(engine, SERVER_CHORES), listener, config, ready, options)
        finally:
            engine.close(finish=False)


async def _run(
    node: Node, listener: socket.socket, config: Config, ready: Callable[[str], object], options: WebOptions
) -> None:
    settings, metrics = node.engine.settings, Metrics()
    host, port = listener.getsockname()[:2]
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http{'s' * config.ssl_enabled}://{join_address(reachable, port)}"
    if not is_loopback(host) and not config.ssl_enabled:
        log.warning("HTTP on %s is not encrypted: give --cert and --key, or use a proxy that is", host)
    with (
        trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals,
        closing(Bearers(node)) as bearers,
    ):
        async with node.running(), task_group() as nursery:
            named = split_address(settings.http or DEFAULT_ADDRESS)[0]
            service = Service(node, metrics.timed)
            mcp = McpEndpoint(service, nursery, options.all_tools)
            app = application(service, bearers, metrics, mcp, host, (named, *options.hosts))
            nursery.start_soon(serve_connections, app, config, listener)
            with announced(settings, url):
                await nursery.start(partial(run_network, node, preferred=True))
                log.info("REST, MCP and the dashboard are at %s", url)
                ready(url)
                await anext(signals)


def _listen(address: str | None) -> socket.socket:
    host, port = split_address(address or DEFAULT_ADDRESS)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if address:
            cause = (error.strerror or str(error)).partition(" (while")[0]
            raise Unavailable(
                f"cannot serve HTTP on {address}: {cause}; choose another with --http"
            ) from None
    log.warning("%s is taken, so HTTP is on a free port; set `http` to choose one", DEFAULT_ADDRESS)
    return _listen(join_address(host, 0))


def _config(options: WebOptions) -> Config:
    config = Config()
    config.errorlog = logging.getLogger("mnemesh.http")
    config.errorlog.setLevel(logging.WARNING)
    config.include_server_header = False
    config.keep_alive_timeout, config.keep_alive_max_requests = 120, 1_000_000
    config.alpn_protocols = ["http/1.1"]
    if options.certificate:
        config.certfile, config.keyfile = str(options.certificate), str(options.key or options.certificate)
        try:
            config.create_ssl_context()
        except ssl.SSLError:
            raise InvalidInput(f"{options.certificate} and its key are not a matching PEM pair") from None
    elif options.key:
        raise InvalidInput("--key needs --cert")
    return config
