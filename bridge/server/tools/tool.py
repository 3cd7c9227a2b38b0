"""A tool, independent of any protocol."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bridge.errors import Json
from bridge.server.tools.signature import Signature
from bridge.toolset.call_context import CallContext


@dataclass(frozen=True, slots=True)
class Hints:
    """MCP's tool annotations."""

    read_only: bool
    destructive: bool
    idempotent: bool


READ = Hints(read_only=True, destructive=False, idempotent=True)
WRITE = Hints(read_only=False, destructive=True, idempotent=False)
"""For a write of which nothing more is known."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    title: str
    description: str
    input_schema: dict[str, Json]
    hints: Hints
    run: Callable[[dict[str, Json], CallContext], Awaitable[dict[str, Json]]]
    """Takes the arguments as the client sent them, unchecked. Returns the result, or raises `ToolError`."""


def function_tool(name: str, description: str, hints: Hints, run: Callable[..., Awaitable[dict[str, Json]]]) -> Tool:
    """A tool whose schema and argument check come from the parameters of `run`, after its `CallContext`."""
    signature = Signature(run)

    def call(arguments: dict[str, Json], request: CallContext) -> Awaitable[dict[str, Json]]:
        return run(request, **signature.check(arguments))

    return Tool(name, title_of(name), description, signature.schema, hints, call)


def title_of(name: str) -> str:
    return name.replace("_", " ").capitalize()
