"""Everything that an agent is offered, and the one path by which any tool is called."""

import asyncio
import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bridge.backends.explain import unexpected
from bridge.clock import Clock
from bridge.errors import Json, ToolError
from bridge.server.paging.json_encoding import encode
from bridge.server.paging.pages import WHOLE, ResultPages
from bridge.server.tool import Tool
from bridge.telemetry.events import EventListener, ToolCall
from bridge.toolset.call_context import AskFirst, CallContext


@dataclass(frozen=True, slots=True)
class ToolAnswer:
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
        self,
        tools: Sequence[Tool],
        pages: ResultPages,
        documents: Sequence[Document],
        instructions: str,
        listeners: Sequence[EventListener],
        clock: Clock,
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.documents = {document.uri: document for document in documents}
        self.instructions = instructions
        self._pages = pages
        self._listeners = listeners
        self._clock = clock
        self._under_way = 0

    async def call(self, name: str, arguments: dict[str, Json], request: CallContext) -> ToolAnswer:
        """A failure is an answer too. Only `AskFirst` is raised."""
        started = self._clock()
        said: dict[str, Json] = {"outcome": "cancelled"}
        self._under_way += 1
        try:
            answer = await self._call(name, arguments, request)
            said = self._gist(name, answer)
            return answer
        except AskFirst as asked:
            said = {"outcome": "pending", "write_id": asked.question.write_id}
            raise
        finally:
            self._under_way -= 1
            seconds = self._clock() - started
            call = ToolCall(started, seconds, request.caller, name, arguments, request.calls, **said)
            for listener in self._listeners:
                listener.tool_call(call)

    async def idle(self) -> None:
        while self._under_way:
            await asyncio.sleep(0.05)

    async def _call(self, name: str, arguments: dict[str, Json], request: CallContext) -> ToolAnswer:
        try:
            return await self._answer(await self._tool(name, request).run(arguments, request), request, is_error=False)
        except AskFirst:
            raise
        except Exception as error:
            failure = (error if isinstance(error, ToolError) else unexpected(error)).to_json()
        if self._writes(name) and failure["error"] in ("invalid_arguments", "not_allowed"):
            failure = {**failure, "outcome": "not_applied", "cleanup": "none", **failure}
        return await self._answer(failure, request, is_error=True)

    def _tool(self, name: str, request: CallContext) -> Tool:
        if name not in self.tools:
            near = difflib.get_close_matches(name[:100], self.tools, 3) or list(self.tools)
            raise ToolError("unknown_tool", f"There is no tool {name[:100]!r}.", f"Try {', '.join(near)}.", "after_fix")
        if self._writes(name) and not request.may_write:
            raise ToolError("not_allowed", f"{name} writes, and your token only reads.", "Ask for the write scope.")
        return self.tools[name]

    def _writes(self, name: str) -> bool:
        return name in self.tools and not self.tools[name].hints.read_only

    def _gist(self, name: str, answer: ToolAnswer) -> dict[str, Json]:
        gist = {"outcome": "error", "error": answer.data.get("error")} if answer.is_error else {"outcome": "ok"}
        keys = ("outcome", "write_id", "approved_by") if self._writes(name) else ()
        return gist | {key: answer.data[key] for key in keys if key in answer.data}

    async def _answer(self, data: dict[str, Json], request: CallContext, *, is_error: bool) -> ToolAnswer:
        encoded = await encode(data)
        if len(encoded) > WHOLE and not request.in_person:
            data = await self._pages.first_page(data, encoded, request.caller)
            encoded = await encode(data)
        return ToolAnswer(data, encoded.decode(), is_error)
