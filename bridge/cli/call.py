"""`legacy-bridge call`"""

import asyncio
import json
import sys
from typing import TYPE_CHECKING

import click

from bridge.cli.options import json_flag, os_user, with_settings
from bridge.errors import Json, UsageError
from bridge.plain import unrounded

if TYPE_CHECKING:
    from bridge.server.toolbox import Answer
    from bridge.settings import Settings


@click.command("call")
@click.argument("tool")
@click.option(
    "--args", "text", default="{}", metavar="JSON", help="The arguments as an object; - reads them from input."
)
@click.option("--envelopes", is_flag=True, help="Also show each request and reply, on standard error.")
@json_flag
@with_settings
def command(settings: "Settings", tool: str, text: str, envelopes: bool, as_json: bool) -> None:
    """Call TOOL once, by the same path as an agent, and print its answer. Exits with 1 if that is an error.

    Unlike an agent, it waits for a long write to end, and prints a large result whole. --json prints one line.
    """
    answer = asyncio.run(_call(settings, tool, read_arguments(text), envelopes))
    click.echo(answer.text if as_json else json.dumps(answer.data, indent=2, ensure_ascii=False))
    sys.exit(1 if answer.is_error else 0)


async def _call(settings: "Settings", tool: str, arguments: dict[str, Json], envelopes: bool) -> "Answer":
    from bridge.cli.envelopes import print_envelope
    from bridge.request import Request
    from bridge.wiring import open_bridge

    async with open_bridge(settings, recovering=False) as bridge:
        bridge.backend.observer = print_envelope if envelopes else None
        answer = await bridge.toolbox.call(tool, arguments, Request(os_user(), in_person=True))
    if answer.is_error and answer.data["error"] == "unknown_tool":
        raise UsageError(f"{answer.data['meaning']} {answer.data['remediation']}")
    return answer


def read_arguments(text: str) -> dict[str, Json]:
    """The value of --args."""
    try:
        arguments = json.loads(sys.stdin.read() if text == "-" else text, parse_float=unrounded)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--args is not valid JSON ({error}): write it like '{{\"customer_id\": 1001}}'") from error
    if not isinstance(arguments, dict):
        raise UsageError("--args must be a JSON object, like '{\"customer_id\": 1001}'")
    return arguments
