"""The MCP Inspector's command line, which shares no code with our client, on `serve --demo` over stdio."""

import json
import sqlite3
from contextlib import closing

import pytest

from bridge.workbench.rehearsal.mcp_client import BRIDGE

pytestmark = pytest.mark.node


@pytest.fixture
def inspector(node, tmp_path):
    server = {"command": BRIDGE[0], "args": [*BRIDGE[1:], "serve", "--demo", "--state", str(tmp_path / "state")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"orders": server}}))
    connection = "--cli", "--config", "mcp.json", "--server", "orders"
    return lambda *arguments: node("mcp-inspector", *connection, *arguments)


def place_order(inspector, customer):
    lines = json.dumps([{"item_id": "BOLT-M8", "quantity": 7}])
    arguments = f"customer_id={customer}", f"lines={lines}"
    return inspector("--method", "tools/call", "--tool-name", "place_order", "--tool-arg", *arguments)


def orders_with(reference, tmp_path):
    with closing(sqlite3.connect(tmp_path / "state" / "demo-orders.db")) as db:
        return db.execute("SELECT O_ID, O_STS, O_TOT FROM T_ORD_H WHERE O_REF = ?", [reference]).fetchall()


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_it_lists_the_tools_and_finds_their_schemas_portable(inspector, era):
    ran = inspector("--method", "tools/list", "--strict", "--protocol-era", era)
    assert ran.returncode == 0, ran.stderr
    read_only = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in json.loads(ran.stdout)["tools"]}
    assert {"get_customer_credit": True, "place_order": False, "get_write_status": True}.items() <= read_only.items()


def test_it_places_an_order_that_is_then_in_the_tables(inspector, tmp_path):
    ran = place_order(inspector, 1001)
    assert ran.returncode == 0, ran.stderr
    placed = json.loads(ran.stdout)["structuredContent"]
    assert (placed["outcome"], placed["status"], placed["total"]) == ("applied", "open", "2.45")
    assert orders_with(placed["write_id"], tmp_path) == [(placed["order_id"], "O", 245)]


def test_it_shows_why_an_order_was_refused(inspector, tmp_path):
    result = json.loads(place_order(inspector, 1004).stdout)
    refusal = json.loads(result["content"][0]["text"])
    assert (result["isError"], refusal["error"], refusal["outcome"]) == (True, "customer_blocked", "not_applied")
    assert orders_with(refusal["write_id"], tmp_path) == []
