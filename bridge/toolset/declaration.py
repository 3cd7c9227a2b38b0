"""A set of curated tools, as its author declares it."""

import inspect
import re
from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from typing import Any, TypeVar

from bridge.dictionary.codec import Record
from bridge.dictionary.entries import Dictionary
from bridge.toolset.legacy import Legacy
from bridge.toolset.write_plans import Plan

Function = Callable[..., Awaitable[Any]]
F = TypeVar("F", bound=Function)
PromptFunction = Callable[..., str | Awaitable[str]]
P = TypeVar("P", bound=PromptFunction)
StillHolds = Callable[[Legacy, Record], Awaitable[bool]]

RESERVED = frozenset({"get_write_status", "read_result"})
CLIENT_TOOL_LIMIT = 40  # some clients take no more
MAX_CURATED_TOOLS = CLIENT_TOOL_LIMIT - len(RESERVED)


@dataclass(frozen=True, slots=True)
class DeclaredTool:
    """A tool function and its options. Only a write has a plan."""

    function: Function
    plan: Plan | None = None
    destructive: bool = False
    idempotent: bool = False
    repeatable: bool = False
    identity: Callable[..., object] | None = None
    still_holds: StillHolds | None = None
    preview: Function | None = None


class Toolset:
    """A tool is an async function. Its name, docstring and typed parameters, after the first, are what an agent sees.

    `name` ties the journal's rows to the code that can recover them, so it must not change while any is unresolved.
    With `output_schemas`, each tool's return type is published, and clients check its results against that.
    """

    def __init__(
        self, name: str, dictionary: Dictionary, *, instructions: str = "", output_schemas: bool = False
    ) -> None:
        if not name:
            raise ValueError("a toolset needs a name")
        self.name = name
        self.dictionary = dictionary
        self.instructions = instructions
        self.output_schemas = output_schemas
        self._tools: dict[str, DeclaredTool] = {}
        self._prompts: dict[str, PromptFunction] = {}

    def read(self, function: F) -> F:
        """Declare a tool that changes nothing. It is handed a `Legacy`."""
        self._add(DeclaredTool(function))
        return function

    def write(
        self,
        plan: Plan,
        *,
        destructive: bool = True,
        idempotent: bool = False,
        repeatable: bool = False,
        identity: Callable[..., object] | None = None,
        still_holds: StillHolds | None = None,
        preview: Function | None = None,
    ) -> Callable[[F], F]:
        """Declare a tool that writes. It is handed an `OpenDraft`, `OpenChange` or `OpenSteps`, to suit its plan.

        `destructive` is false for a write that only adds. An `idempotent` one changes nothing when made again; a
        `repeatable` one is that, and is never held as a duplicate either. `identity` takes the tool's arguments and
        returns what makes two calls the same. `still_holds` takes a `Legacy` and the result of an applied write, as
        JSON, and returns False once that write has been undone: the same one is then no duplicate.
        `preview` takes a `Legacy` and the tool's arguments by name, and returns what the write would do, as a read
        tool would. It is the answer to a `dry_run`, and what a person approves.
        """

        def declare(function: F) -> F:
            is_idempotent = idempotent or repeatable
            if preview:
                _check_preview(preview, function)
            self._add(
                DeclaredTool(function, plan, destructive, is_idempotent, repeatable, identity, still_holds, preview)
            )
            return function

        return declare

    def prompt(self, function: P) -> P:
        """Declare a prompt: a function, async or not, that takes what a person fills in and returns a request to the
        agent. Its name, docstring and typed parameters are what the client's menu shows.
        """
        _check_listing("prompt", function, self._prompts)
        self._prompts[function.__name__] = function
        return function

    def _add(self, tool: DeclaredTool) -> None:
        name = tool.function.__name__
        if not inspect.iscoroutinefunction(tool.function):
            raise TypeError(f"the tool {name} must be an async function")
        _check_listing("tool", tool.function, [*self._tools, *RESERVED])
        if len(self._tools) == MAX_CURATED_TOOLS:
            raise ValueError(f"clients have room for {MAX_CURATED_TOOLS} curated tools, and {name} is one more")
        self._tools[name] = tool


def _check_listing(kind: str, function: Callable[..., object], taken: Container[str]) -> None:
    name = function.__name__
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise ValueError(f"clients need a {kind}'s name in snake_case, of up to 40 characters, unlike {name}")
    if name in taken:
        raise ValueError(f"there already is a {kind} named {name}")
    if not 0 < len(inspect.getdoc(function) or "") <= 700:
        raise ValueError(f"the {kind} {name} needs a docstring of up to 700 characters: it is all that an agent knows")


def _check_preview(preview: Function, tool: Function) -> None:
    names = list(inspect.signature(tool).parameters)[1:]
    if not inspect.iscoroutinefunction(preview):
        raise TypeError(f"the preview of {tool.__name__} must be an async function")
    try:
        inspect.signature(preview).bind(None, **dict.fromkeys(names))
    except TypeError as error:
        wanted = ", ".join(["a Legacy", *names])
        raise TypeError(f"the preview of {tool.__name__} must take {wanted}: {error}") from None


def declared_tools(toolset: Toolset) -> dict[str, DeclaredTool]:
    """The tools by name. Not a method, because every attribute of `Toolset` is public."""
    return toolset._tools


def declared_prompts(toolset: Toolset) -> dict[str, PromptFunction]:
    return toolset._prompts
