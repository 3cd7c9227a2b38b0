import os
import shutil
import subprocess
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / ".ci" / "node"


@pytest.fixture
def node(tmp_path):
    """Runs a command of the pinned npm packages, in a scratch folder that is also its home."""

    def run(name, *arguments):
        assert shutil.which("node"), "Node.js is missing: install version 20 or later"
        command = shutil.which(name, path=PACKAGES / "node_modules" / ".bin")
        assert command, f"{name} is missing: run `npm ci --prefix .ci/node`"
        # The Inspector would otherwise open the user's keychain.
        apart = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "MCP_INSPECTOR_SECRET_STORE": "memory"}
        return subprocess.run(
            [command, *arguments],
            cwd=tmp_path,
            env={**os.environ, **apart},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run
