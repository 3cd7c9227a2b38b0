import platform
import subprocess
import sys

import pytest

HOLES = """
import asyncio, pathlib
from bridge.server.heap import keep_trimming
from harness.virtual.loop import run

def resident():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1])

async def main():
    empty = resident()
    blocks = [b"x" * 60_000 for _ in range(1000)]
    blocks = blocks[49::50]
    holed, trimming = resident(), asyncio.create_task(keep_trimming())
    await asyncio.sleep(60)
    print((resident() - empty) / (holed - empty))

run(main())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps the holes")
def test_holes_in_the_heap_go_back_to_the_system(pytestconfig):
    assert float(subprocess.check_output([sys.executable, "-c", HOLES], cwd=pytestconfig.rootpath)) < 0.2
