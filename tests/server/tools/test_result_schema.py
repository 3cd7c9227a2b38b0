"""Output schemas, judged by the MCP client's own validation, which raises if a result does not fit."""

import json
from dataclasses import dataclass, make_dataclass
from typing import Annotated, Any

import mcp
import pytest
from pydantic import Field

from bridge import Record
from bridge.server.tools.result_schema import OFF_SCHEMA, result_schema
from bridge.server.transports.protocol import Caller, mcp_server
from bridge.writes.state_machine import Outcome
from tests.contract.profile import assert_fits_profile
from tests.server import shop
from tests.virtual_desk import CANCEL, GET_ORDER, Desk, virtual
from tests.writes.cases import LOST


def client_of(desk, mode="legacy"):
    return mcp.Client(mcp_server(desk.host.toolbox, lambda _: Caller("agent")), mode=mode)


def schema_of(returned, writes=False):
    async def tool() -> returned: ...

    schema = result_schema(tool, writes=writes)
    if schema:
        assert_fits_profile(schema)
    return schema


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@virtual
async def test_the_return_type_is_published_as_it_looks_in_json(mode):
    async with client_of(Desk(shop.toolset), mode) as client:
        look, cancel, *built_in = (tool.output_schema for tool in (await client.list_tools()).tools)
    assert built_in == [None] * 3 and "outcome" in cancel["properties"] and "cache_age_s" in look["properties"]
    assert_fits_profile(cancel)
    assert look["description"] == "Also, null or of no single type: shipped (YYYY-MM-DD.)"
    fields = look["properties"]
    assert fields["total"] == {"type": "string", "description": "With tax. A decimal number."}
    assert fields["status"] == {"type": "string", "description": 'One of "open", "cancelled".'}
    assert fields["lines"]["items"]["properties"] == {
        "item": {"type": "string", "description": "Its code."},
        "size": {"type": "integer", "description": "One of 1, 2."},
    }
    assert list(fields["notes"]["items"]["properties"]) == ["text", "day"]


@virtual
async def test_a_toolset_that_does_not_ask_for_schemas_gets_none(monkeypatch):
    monkeypatch.setattr(shop.toolset, "output_schemas", False)
    async with client_of(Desk(shop.toolset)) as client:
        assert not any(tool.output_schema for tool in (await client.list_tools()).tools)
        assert (await client.call_tool("look", {"order_id": 1, "case": "null"})).structured_content["total"] is None


SET_ASIDE = {
    "null": ["total"],
    "huge id": ["order_id"],
    "not a number": ["weight"],
    "bad rows": ["notes"],
    "own warnings": ["warnings"],
}


@pytest.mark.parametrize("case", shop.ODD)
@virtual
async def test_no_result_fails_on_the_schema_and_no_value_is_lost(case):
    desk = Desk(shop.toolset, operations={GET_ORDER: {"cache": 60}})
    read = {"order_id": 1, "case": case}
    write = {**read, "idempotency_key": "k"}
    async with client_of(desk) as client:
        calls = [("look", read), ("look", read), ("cancel", write), ("cancel", write)]
        results = [await client.call_tool(*call) for call in calls]
        dry = await client.call_tool("cancel", {**read, "dry_run": True})
    for result in results:
        kept = dict(result.structured_content)
        set_aside = kept.pop(OFF_SCHEMA, {})
        assert list(set_aside) == SET_ASIDE.get(case, [])
        assert case == "not a number" or kept | set_aside == json.loads(result.content[0].text)
    _, cached, applied, replayed = (result.structured_content for result in results)
    assert "cache_age_s" in cached and (applied["outcome"], replayed["replayed"]) == ("applied", True)
    assert (dry.structured_content["outcome"], "page" in applied) == ("dry_run", case == "paged")


@virtual
async def test_a_stored_result_of_another_shape_is_replayed_and_an_open_write_is_an_error_without_structure():
    desk, write = Desk(shop.toolset), {"order_id": 1, "idempotency_key": "k"}
    desk.script(CANCEL, LOST)
    async with client_of(desk) as client:
        lost = await client.call_tool("cancel", write)
        assert (lost.is_error, lost.structured_content) == (True, None)
        stored = {"order_id": "A-1", "lines": [{"item": 5, "size": 1}]}
        await desk.resolve(json.loads(lost.content[0].text), Outcome.APPLIED, stored)
        replayed = (await client.call_tool("cancel", write)).structured_content
    assert (replayed["outcome"], replayed["lines"]) == ("applied", [{"size": 1}])
    assert replayed[OFF_SCHEMA] == {"order_id": "A-1", "lines[0].item": 5}


@dataclass
class Tree:
    name: str
    children: "list[Tree]"


@pytest.mark.parametrize("returned", [Record, dict, Any, None, shop.Order | None, list[Any], list[int | None]])
def test_a_type_that_names_no_field_has_no_schema(returned):
    assert schema_of(returned) is None


def test_a_list_is_described_under_result():
    assert schema_of(list[int])["properties"]["result"] == {"type": "array", "items": {"type": "integer"}}


def test_a_recursive_or_wordy_type_is_cut_down_to_the_profile():
    assert schema_of(Tree)["properties"]["children"]["items"]["properties"]["name"] == {"type": "string"}
    wordy = make_dataclass("Wordy", [(f"f{n}", Annotated[str, Field(description="x" * 900)]) for n in range(20)])
    assert schema_of(wordy)["properties"]["f19"] == {"type": "string"}
    assert schema_of(make_dataclass("Wide", [(f"f{n}", str) for n in range(400)])) is None


def test_a_field_that_the_bridge_may_overwrite_with_another_type_has_none():
    own = make_dataclass("Own", [("page", int), ("outcome", bool), ("next_cursor", str | None), ("write_id", str)])
    assert schema_of(own, writes=True)["properties"].keys() & own.__annotations__ == {"write_id"}
