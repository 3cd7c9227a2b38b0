"""`legacy-bridge serve`"""

import asyncio
import os
import signal
import sys
from typing import TYPE_CHECKING

import click

from bridge.cli.options import os_user, with_settings

if TYPE_CHECKING:
    from bridge.settings import Settings


@click.command("serve")
@with_settings
def command(settings: "Settings") -> None:
    """Offer the backend's tools to an MCP client, over standard input and output."""
    # Not asyncio.run, which would wait for a thread that is still reading our input or a dead backend's reply.
    asyncio.new_event_loop().run_until_complete(_serve(settings))
    click.get_current_context().find_root().call_on_close(_exit_now)


async def _serve(settings: "Settings") -> None:
    from bridge.wiring import open_bridge

    async with open_bridge(settings) as bridge:
        from bridge.server.stdio import serve_stdio

        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            try:
                loop.add_signal_handler(number, stop.set)
            except NotImplementedError:  # Windows
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        serving = asyncio.create_task(serve_stdio(bridge.toolbox, os_user()))
        serving.add_done_callback(lambda _: stop.set())
        await stop.wait()
    if serving.done():
        serving.result()
    else:
        await asyncio.sleep(0.1)  # for the answers to writes that have just ended


def _exit_now() -> None:
    sys.stderr.flush()
    os._exit(0)
