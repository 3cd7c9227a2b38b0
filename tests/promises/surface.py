"""The public surface as a list of facts. Run this module to add new ones to surface.json."""

import inspect
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args, get_type_hints
from unittest.mock import patch

import click
from prometheus_client.parser import text_string_to_metric_families

import bridge
from bridge import testing
from bridge.cli import main
from bridge.server.transports.metrics import Metrics
from bridge.server.transports.streamable_http import HttpServer
from bridge.settings import Settings
from bridge.settings.file import known_keys
from bridge.settings.http import HttpSettings
from bridge.telemetry.audit import AuditLog
from bridge.telemetry.events import BackendCall, ToolCall
from bridge.testing.loop import run
from bridge.workbench.onboard.output.report import Report
from legacy_spyne_service.cli import main as stand_in
from tests.promises.command_shapes import command_shapes
from tests.promises.error_codes import codes_in
from tests.promises.tool_shapes import keys_of, tool_shapes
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
                    yield from _parameters(value, f"{name}.{member}")
            elif isinstance(value, kind):
                yield f"{name}.{member}"


def testing_exports():
    yield from (f"Call.{field.name}" for field in fields(testing.Call))  # made by the sandbox alone
    yield from (f"SoapFault.{name}" for name in vars(testing.SoapFault("Server")))
    for name in testing.__all__:
        yield name
        for member, value in vars(getattr(testing, name)).items() if name != "Call" else ():
            if isinstance(value, property):
                yield f"{name}.{member}"
            elif inspect.isfunction(value) and (member in ("__init__", "__enter__") or not member.startswith("_")):
                yield from _parameters(value, f"{name}.{member}")


def _parameters(method, name):
    yield f"{name}()"
    for place, parameter in enumerate(list(inspect.signature(method).parameters.values())[1:], 1):
        yield (line := f"{name}({parameter.name})")
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            yield f"{line} is argument {place}"
        if parameter.default is not parameter.empty:
            yield f"{line} is optional"


def commands(command, prefix):
    yield prefix
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            spellings = [] if parameter.hidden else [*parameter.opts, *parameter.secondary_opts]
        for spelling in spellings:
            yield f"{prefix} {spelling}"
            yield from (f"{prefix} {spelling} may be {choice}" for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{prefix} {name}")


def errors():
    names_a_users_errors = ROOT / "bridge/workbench/explore/output/faults.py"  # after the codes of their backend
    for path in {*ROOT.glob("bridge/**/*.py"), *ROOT.glob("tools/**/*.py")} - {names_a_users_errors}:
        yield from codes_in(path.read_text("utf-8"), path)


def routes():
    jwt = {"issuer": "https://127.0.0.1:9", "audience": "bridge", "jwks_url": "https://127.0.0.1:9/keys"}
    for callers, settings in {"open": {}, "jwt": {"jwt": jwt, "url": "https://127.0.0.1:9/mcp"}}.items():
        with patch("socket.create_server"):
            server = HttpServer("127.0.0.1:0", HttpSettings.model_validate(settings))
        yield from (f"{route.path} ({callers})" for route in server._application(object(), None).routes)


def metrics():
    async def scraped():
        engine = Desk().host.engine
        return await _after_one_write(Metrics()).scrape(engine)

    for family in text_string_to_metric_families(run(scraped()).decode()):
        for sample in family.samples:
            if sample.name.startswith("legacy_bridge_") and not sample.name.endswith("_created"):
                yield f"{sample.name}{{{','.join(sorted(sample.labels))}}}"


def audit_line():
    with TemporaryDirectory() as folder:
        _after_one_write(AuditLog(file := Path(folder, "audit.jsonl"), ()))
        return keys_of(json.loads(file.read_text("utf-8")), "")


def _after_one_write(listener):
    call = BackendCall("Post", "fault", 0.1, 0.2)
    listener.backend_call(call)
    listener.tool_call(ToolCall(0.0, 0.3, "agent", "post", {}, [call], "not_applied", "backend_fault", "W1", "ann"))
    return listener


def report(record=Report, prefix=""):
    for field in fields(record):
        yield f"{prefix}{field.name}"
        for part in filter(is_dataclass, get_args(get_type_hints(record)[field.name])):
            yield from report(part, f"{prefix}{field.name}.")


PARTS = {
    "exports": exports,
    "bridge.testing": testing_exports,
    "commands": lambda: [*commands(main, "legacy-bridge"), *commands(stand_in, "legacy-spyne-service")],
    "--json": command_shapes,
    "settings": lambda: map(".".join, known_keys(Settings)),
    "tools": tool_shapes,
    "errors": errors,
    "routes": routes,
    "metrics": metrics,
    "audit line": audit_line,
    "report.json": report,
}


def promised():
    return json.loads(FILE.read_text("utf-8"))


if __name__ == "__main__":
    before = promised()
    after = {name: sorted({*part(), *before.get(name, ())}) for name, part in PARTS.items()}
    FILE.write_text(json.dumps(after, indent=1) + "\n", "utf-8")
