"""Choose the tool for a scenario: the one that it names, or the clear best match for its task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from mcp.types import Tool

from bridge.contract.model import UNTYPED, Anything, Contract, ContractField, Message, Operation, RecordType, Type
from bridge.contract.permissions import open_operations
from bridge.contract.search import SearchIndex
from bridge.errors import Json, did_you_mean
from bridge.server.tools.tool import DRY_RUN, SPARE_DRY_RUN, WRITE_OPTIONS
from bridge.settings import Settings
from bridge.toolset.declaration import RESERVED

_AMBIGUOUS_SHARE = 0.85
"""A tool that scores at least this share of the best score makes the choice ambiguous."""


class NoToolChosen(Exception):
    """No tool could be chosen. The message gives the cause, then the fix."""


@dataclass(frozen=True, slots=True)
class ToolChoice:
    tool: str
    writes: bool
    operation: str | None = None
    """Set if the tool is `call_read_operation` or `call_write_operation`."""

    def arguments(self, given: Mapping[str, Json]) -> dict[str, Json]:
        if self.operation is None:
            return dict(given)
        options = {key: value for key, value in given.items() if self.writes and key in WRITE_OPTIONS}
        rest = {key: value for key, value in given.items() if key not in options}
        return {"operation": self.operation, "arguments": rest, **options}


class Picker:
    """Chooses among the tools of a running server, by name or by searching for a task's words."""

    def __init__(self, tools: Sequence[Tool], contract: Contract | None, settings: Settings) -> None:
        """`contract` is what the tools were generated from, and None for curated ones."""
        self._tools = {tool.name: ToolChoice(tool.name, _writes(tool)) for tool in tools}
        self._glossary = settings.tools.glossary
        own = takewhile(lambda tool: tool.name not in RESERVED, tools)  # the bridge's own come last
        self._contract = contract or _as_contract(list(own))
        access = open_operations(self._contract, settings.tools.read, settings.tools.write)
        if contract is None:
            self._open = self._tools
        elif all(tool.title not in access for tool in tools):
            self._open = {
                name: ToolChoice(f"call_{kind}_operation", kind == "write", name) for name, kind in access.items()
            }
        else:
            self._open = {tool.title: self._tools[tool.name] for tool in tools if tool.title and tool.title in access}

    def named(self, name: str) -> ToolChoice:
        """The tool or operation of this name. Raises `NoToolChosen`."""
        if choice := self._open.get(name) or self._tools.get(name):
            return choice
        if name in self._contract.operations:
            raise NoToolChosen(f"{name} is closed: open it with --read or --write")
        raise NoToolChosen(f"there is no tool or operation {name}{did_you_mean(name, self._open | self._tools)}")

    def best_match(self, task: str) -> ToolChoice:
        """The read that clearly matches the task best. Raises `NoToolChosen`."""
        ranked = self._index.ranked(task)
        if not ranked:
            raise NoToolChosen('no tool matches these words: use others, or add tool = "NAME"')
        best, best_score = ranked[0]
        # A closed operation cannot be called, so it does not make the choice ambiguous.
        candidates = [name for name, score in ranked if score >= best_score * _AMBIGUOUS_SHARE and name in self._open]
        if not candidates:
            raise NoToolChosen(f'the best match, {best}, is closed: open it, or add tool = "NAME"')
        if len(candidates) > 1:
            raise NoToolChosen(f'this could mean {" or ".join(candidates[:4])}: add tool = "NAME"')
        if self._open[candidates[0]].writes:
            raise NoToolChosen(f'the best match is a write, which runs only when named: add tool = "{candidates[0]}"')
        return self._open[candidates[0]]

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self._contract, self._glossary)


def _writes(tool: Tool) -> bool:
    return not (tool.annotations and tool.annotations.read_only_hint)


def _as_contract(tools: Sequence[Tool]) -> Contract:
    """Curated tools as a contract, so that the same search index can rank them."""
    types: dict[str, Type] = {UNTYPED: Anything()}
    operations = {}
    for tool in tools:
        parameters = tool.input_schema.get("properties", {})
        own = [name for name in parameters if name not in (*WRITE_OPTIONS, DRY_RUN, SPARE_DRY_RUN)]
        fields = (ContractField(name, UNTYPED, documentation=parameters[name].get("description", "")) for name in own)
        types[f"#{tool.name}"] = RecordType(tuple(fields))
        operations[tool.name] = Operation(tool.name, Message(f"#{tool.name}"), documentation=tool.description or "")
    return Contract(operations, types)
