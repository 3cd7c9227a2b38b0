"""The stand-in's own procedures, in memory, behind a network whose faults are scripted."""

import asyncio
import enum
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.backends.interface import (
    BadReply,
    CallError,
    CutOff,
    Deadline,
    Fault,
    NotSent,
    Reply,
    SentTooLate,
    TimedOut,
)
from harness.virtual.loop import now
from legacy_spyne_service.codes import Code, Refusal
from legacy_spyne_service.database import SCHEMA
from legacy_spyne_service.operations import OPERATIONS
from legacy_spyne_service.procedures import Page

_OPERATIONS = {operation.name: operation for operation in OPERATIONS}


class Mishap(enum.Enum):
    NONE = enum.auto()
    UNREACHABLE = enum.auto()
    BUSY = enum.auto()
    REQUEST_LOST = enum.auto()
    REPLY_LOST = enum.auto()
    BAD_GATEWAY = enum.auto()


@dataclass(frozen=True, slots=True)
class Fate:
    """What the network does to one call."""

    mishap: Mishap = Mishap.NONE
    travel: float = 0.01
    """Seconds until the request lands. Past the time-out, it lands with nobody waiting."""
    work: float = 0.001
    """Seconds from then until the reply."""


@dataclass(frozen=True, slots=True)
class Landing:
    """A request that reached the order system."""

    time: float
    operation: str
    arguments: Mapping[str, Any]
    result: dict[str, Any] | None
    """None if it was refused."""


class OrderSystem:
    def __init__(self, data: str) -> None:
        self.db = sqlite3.connect(":memory:")
        self.db.create_function("FOLD", 1, str.casefold)
        self.db.executescript(";".join([*SCHEMA, data]))
        self.landings: list[Landing] = []

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self.db:
            return self.db.execute(sql, parameters).fetchall()

    def run(self, name: str, arguments: Mapping[str, Any]) -> Reply | Fault:
        operation = _OPERATIONS[name]
        count = len(operation.required) + len(operation.optional)
        try:
            with self.db:
                given = operation.procedure(self.db, *(arguments.get(f"P{n + 1}") for n in range(count)))
        except Refusal as refusal:
            self.landings.append(Landing(now(), name, arguments, None))
            return _fault(refusal.code)
        if isinstance(given, Page):
            result = {"R": [_fields(row) for row in given.rows], "MORE": "Y" if given.more else "N"}
        else:
            result = _fields(given)
        self.landings.append(Landing(now(), name, arguments, result))
        return Reply(result)


class VirtualBackend:
    def __init__(self, system: OrderSystem, fate: Callable[[str], Fate]) -> None:
        self._system = system
        self._fate = fate

    def check(self, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)

    async def call(self, operation: str, arguments: Mapping[str, Any], deadline: Deadline) -> Reply:
        if deadline.final_check:
            check = deadline.final_check()
            if not check.done():
                await asyncio.wrap_future(check)
        if deadline.send_by is not None and now() > deadline.send_by:
            raise SentTooLate("The time to send had passed.")
        fate, loop = self._fate(operation), asyncio.get_running_loop()
        if fate.mishap is Mishap.UNREACHABLE:
            raise NotSent("The connection was refused.")
        answers: list[Reply | CallError] = []
        # On a timer of its own: a request that is under way lands whatever becomes of its sender.
        loop.call_later(fate.travel, lambda: answers.append(self._land(operation, arguments, fate.mishap)))
        await asyncio.sleep(min(fate.travel + fate.work, deadline.timeout))
        answer = answers[0] if answers else TimedOut("No answer came in time.")
        if isinstance(answer, CallError):
            raise answer
        return answer

    def _land(self, operation: str, arguments: Mapping[str, Any], mishap: Mishap) -> Reply | CallError:
        if mishap is Mishap.BUSY:
            return _fault(Code.BUSY)
        if mishap is Mishap.REQUEST_LOST:
            return CutOff("The connection ended.")
        answer = self._system.run(operation, arguments)
        if mishap is Mishap.REPLY_LOST:
            return CutOff("The connection ended.")
        return BadReply("A gateway answered 502.", status=502) if mishap is Mishap.BAD_GATEWAY else answer


def _fields(row: tuple[Any, ...]) -> dict[str, Any]:
    return {f"F{number}": value for number, value in enumerate(row, 1)}


def _fault(code: Code) -> Fault:
    return Fault("Server", f"{code.number} {code.text}", blame="server")
