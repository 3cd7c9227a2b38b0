"""What `serve` tells a person who starts it by hand."""

import os
import subprocess

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.workbench.rehearsal.mcp_client import BRIDGE


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_at_a_terminal_it_says_what_it_waits_for_and_that_nothing_is_open(order_system, tmp_path):
    keyboard, terminal = os.openpty()
    command = [*BRIDGE, "serve", "--wsdl", order_system.wsdl, "--state", tmp_path]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = "".join(server.stderr.readline() for _ in range(3))
        finally:
            server.kill()
            os.close(keyboard)
            os.close(terminal)
        assert server.stdout.read() == ""
    assert "waiting for an MCP client" in said and "every operation is closed" in said


@pytest.mark.parametrize(("flags", "says"), [(["--allow-host", "x"], "give --http too"), (["--http", ""], "HOST:PORT")])
def test_flags_for_http_never_fall_back_to_standard_input(tmp_path, flags, says):
    refusal = CliRunner().invoke(main, ["serve", "--state", str(tmp_path), *flags])
    assert (refusal.exit_code, says in refusal.stderr) == (2, True)
