"""What `serve` tells a person who starts it by hand, and how it sets up its process."""

import os
import platform
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.workbench.rehearsal.mcp_client import BRIDGE
from harness.child_process import child_process


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_at_a_terminal_it_says_what_it_waits_for_and_that_nothing_is_open(order_system, tmp_path):
    keyboard, terminal = os.openpty()
    command = [*BRIDGE, "serve", "--wsdl", order_system.wsdl, "--state", tmp_path]
    with child_process(command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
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


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the threshold is glibc's")
def test_a_large_buffer_stays_off_the_heap_after_a_larger_one_was_freed():
    script = """import ctypes
from bridge.cli.commands.serve import keep_large_buffers_off_the_heap
keep_large_buffers_off_the_heap()
bytes(16 * 2**20)
buffer = ctypes.create_string_buffer(8 * 2**20)
sbrk = ctypes.CDLL(None).sbrk
sbrk.restype = ctypes.c_size_t
print(ctypes.addressof(buffer) > sbrk(ctypes.c_ssize_t(0)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
