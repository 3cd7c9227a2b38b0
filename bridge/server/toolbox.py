"""Everything that an agent is offered, and the one path by which any tool is called."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bridge.backends.explain import as_tool_error
from bridge.clock import Clock
from bridge.contract.values.coercion import require_valid_json
from bridge.errors import Json, ToolError, close_matches
from bridge.server.paging.pages import ResultPages
from bridge.server.prompts import Prompt
from bridge.server.tools.tool import Tool, ToolsByName, missing_write_scope
from bridge.telemetry.events import EventListener, ToolCall
from bridge.toolset.call_context import ApprovalRequired, CallContext
from bridge.writes import dry_run
from bridge.writes.responses import NOTHING_SENT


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
        prompts: Sequence[Prompt] = (),
    ) -> None:
        self.tools = ToolsByName(tools)
        self.documents = {document.uri: document for document in documents}
        self.prompts = {prompt.name: prompt for prompt in prompts}
        self.instructions = instructions
        self._pages = pages
        self._listeners = listeners
        self._clock = clock
        self._calls_running = 0

    def offered_to(self, may_write: bool) -> list[Tool]:
        return [tool for tool in self.tools.values() if may_write or tool.hints.read_only]

    def is_write(self, name: str) -> bool:
        return name in self.tools and not self.tools[name].hints.read_only

    async def call(self, name: str, arguments: dict[str, Json], request: CallContext) -> ToolAnswer:
        """Run a tool, and report the call to the listeners. Errors are answers; only `ApprovalRequired` is raised."""
        started = self._clock()
        summary: dict[str, Json] = {"outcome": "cancelled"}
        self._calls_running += 1
        try:
            answer = await self._run(name, arguments, request)
            summary = self._audit_fields(name, answer)
            return answer
        except ApprovalRequired as asked:
            summary = {"outcome": "pending", "write_id": asked.question.write_id}
            raise
        finally:
            self._calls_running -= 1
            seconds = self._clock() - started
            call = ToolCall(started, seconds, request.caller, name, arguments, request.calls, **summary)
            for listener in self._listeners:
                listener.tool_call(call)

    async def wait_until_idle(self) -> None:
        while self._calls_running:
            await asyncio.sleep(0.05)

    async def _run(self, name: str, arguments: dict[str, Json], request: CallContext) -> ToolAnswer:
        try:
            tool = self._find_tool(name, request)
            require_valid_json(arguments)
            result = await tool.run(arguments, request)
            return await self._encode_and_page(result, request, is_error=False)
        except ApprovalRequired:
            raise
        except Exception as error:
            failure = as_tool_error(error).to_json()
        if (
            self.is_write(name)
            and failure["error"] in ("invalid_arguments", "not_allowed")
            and failure.get("outcome") != dry_run.OUTCOME
        ):
            failure = {**failure, **NOTHING_SENT, **failure}
        return await self._encode_and_page(failure, request, is_error=True)

    def _find_tool(self, name: str, request: CallContext) -> Tool:
        if name not in self.tools:
            offered = [tool.name for tool in self.offered_to(request.may_write)]
            near = close_matches(name, offered, 3) or offered
            raise ToolError("unknown_tool", f"There is no tool {name[:100]!r}.", f"Try {', '.join(near)}.", "after_fix")
        if self.is_write(name) and not request.may_write:
            raise missing_write_scope(name)
        return self.tools[name]

    def _audit_fields(self, name: str, answer: ToolAnswer) -> dict[str, Json]:
        fields = {"outcome": "error", "error": answer.data.get("error")} if answer.is_error else {"outcome": "ok"}
        keys = ("outcome", "write_id", "approved_by") if self.is_write(name) else ()
        return fields | {key: answer.data[key] for key in keys if key in answer.data}

    async def _encode_and_page(self, data: dict[str, Json], request: CallContext, *, is_error: bool) -> ToolAnswer:
        data, encoded = await self._pages.fit(data, request)
        return ToolAnswer(data, encoded.decode(), is_error)
