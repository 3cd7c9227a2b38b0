"""A plan's own reads, with which the engine checks what became of a write's calls."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from bridge.backends.explain import as_tool_error
from bridge.backends.interface import Reply
from bridge.dictionary.codec import decode
from bridge.errors import Json, ToolError
from bridge.json_values import to_json_value
from bridge.store import digest
from bridge.toolset.evidence import Evidence
from bridge.toolset.legacy import Legacy
from bridge.toolset.write_plans import Change, Draft, DraftState
from bridge.writes.context import WriteContext
from bridge.writes.lease import Lease
from bridge.writes.state_machine import Phase

NO_LOOKUP = "Nothing is declared by which the bridge could look this write up."

_PAUSES = (0.5, 1.0, 2.0)
"""Seconds before each further look at a backend whose read disagrees with its reply. It may only be lagging."""
_REUSE_SECONDS = 1.0


class NeedsPerson(Exception):
    """The toolset offers no way to learn or do more."""


class PlanReads:
    """Calls the plan's `state`, `find` and `lookup`, and writes each answer into the write's history."""

    def __init__(
        self, context: WriteContext, lease: Lease, read: Callable[[str, Mapping[str, Json]], Awaitable[Reply]]
    ) -> None:
        self._context = context
        self._lease = lease
        self._read = read
        self._latest: dict[str, Reply | ToolError] = {}
        self._latest_at = 0.0

    async def read_or_reuse(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        """Read for the tool or its report. What a check has just read is reused once, to spare the backend a call."""
        known = self._latest.pop(digest([operation, arguments]), None) if self._latest else None
        if known is None or self._context.clock.monotonic() > self._latest_at + _REUSE_SECONDS:
            known = await self._read(operation, arguments)
        if isinstance(known, ToolError):
            raise known
        has_effect = self._lease.write.phase in (Phase.CHANGED, Phase.STEPPING)
        return _with_content(operation, known) if has_effect else known

    def forget(self) -> None:
        """Reuse nothing that was read so far, because a call is about to change the backend."""
        self._latest.clear()

    async def state(self, plan: Draft[Any]) -> DraftState:
        draft_id = self._lease.write.draft_id
        if not plan.state:
            raise NeedsPerson(f"Nothing is declared that tells whether draft {draft_id} was committed.")
        state = await plan.state(self.new_check(), draft_id)
        self._lease.log("looked", detail=f"{draft_id} is {DraftState(state).value}")
        return DraftState(state)

    async def find(self, plan: Draft[Any]) -> list[Json]:
        """The ids of the records that carry the write's reference."""
        reference = self._lease.write.id
        if not plan.find:
            raise NeedsPerson("A draft may be left over, and nothing is declared that searches for one.")
        found = [to_json_value(draft_id) for draft_id in await plan.find(self.new_check(), reference)]
        self._lease.log("looked", detail=f"records with reference {reference}: {found or 'none'}")
        return found

    async def lookup(self, plan: Change) -> Evidence:
        """Whether the last single call took effect."""
        if not plan.lookup:
            raise NeedsPerson(NO_LOOKUP)
        evidence = await plan.lookup(self.new_check(), decode(plan.send.takes, self._lease.write.sent, []))
        self._lease.log("looked", detail=Evidence(evidence).value)
        return Evidence(evidence)

    async def confirm(self, agrees: Callable[[], Awaitable[bool | None]]) -> bool | None:
        """Whether a read agrees with a reply, given a few seconds. None if it cannot tell, or fails at once."""
        verdict = None
        for pause in (0.0, *_PAUSES):
            await asyncio.sleep(pause)
            try:
                answer = await agrees()
            except NeedsPerson:
                break
            except Exception as error:
                self.log_error(error)
                break
            if answer is None:
                break
            verdict = answer
            if verdict:
                break
        return verdict

    def log_error(self, error: Exception) -> str:
        """Put an error into the write's history. Returns what an agent may be told of it."""
        meaning = as_tool_error(error).meaning
        is_explained = isinstance(error, ToolError)
        self._lease.log("error", detail=meaning if is_explained else f"{type(error).__name__}: {error}")
        return meaning

    def new_check(self) -> Legacy:
        """What one of the plan's reads is handed."""
        self.forget()
        return Legacy(self._read_for_check, self._context.journal.authorship, self._context.clock)

    def new_report(self) -> Legacy:
        """What the plan's `report` is handed."""
        return Legacy(self.read_or_reuse, self._context.journal.authorship, self._context.clock)

    async def _read_for_check(self, operation: str, arguments: Mapping[str, Json]) -> Reply:
        key = digest([operation, arguments])
        try:
            self._latest[key] = reply = await self._read(operation, arguments)
        except ToolError as error:
            self._latest[key] = error
            raise
        finally:
            self._latest_at = self._context.clock.monotonic()
        return _with_content(operation, reply)


def _with_content(operation: str, reply: Reply) -> Reply:
    """Refuse an empty reply. A check would take it for "no such record", and a report would be all nulls."""
    if reply.is_empty:
        raise ToolError("bad_reply", f"The reply of {operation} is empty.", "Try again later.", "later")
    return reply
