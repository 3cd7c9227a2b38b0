"""Four tools that stand for any number of operations: search, describe, and a call for reads and for writes."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Annotated

from pydantic import Field

from bridge.contract import keys
from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.field_paths import locate, outline
from bridge.contract.illustration import illustration
from bridge.contract.json_schema import json_schema
from bridge.contract.model import Contract, Operation
from bridge.contract.permissions import Access, full_name, nearest
from bridge.contract.search import SearchIndex
from bridge.contract.wording import shortened
from bridge.errors import InvalidArguments, Json, ToolError
from bridge.server.engine import Engine
from bridge.server.tools.signature import Signature
from bridge.server.tools.tool import Tool, function_tool, missing_write_scope, title_of, write_tool
from bridge.toolset.call_context import CallContext
from bridge.writes.admission import WriteOptions

DESCRIBE = "describe_operation"
APPLIED = (
    "`applied` means that the backend answered without a fault: read the result, which may still report a failure."
)

_PAGE_SIZE = 20
_MAX_EXAMPLE_CHARACTERS = 14_000
_MAX_RESULT_FIELDS = 40
_SEARCH_DESCRIPTION = (
    "Find the backend's operations, best first. Ask in plain business words, and start with a verb for a write: "
    '"change a customer\'s address". If nothing fits, try other words, or those that the results use. '
    "An empty query lists them all. Then use describe_operation. One whose `access` is `closed` cannot be called."
)
_DESCRIBE_DESCRIPTION = (
    "The documentation of one operation, the `input_schema` of its arguments, a valid `example` with made-up values, "
    "and the fields that it returns. Where nothing is required, the example shows a few optional fields: send only "
    'those that you mean. Where a schema says path "X", give that `path` to see inside.'
)
_CALL_DESCRIPTION = "Call an operation whose `access` is `{}`, with `arguments` as describe_operation gives them."

_Name = Annotated[str, Field(max_length=500, description="The operation's name.")]
_Arguments = Annotated[dict[str, Json], Field(description="An object that fits the operation's input_schema.")]


class Catalog:
    """The catalog tools of one contract. `access` holds the open operations, and `glossary` the user's synonyms."""

    def __init__(
        self,
        contract: Contract,
        access: Mapping[str, Access],
        engine: Engine,
        glossary: Mapping[str, Sequence[str]] | None = None,
        *,
        has_search: bool = True,
    ) -> None:
        self._contract = contract
        self._access = access
        self._engine = engine
        self._glossary = glossary
        self._has_search = has_search

    def tools(self) -> list[Tool]:
        write, description = "call_write_operation", f"{_CALL_DESCRIPTION.format('write')} {APPLIED}"
        return [
            function_tool("search_operations", _SEARCH_DESCRIPTION, self._search),
            self.describe_tool(),
            function_tool("call_read_operation", _CALL_DESCRIPTION.format("read"), self._read),
            write_tool(write, title_of(write), description, Signature(self._read).schema, self._write),
        ]

    def describe_tool(self) -> Tool:
        return function_tool(DESCRIBE, _DESCRIBE_DESCRIPTION, self._describe)

    def describe(self, name: str, path: str = "", full: bool = False) -> dict[str, Json]:
        """The result of `describe_operation`: documentation, schema and an example. Raises `ToolError`."""
        operation = self.find(name)
        schema = json_schema(self._contract, operation.input, path)
        described = self.summary(operation.name) | {
            "documentation": operation.documentation,
            "input_schema": schema.json,
        }
        part = locate(self._contract, operation.input, path)
        try:
            if full:
                value = example(self._contract, part.message, full=True, size=_MAX_EXAMPLE_CHARACTERS)
            else:
                value = illustration(self._contract, part.message)
            described["example"] = {keys.TYPE: part.subtype, **value} if part.subtype else value
        except Unsatisfiable as error:
            described |= {"example": None, "warnings": [f"There is no example: {error}."]}
        if part.path:
            return described | {"path": part.path}
        fields = islice(outline(self._contract, operation.output), _MAX_RESULT_FIELDS)
        return described | {"returns": [shortened(field_path, 120) for field_path, _ in fields]}

    def summary(self, name: str) -> dict[str, Json]:
        """One entry of a search result."""
        if name in self._contract.broken:
            return {"operation": name, "access": "broken", "reason": self._contract.broken[name]}
        entry = {"operation": name, "access": self._access.get(name, "closed")}
        if documentation := self._contract.operations[name].documentation:
            entry["documentation"] = shortened(documentation, 200)
        return entry

    def find(self, name: str) -> Operation:
        """Look an operation up by its name, or as `PortType.Operation`. Raises `ToolError`."""
        operations = self._contract.operations
        if name in operations:
            return operations[name]
        if name in self._contract.broken:
            meaning = f"{name} cannot be called: {self._contract.broken[name]}."
            raise ToolError("not_allowed", meaning, "Tell the user: the backend's contract needs mending.")
        for operation in operations.values():
            if full_name(operation) == name:
                return operation
        near = nearest(name, self._contract)
        where = "search for its name first" if self._has_search else "a tool's description names it, after `Calls`"
        hint = f"did you mean {' or '.join(near)}?" if near else where
        raise InvalidArguments([f"operation: there is no {name[:100]}; {hint}"])

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self._contract, self._glossary)

    async def _search(
        self,
        request: CallContext,
        query: Annotated[str, Field(max_length=500, description="Such as: unpaid invoices of a customer.")] = "",
        cursor: Annotated[str, Field(max_length=600, description="The `next_cursor` of the page before.")] = "",
    ) -> dict[str, Json]:
        start = 0
        if cursor:
            offset, colon, query = cursor.partition(":")
            if not colon or not (offset.isascii() and offset.isdigit()):
                raise InvalidArguments(["cursor: needs the `next_cursor` of a search, exactly as given"])
            start = int(offset)
        names = await asyncio.to_thread(lambda: self._index.search(query))
        names += [name for name in self._contract.broken if query.strip().lower() in name.lower()]
        if not query.strip():
            names.sort(key=lambda name: name not in self._access)
        end = start + _PAGE_SIZE
        page = {"operations": [self.summary(name) for name in names[start:end]], "total": len(names)}
        if end < len(names):
            page["next_cursor"] = f"{end}:{query}"
        return page

    async def _describe(
        self,
        request: CallContext,
        operation: _Name,
        path: Annotated[str, Field(max_length=2000, description="Describe only this part, like Order.Lines.")] = "",
        full: Annotated[bool, Field(description="Put all the optional fields that fit in the example.")] = False,
    ) -> dict[str, Json]:
        return await asyncio.to_thread(self.describe, operation, path, full)

    async def _read(self, request: CallContext, operation: _Name, arguments: _Arguments = {}) -> dict[str, Json]:  # noqa: B006
        name = self._require_access(operation, "read", request)
        return (await self._engine.reads.read(name, arguments, self._engine.requester(request))).to_json()

    async def _write(self, arguments: dict[str, Json], options: WriteOptions, request: CallContext) -> dict[str, Json]:
        call = Signature(self._read).check(arguments)
        name = self._require_access(call["operation"], "write", request)
        return await self._engine.runner.write_operation(name, call["arguments"], options, request)

    def _require_access(self, name: str, wanted: Access, request: CallContext) -> str:
        """The operation's name in the contract. Raises `ToolError` unless it is open with the wanted access."""
        name = self.find(name).name
        access = self._access.get(name)
        if access is None:
            fix = "Ask the user to open it, by starting the bridge with --read or --write and its name."
            raise ToolError("not_allowed", f"{name} is closed.", fix)
        if access == "write" and not request.may_write:
            raise missing_write_scope(name)
        if access != wanted:
            raise ToolError(
                "not_allowed", f"{name} is open as a {access}.", f"Use call_{access}_operation.", "after_fix"
            )
        return name
