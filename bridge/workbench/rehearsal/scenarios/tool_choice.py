"""Which tool a scenario means: the one that it names, or the clear winner of the catalog's ranking."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bridge.contract.model import UNTYPED, Anything, Contract, ContractField, Message, Operation, RecordType, Type
from bridge.contract.permissions import Access
from bridge.contract.search import SearchIndex
from bridge.errors import Json
from bridge.server.tools.write_options import WRITE_OPTIONS
from bridge.toolset.declaration import RESERVED

if TYPE_CHECKING:
    from mcp.types import Tool

_CLOSE = 0.85
"""The share of the best score from which another tool is as likely to be meant."""


class NoPick(Exception):
    """The message is the cause, then the fix."""


@dataclass(frozen=True, slots=True)
class Pick:
    tool: str
    writes: bool
    operation: str | None = None
    """Set where the tool is one of the catalog's two calls."""

    def arguments(self, given: Mapping[str, Json]) -> dict[str, Json]:
        if self.operation is None:
            return dict(given)
        options = {key: value for key, value in given.items() if self.writes and key in WRITE_OPTIONS}
        rest = {key: value for key, value in given.items() if key not in options}
        return {"operation": self.operation, "arguments": rest, **options}


class Picker:
    def __init__(self, tools: Sequence["Tool"], contract: Contract | None, access: Mapping[str, Access]) -> None:
        """`contract` is what the tools were generated from, and None for curated ones."""
        self._tools = {tool.name: Pick(tool.name, _writes(tool)) for tool in tools}
        self._contract = contract or _as_contract([tool for tool in tools if tool.name not in RESERVED])
        if contract is None:
            self._open = self._tools
        elif all(tool.title not in access for tool in tools):
            self._open = {name: Pick(f"call_{kind}_operation", kind == "write", name) for name, kind in access.items()}
        else:
            self._open = {tool.title: self._tools[tool.name] for tool in tools if tool.title and tool.title in access}

    def named(self, name: str) -> Pick:
        """A tool, or an operation. Raises `NoPick`."""
        if pick := self._open.get(name) or self._tools.get(name):
            return pick
        if name in self._contract.operations:
            raise NoPick(f"{name} is closed: open it with --read or --write")
        near = "".join(
            f"; did you mean {each}?" for each in difflib.get_close_matches(name, self._open | self._tools, 1)
        )
        raise NoPick(f"there is no tool or operation {name}{near}")

    def ranked_first(self, task: str) -> Pick:
        """Raises `NoPick`."""
        if not (ranked := self._index.ranked(task)):
            raise NoPick('no tool matches these words: use others, or add tool = "NAME"')
        best, top = ranked[0]
        # A closed operation is no rival to an open one that fits about as well, since it could not be called.
        close = [name for name, score in ranked if score >= top * _CLOSE and name in self._open]
        if not close:
            raise NoPick(f'the best match, {best}, is closed: open it, or add tool = "NAME"')
        if len(close) > 1:
            raise NoPick(f'this could mean {" or ".join(close[:4])}: add tool = "NAME"')
        if self._open[close[0]].writes:
            raise NoPick(f'the best match is a write, which runs only when named: add tool = "{close[0]}"')
        return self._open[close[0]]

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self._contract)


def _writes(tool: "Tool") -> bool:
    return not (tool.annotations and tool.annotations.read_only_hint)


def _as_contract(tools: Sequence["Tool"]) -> Contract:
    types: dict[str, Type] = {UNTYPED: Anything()}
    operations = {}
    for tool in tools:
        parameters = tool.input_schema.get("properties", {})
        own = [name for name in parameters if name not in WRITE_OPTIONS]
        fields = (ContractField(name, UNTYPED, documentation=parameters[name].get("description", "")) for name in own)
        types[f"#{tool.name}"] = RecordType(tuple(fields))
        operations[tool.name] = Operation(tool.name, Message(f"#{tool.name}"), documentation=tool.description or "")
    return Contract(operations, types)
