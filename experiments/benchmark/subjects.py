"""The servers that are measured, and how each is started on a WSDL."""

import json
import subprocess
import sys
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

ZEEP, EMPTY, BRIDGE = "bare zeep", "empty server", "legacy-bridge"
PEERS = {"spec2openapi": "spec2openapi[mcp]==0.8.0", "legacy2mcp": "legacy2mcp==0.5.1"}

_ENVIRONMENTS = Path(__file__).parents[2] / "build" / "peers"


@dataclass(frozen=True)
class Setup:
    wsdl: Path
    folder: Path
    """The subject's own, for what it keeps between starts."""
    limits: Mapping[str, object] = field(default_factory=lambda: {"rate": "10000/s"})
    """The bridge's settings under [limits]. With these the bucket is at work, and never runs out."""


@dataclass(frozen=True)
class Subject:
    """An MCP server over stdio."""

    name: str
    program: str
    arguments: Callable[[str, Setup], list[str]]

    def command(self, setup: Setup) -> list[str]:
        setup.folder.mkdir(exist_ok=True)
        return [self.program, *self.arguments(self.program, setup)]


def bridge_settings(setup: Setup) -> Path:
    setup.folder.mkdir(exist_ok=True)
    sections = {"backend": {"wsdl": str(setup.wsdl)}, "tools": {"read": ["*"]}, "state": {"location": "."}}
    path = setup.folder / "legacy-bridge.toml"
    path.write_text(tomlkit.dumps(sections | {"limits": setup.limits}))
    return path


def _bridge(program: str, setup: Setup) -> list[str]:
    return ["serve", "--config", str(bridge_settings(setup))]


def _spec2openapi(program: str, setup: Setup) -> list[str]:
    """Its warm cache is a contract that was converted beforehand."""
    converted = setup.folder / f"{setup.wsdl.stem}.json"
    if not converted.exists():
        command = [program, "convert", str(setup.wsdl), "--forbid-external", "--format", "json", "-o", str(converted)]
        subprocess.run(command, check=True, capture_output=True)
    return ["serve", str(converted), "--timeout", "600"]


def _legacy2mcp(program: str, setup: Setup) -> list[str]:
    config = setup.folder / "config.yaml"
    adapter = {"id": "soap", "type": "soap", "config": {"wsdl_url": str(setup.wsdl), "allow_write_operations": True}}
    config.write_text(json.dumps({"adapters": [adapter], "security": {"audit": {"path": str(setup.folder / "log")}}}))
    return ["run", "--config", str(config)]


THE_BRIDGE = Subject(BRIDGE, str(Path(sys.executable).with_name("legacy-bridge")), _bridge)
EMPTY_SERVER = Subject(EMPTY, sys.executable, lambda *_: ["-P", str(Path(__file__).with_name("empty_server.py"))])


def installed_peer(name: str) -> Subject:
    """In an environment of its own, which is made from PyPI the first time."""
    folder = _ENVIRONMENTS / PEERS[name].replace("[mcp]", "").replace("==", "-")
    done = folder / "installed"
    if not done.exists():
        print(f"Installing {PEERS[name]}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin" / "pip", "install", "-qq", PEERS[name]], check=True)
        done.touch()
    return Subject(name, str(folder / "bin" / name), {"spec2openapi": _spec2openapi, "legacy2mcp": _legacy2mcp}[name])
