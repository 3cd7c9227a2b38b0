"""The public surface as a list of names. Run this module to add new ones to surface.json."""

import inspect
import json
import re
from pathlib import Path

import click

import bridge
from bridge.cli import main
from bridge.settings import Settings
from bridge.settings.file import known_keys
from experiments.virtual.loop import run
from tests.virtual_desk import Desk

ROOT = Path(__file__).parents[2]
FILE = Path(__file__).with_name("surface.json")


def exports():
    for name in bridge.__all__:
        yield name
        kind = getattr(bridge, name)
        members = inspect.getmembers(kind) if kind.__module__.startswith("bridge") else []
        for member, value in members:
            if inspect.isfunction(value) and (member == "__init__" or not member.startswith("_")):
                made_by_the_engine = member == "__init__" and issubclass(kind, bridge.Legacy)
                if not made_by_the_engine:
                    parameters = list(inspect.signature(value).parameters)[1:]
                    yield from (f"{name}.{member}({parameter})" for parameter in ["", *parameters])
            elif isinstance(value, kind):
                yield f"{name}.{member}"


def commands(command=main, prefix="legacy-bridge"):
    yield prefix
    yield from (f"{prefix} {flag}" for option in command.params for flag in option.opts if flag.startswith("--"))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{prefix} {name}")


def tools():
    def arguments(schema, place):
        for name, part in schema.get("properties", {}).items():
            yield f"{place}.{name}: {part['type']}{', required' * (name in schema.get('required', ()))}"
            yield from arguments(part.get("items", part), f"{place}.{name}")

    async def offered():
        return Desk().host.toolbox.tools.values()

    return [line for tool in run(offered()) for line in arguments(tool.input_schema, tool.name)]


def errors():
    sources = "".join(
        path.read_text("utf-8") for folder in ("bridge", "tools") for path in (ROOT / folder).rglob("*.py")
    )
    documented = re.findall(r"`([a-z_]+)`", (ROOT / "docs/tools.md").read_text("utf-8").partition("Its own errors")[2])
    raised = set(re.findall(r'ToolError\(\s*"(\w+)"', sources))
    assert raised <= set(documented), f"docs/tools.md lacks {raised - set(documented)}"
    return raised


def surface():
    parts = {
        "exports": exports(),
        "commands": commands(),
        "settings": map(".".join, known_keys(Settings)),
        "tools": tools(),
        "errors": errors(),
    }
    return {name: sorted(set(lines)) for name, lines in parts.items()}


if __name__ == "__main__":
    before = json.loads(FILE.read_text("utf-8")) if FILE.exists() else {}
    after = {name: sorted({*lines, *before.get(name, ())}) for name, lines in surface().items()}
    FILE.write_text(json.dumps(after, indent=1) + "\n", "utf-8")
