"""Everything that an agent is offered, and the one path by which any tool is called."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pydantic_core

from bridge.errors import Json, ToolError
from bridge.explain import unexpected
from bridge.request import Request
from bridge.server.pages import WHOLE, ResultPages
from bridge.server.tool import Tool


@dataclass(frozen=True, slots=True)
class Answer:
    data: dict[str, Json]
    text: str
    """The same JSON."""
    is_error: bool


@dataclass(frozen=True, slots=True)
class Document:
    """A Markdown page that agents can read as a resource."""

    uri: str
    name: str
    description: str
    text: Callable[[], str]


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool], pages: ResultPages, documents: Sequence[Document] = (), instructions: str = ""
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.documents = {document.uri: document for document in documents}
        self.instructions = instructions
        self._pages = pages

    async def call(self, name: str, arguments: dict[str, Json], request: Request) -> Answer:
        """Never raises: a failure is an answer too."""
        try:
            return await self._answer(await self._tool(name).run(arguments, request), request, is_error=False)
        except Exception as error:
            failure = (error if isinstance(error, ToolError) else unexpected(error)).to_json()
        tool = self.tools.get(name)
        if tool and not tool.hints.read_only and failure["error"] in ("invalid_arguments", "not_allowed"):
            failure = {**failure, "outcome": "not_applied", "cleanup": "none", **failure}
        return await self._answer(failure, request, is_error=True)

    def _tool(self, name: str) -> Tool:
        if name not in self.tools:
            near = difflib.get_close_matches(name, self.tools, 3) or list(self.tools)
            raise ToolError("unknown_tool", f"There is no tool {name[:100]!r}.", f"Try {', '.join(near)}.", "after_fix")
        return self.tools[name]

    async def _answer(self, data: dict[str, Json], request: Request, *, is_error: bool) -> Answer:
        encoded = pydantic_core.to_json(data)
        if len(encoded) > WHOLE and not request.in_person:
            data = await self._pages.first_page(data, encoded, request.caller)
            encoded = pydantic_core.to_json(data)
        return Answer(data, encoded.decode(), is_error)
