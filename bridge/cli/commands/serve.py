"""`legacy-bridge serve`"""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

import click

from bridge.cli.shared_flags import os_user, with_settings
from bridge.errors import UsageError
from bridge.settings import Settings

_HTTP_DRAIN_SECONDS = 15.0
_M_MMAP_THRESHOLD = -3  # from malloc.h
_TERMINAL_HINT = (
    "waiting for an MCP client on standard input; Ctrl-C stops it.\n"
    "A client starts this command itself: `legacy-bridge connect` sets that up. To try it, use `inspect` and `call`."
)


@click.command("serve")
@click.option("--http", "address", metavar="HOST:PORT", help="Serve Streamable HTTP at /mcp. Port 0 takes a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this Host header. Repeatable.")
@with_settings
def command(settings: Settings, address: str | None, allow_host: tuple[str, ...]) -> None:
    """Offer the backend's tools to MCP clients: over standard input and output, unless --http is given."""
    if allow_host and address is None:
        raise UsageError("--allow-host is for a server on HTTP: give --http too, or leave it out")
    settings = settings.but("http", hosts=[*settings.http.hosts, *allow_host])
    sys.setswitchinterval(0.001)  # while a thread decodes a huge reply, the event loop waits this long at each step
    # Not asyncio.run, which would wait for a thread that is still reading our input or a dead backend's reply.
    asyncio.new_event_loop().run_until_complete(
        _over_stdio(settings) if address is None else _over_http(settings, address)
    )
    click.get_current_context().find_root().call_on_close(_exit_now)


async def _over_stdio(settings: Settings) -> None:
    with _permanent_imports():
        from bridge.server.transports.stdio import serve_stdio
        from bridge.wiring import open_bridge

    keep_large_buffers_off_the_heap()
    async with open_bridge(settings) as bridge:
        if sys.stdin.isatty():
            _log(_TERMINAL_HINT)
        _warn_if_closed(settings)
        serving = await _until_stopped(serve_stdio(bridge.toolbox, os_user()))
    await _finish(serving)


async def _over_http(settings: Settings, address: str) -> None:
    with _permanent_imports():
        from bridge.server.transports.log_limit import limit_server_logs
        from bridge.server.transports.streamable_http import HttpServer
        from bridge.store.state import is_redis
        from bridge.wiring import open_bridge

    keep_large_buffers_off_the_heap()
    limit_server_logs()
    server = HttpServer(address, settings.http)
    async with open_bridge(settings, server.metrics) as bridge:
        _log(f"serving MCP at {server.url}")
        _warn_if_closed(settings)
        replicated = is_redis(settings.state.location)
        serving = await _until_stopped(server.serve(bridge.toolbox, bridge.engine, os_user(), replicated=replicated))
        await server.drain(_HTTP_DRAIN_SECONDS)
    await _finish(serving)


def _warn_if_closed(settings: Settings) -> None:
    if not (settings.tools.toolset or settings.tools.read or settings.tools.write):
        _log("every operation is closed, so an agent can call none. Open some with --read and --write.")


def _log(line: str) -> None:
    click.echo(f"legacy-bridge: {line}", err=True)


@contextmanager
def _permanent_imports() -> Iterator[None]:
    """Imported objects live until exit, so keep the garbage collector from scanning them, now or during a call."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_large_buffers_off_the_heap() -> None:
    """Pin glibc's mmap threshold at its default. Left to rise, it lets buffers and results fragment the heap."""
    import ctypes

    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


async def _until_stopped(serve: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Return when serving ends or a signal comes. After a signal the task runs on, to answer calls under way."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        try:
            loop.add_signal_handler(number, stop.set)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    serving = asyncio.create_task(serve)
    serving.add_done_callback(lambda _: stop.set())
    await stop.wait()
    return serving


async def _finish(serving: asyncio.Task[None]) -> None:
    if serving.done():
        serving.result()
    else:
        await asyncio.sleep(0.2)  # for the answers to calls that have just ended


def _exit_now() -> None:
    """Flush the traces and exit, without waiting for blocked threads."""
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    if hasattr(provider, "force_flush"):
        provider.force_flush(2000)
    sys.stderr.flush()
    os._exit(0)
