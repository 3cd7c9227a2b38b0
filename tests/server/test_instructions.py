import re

import pytest

from bridge.server.tools.catalog import DESCRIBE
from bridge.server.tools.tool import Tool, write_tool
from bridge.wiring import generated_toolbox
from tests.server import shop
from tests.virtual_desk import Desk, virtual


def reading(*names):
    return [Tool(name, "", "", {}, None) for name in names]


def writing(name, *arguments):
    return write_tool(name, "", "", {"type": "object", "properties": {each: {} for each in arguments}}, None)


OF_WRITES = {"dry_run", "idempotency_key", "get_write_status", "list_writes"}


@pytest.mark.parametrize(
    ("tools", "named"),
    [
        (reading("get_a"), set()),
        (reading("get_a", DESCRIBE), {DESCRIBE}),
        ([writing("put_a")], OF_WRITES),
        ([writing("put_a"), writing("put_b", "dry_run")], {*OF_WRITES, "bridge_dry_run"}),
        (
            [*reading("search_operations", DESCRIBE, "call_read_operation"), writing("call_write_operation")],
            {*OF_WRITES, "search_operations", DESCRIBE},
        ),
    ],
)
@virtual
async def test_they_name_only_what_is_on_offer(tools, named):
    host = Desk().host
    text = generated_toolbox(tools, host.engine, host.state).instructions
    assert set(re.findall(r"[a-z]+(?:_[a-z]+)+", text)) == {*named, "read_result", "next_cursor"}


@virtual
async def test_a_toolsets_own_come_first():
    assert Desk(shop.toolset).host.toolbox.instructions.startswith("A small shop.\n\nAny tool that writes")
