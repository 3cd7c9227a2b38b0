"""Output schemas and prompts, judged by the Inspector, whose TypeScript SDK checks each result against its schema."""

import json
import os
import sys

import pytest

from bridge.workbench.rehearsal.mcp_client import BRIDGE
from tests.server import shop

pytestmark = pytest.mark.node


@pytest.fixture
def inspector(node, order_system, tmp_path):
    flags = ["--wsdl", order_system.wsdl, "--toolset", shop.__file__, "--state", str(tmp_path / "state")]
    server = {
        "command": BRIDGE[0],
        "args": [*BRIDGE[1:], "serve", *flags],
        "env": {"PYTHONPATH": os.pathsep.join(sys.path)},
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": server}}))

    def run(method, *arguments):
        ran = node("mcp-inspector", "--cli", "--config", "mcp.json", "--server", "shop", "--method", method, *arguments)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    return run


def test_the_schemas_are_portable_and_a_prompt_is_given(inspector):
    assert [tool["name"] for tool in inspector("tools/list", "--strict")["tools"] if "outputSchema" in tool] == [
        "look",
        "cancel",
    ]
    given = inspector("prompts/get", "--prompt-name", "chase", "--prompt-args", "customer=Harbor")
    assert "letter to Harbor" in given["messages"][0]["content"]["text"]


@pytest.mark.parametrize(
    ("argument", "outcome"),
    [("case=plain", "applied"), ("case=paged", "applied"), ("case=huge id", "applied"), ("dry_run=true", "dry_run")],
)
def test_no_write_fails_on_its_schema(inspector, order_system, argument, outcome):
    ((order_id,),) = order_system.query("SELECT MIN(O_ID) FROM T_ORD_H WHERE O_STS = 'O'")
    result = inspector("tools/call", "--tool-name", "cancel", "--tool-arg", f"order_id={order_id}", argument)
    assert result["structuredContent"]["outcome"] == outcome
