"""What a person is shown of a write that waits for their approval: its arguments, and its toolset's preview."""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable

from bridge.backends.explain import as_tool_error
from bridge.clock import timestamp
from bridge.contract.wording import clipped
from bridge.errors import Json
from bridge.writes.approval.quoting import as_json, as_outline, visible
from bridge.writes.journal import Journal
from bridge.writes.state_machine import Outcome
from bridge.writes.write import Write

MAX_DIALOG_CHARACTERS = 20_000
"""No client's dialog shows more, and nobody can agree to what they have not seen."""

_PREVIEW_SECONDS = 20.0  # leaves the person at the client time to answer within the same call
_MAX_PREVIEW_CHARACTERS = 100_000  # the row is stored anew at each call of the write


async def read_preview(preview: Callable[[], Awaitable[dict[str, Json]]]) -> dict[str, Json]:
    """Run a toolset's preview, for `Write.preview`. If it fails, the write still waits, and the person is told why."""
    try:
        async with asyncio.timeout(_PREVIEW_SECONDS):
            result = await preview()
        if len(json.dumps(result, allow_nan=False)) > _MAX_PREVIEW_CHARACTERS:
            return {"failure": "It is too long to keep."}
        return {"result": result}
    except TimeoutError:
        return {"failure": f"It took more than {_PREVIEW_SECONDS:.0f} s."}
    except Exception as error:
        return {"failure": clipped(as_tool_error(error).meaning, 1000)}


async def question(journal: Journal, write: Write, room: float = math.inf) -> str:
    """What a person is asked. It always has every argument, and has the preview too if that fits in `room`."""
    alike = [row.write for row in (await journal.earlier_writes(write, duplicates=True)).same_arguments]
    repeated = [each for each in alike if each.took_effect or each.outcome is Outcome.UNKNOWN]
    warning = ""
    if repeated:
        first = repeated[-1]
        warning = f"This repeats write {first.id} of {timestamp(first.started)}, whose outcome is {first.outcome}. "
    opening = f"{warning}The agent of {visible(write.caller)} wants to run {write.tool} once"
    if write.preview is None:
        return f"{opening}, with exactly these arguments:\n{as_json(write.arguments)}"
    arguments = f"Your approval covers exactly these arguments:\n\n{as_outline(write.arguments)}"
    whole = f"{opening}.\n\n{_preview_text(write)}\n\n{arguments}"
    if len(whole) <= room:
        return whole
    return f"{opening}. Its preview is too long for here: see `legacy-bridge writes show {write.id}`. {arguments}"


def _preview_text(write: Write) -> str:
    """The toolset's preview of a write that has one."""
    if write.preview_failure is not None:
        return f"Its preview could not be made:\n\n{as_outline(write.preview_failure)}"
    return f"What it would do, as read at {timestamp(write.started)}:\n\n{as_outline(write.preview_result)}"
