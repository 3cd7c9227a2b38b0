"""`legacy-bridge demo`"""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bridge.cli.escaping import escape_controls


@click.command("demo")
def command() -> None:
    """Tell the whole story through a real MCP client, then exit. It runs on a stand-in backend in a temporary folder,
    and leaves nothing behind. Exits with 1 if a step does not go as told."""
    from bridge.cli.demo.story import DemoFailed

    with TemporaryDirectory(prefix="legacy-bridge-demo-") as folder:
        try:
            asyncio.run(_run_demo(Path(folder)))
        except DemoFailed as error:
            raise click.ClickException(escape_controls(f"the demo did not go as told: {error}")) from error
        except asyncio.CancelledError as error:
            raise click.Abort from error


async def _run_demo(folder: Path) -> None:
    from bridge.cli.demo import story
    from bridge.cli.demo.stand_in import on_the_stand_in
    from bridge.settings import Settings

    def first_scene() -> None:
        """Uses its own stand-in, so that its draft and its burst do not affect the other scenes."""
        with on_the_stand_in(Settings().but("state", location=str(folder / "raw"))) as raw:
            assert raw.backend.endpoint
            story.without_the_bridge(narrator, raw.backend.endpoint)

    _cancel_on_sigterm()
    narrator = story.Narrator()
    # Run the first scene meanwhile: importing the client and starting the bridge take about as long.
    first_scene_done = asyncio.get_running_loop().run_in_executor(None, first_scene)

    from mcp import MCPError

    from bridge.workbench.rehearsal.mcp_client import connect

    try:
        async with connect("--demo", "--state", str(folder / "bridged")) as agent:
            await first_scene_done
            await story.with_the_bridge(narrator, agent)
    except MCPError as error:
        raise story.DemoFailed(f"the bridge stopped answering ({error})") from error


def _cancel_on_sigterm() -> None:
    """Treat SIGTERM like Ctrl-C, so that the child processes and the folder are cleaned up."""
    task = asyncio.current_task()
    assert task
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
