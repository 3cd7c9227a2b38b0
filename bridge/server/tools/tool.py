"""A tool, independent of any protocol, and the arguments that every write tool takes."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bridge.backends.explain import as_tool_error
from bridge.errors import Json, ToolError
from bridge.server.tools.signature import Signature
from bridge.toolset.call_context import CallContext
from bridge.writes.admission import WriteOptions
from bridge.writes.dry_run import failed_dry_run

_MAX_KEY_LENGTH = 200

WRITE_OPTIONS: dict[str, Json] = {
    "idempotency_key": {
        "type": "string",
        "maxLength": _MAX_KEY_LENGTH,
        "description": "Any text that is unique to this write. Send the same one when you retry, and it is made once.",
    },
    "allow_duplicate": {
        "type": "boolean",
        "description": "True only if the user wants a second write that is identical to a recent one.",
    },
}

DRY_RUN = "dry_run"
SPARE_DRY_RUN = "bridge_dry_run"
"""The name of the option for a tool that has an argument `dry_run` of its own."""

_DRY_RUN_SCHEMA = {"type": "boolean", "description": "True to check the call and get a preview. Nothing is written."}


@dataclass(frozen=True, slots=True)
class Hints:
    """MCP's tool annotations."""

    read_only: bool
    destructive: bool
    idempotent: bool


_READ = Hints(read_only=True, destructive=False, idempotent=True)
_UNKNOWN_WRITE = Hints(read_only=False, destructive=True, idempotent=False)


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    title: str
    description: str
    input_schema: dict[str, Json]
    run: Callable[[dict[str, Json], CallContext], Awaitable[dict[str, Json]]]
    """Takes the arguments as the client sent them, unchecked. Returns the result, or raises `ToolError`."""
    hints: Hints = _READ
    alias: str = ""
    """Another name that a call may use, and that is not listed."""
    dry_run: str | None = None
    """The name of the argument that makes a call a dry run."""
    output_schema: dict[str, Json] | None = None


class ToolsByName(dict[str, Tool]):
    """Lists each tool once, under its name. `in` and `[]` also take its alias."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        super().__init__({tool.name: tool for tool in tools})
        self._by_alias = {tool.alias: tool for tool in tools if tool.alias}

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._by_alias

    def __missing__(self, name: str) -> Tool:
        return self._by_alias[name]


def function_tool(name: str, description: str, run: Callable[..., Awaitable[dict[str, Json]]]) -> Tool:
    """A read tool whose schema and argument check come from the parameters of `run`, after its `CallContext`."""
    signature = Signature(run)

    def call(arguments: dict[str, Json], request: CallContext) -> Awaitable[dict[str, Json]]:
        return run(request, **signature.check(arguments))

    return Tool(name, title_of(name), description, signature.schema, call)


def write_tool(
    name: str,
    title: str,
    description: str,
    schema: dict[str, Json],
    run: Callable[[dict[str, Json], WriteOptions, CallContext], Awaitable[dict[str, Json]]],
    hints: Hints = _UNKNOWN_WRITE,
    unlisted: Collection[str] = (),
) -> Tool:
    """A tool that takes the bridge's options beside its own arguments, and passes them to `run` apart.

    Its own are those in `schema`, and any `unlisted` ones.
    """
    offered = option_schemas([*schema["properties"], *unlisted])

    async def call(arguments: dict[str, Json], request: CallContext) -> dict[str, Json]:
        own = dict(arguments)
        given = {key: own.pop(key) for key in offered if key in own}
        options = _write_options(**Signature(_write_options, skip=0).check(given))
        try:
            return await run(own, options, request)
        except Exception as error:
            if options.dry_run:
                raise failed_dry_run(as_tool_error(error)) from error
            raise

    schema = schema | {"properties": schema["properties"] | offered}
    dry_run = next((key for key in offered if key not in WRITE_OPTIONS), None)
    return Tool(name, title, description, schema, call, hints, dry_run=dry_run)


def option_schemas(own: Collection[str]) -> dict[str, Json]:
    """The schemas of the options for a tool with these arguments, none of which loses its name to a dry run."""
    free = [name for name in (DRY_RUN, SPARE_DRY_RUN) if name not in own]
    return WRITE_OPTIONS | dict.fromkeys(free[:1], _DRY_RUN_SCHEMA)


def missing_write_scope(write: str) -> ToolError:
    advice = "Tell the user: it takes a token with the write scope, which only they can get."
    return ToolError("not_allowed", f"{write} writes, and your token only reads.", advice)


def description_of(function: Callable[..., object]) -> str:
    """Its docstring, on one line."""
    return " ".join((inspect.getdoc(function) or "").split())


def title_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _write_options(
    idempotency_key: Annotated[str, Field(max_length=_MAX_KEY_LENGTH)] = "",
    allow_duplicate: bool = False,
    dry_run: bool = False,
    bridge_dry_run: bool = False,
) -> WriteOptions:
    return WriteOptions(idempotency_key.strip() or None, allow_duplicate, dry_run or bridge_dry_run)
