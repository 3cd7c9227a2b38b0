"""The stand-in's own procedures, in memory, behind a network whose faults are scripted."""

import enum
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from bridge.backends.interface import BadReply, CallError, CutOff, Deadline, Fault, NotSent, Reply
from bridge.testing.loop import elapsed, now
from bridge.testing.network import TRAVEL, WORK, deliver, require_clearance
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
    EMPTY_REPLY = enum.auto()
    """The call is carried out, and answered with no content."""
    OK_WITHOUT_EFFECT = enum.auto()
    FAULT_WITHOUT_EFFECT = enum.auto()
    """A `Client` fault that nothing declares."""
    FAULT_AFTER_EFFECT = enum.auto()
    """The same fault, though the call was carried out."""
    ABEND_AFTER_EFFECT = enum.auto()
    """The call is carried out. The fault has the code for an abend, and its text quotes a harmless one."""


@dataclass(frozen=True, slots=True)
class Fate:
    """What the network does to one call."""

    mishap: Mishap = Mishap.NONE
    travel: float = TRAVEL
    """Seconds until the request lands. Past the time-out, it lands with nobody waiting."""
    work: float = WORK
    """Seconds from then until the reply."""
    lag: float = 0.0
    """For a read: it sees the data as it was so many seconds before it lands."""


@dataclass(frozen=True, slots=True)
class Landing:
    """A request that reached the order system."""

    time: float
    operation: str
    arguments: Mapping[str, Any]
    result: dict[str, Any] | None
    """None if it was refused."""


class System(Protocol):
    def run(self, name: str, arguments: Mapping[str, Any], lag: float = 0.0) -> Reply | CallError:
        """Carry out one call."""


class OrderSystem:
    def __init__(self, data: str) -> None:
        self.db = _connect()
        self.db.executescript(";".join([*SCHEMA, data]))
        self.landings: list[Landing] = []
        self._past: list[tuple[float, bytes]] = []
        """For each change: its time, and the database before it."""

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._transaction() as db:
            return db.execute(sql, parameters).fetchall()

    def run(self, name: str, arguments: Mapping[str, Any], lag: float = 0.0) -> Reply | Fault:
        try:
            with self._as_it_was(lag) if "_QRY_" in name else self._transaction() as db:
                result = _call_procedure(db, name, arguments)
        except Refusal as refusal:
            self.landings.append(Landing(now(), name, arguments, None))
            return _fault(refusal.code)
        self.landings.append(Landing(now(), name, arguments, result))
        return Reply(result)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        before, changes = self.db.serialize(), self.db.total_changes
        with self.db:
            yield self.db
        if self.db.total_changes > changes:
            self._past.append((elapsed(), before))

    @contextmanager
    def _as_it_was(self, seconds_ago: float) -> Iterator[sqlite3.Connection]:
        older = next((before for time, before in self._past if time > elapsed() - seconds_ago), None)
        if older is None:
            yield self.db
            return
        with closing(_connect()) as replica:
            replica.deserialize(older)
            yield replica


class VirtualBackend:
    def __init__(self, system: System, fate: Callable[[str], Fate]) -> None:
        self._system = system
        self._fate = fate

    def check(self, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)

    async def call(self, operation: str, arguments: Mapping[str, Any], deadline: Deadline) -> Reply:
        await require_clearance(deadline)
        fate = self._fate(operation)
        if fate.mishap is Mishap.UNREACHABLE:
            raise NotSent("The connection was refused.")
        return await deliver(lambda: self._land(operation, arguments, fate), fate.travel, fate.work, deadline.timeout)

    def _land(self, operation: str, arguments: Mapping[str, Any], fate: Fate) -> Reply | CallError:
        if fate.mishap in _INSTEAD_OF_THE_CALL:
            return _INSTEAD_OF_THE_CALL[fate.mishap]()
        answer = self._system.run(operation, arguments, fate.lag)
        return _AFTER_THE_CALL[fate.mishap]() if fate.mishap in _AFTER_THE_CALL else answer


class DirectBackend:
    """Calls the procedures on a database at once, with no network, and keeps no record. It needs no virtual clock."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.create_function("FOLD", 1, str.casefold)

    def check(self, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)

    async def call(self, operation: str, arguments: Mapping[str, Any], deadline: Deadline) -> Reply:
        try:
            with self._db:
                return Reply(_call_procedure(self._db, operation, arguments))
        except Refusal as refusal:
            raise _fault(refusal.code) from None


_INSTEAD_OF_THE_CALL: dict[Mishap, Callable[[], Reply | CallError]] = {
    Mishap.BUSY: lambda: _fault(Code.BUSY),
    Mishap.REQUEST_LOST: lambda: CutOff("The connection ended."),
    Mishap.OK_WITHOUT_EFFECT: lambda: Reply({"F1": 0}),
    Mishap.FAULT_WITHOUT_EFFECT: lambda: Fault("Client", "Request not valid", blame="client"),
}
_AFTER_THE_CALL: dict[Mishap, Callable[[], Reply | CallError]] = {
    Mishap.REPLY_LOST: lambda: CutOff("The connection ended."),
    Mishap.BAD_GATEWAY: lambda: BadReply("A gateway answered 502.", status=502),
    Mishap.EMPTY_REPLY: lambda: Reply({}, is_empty=True),
    Mishap.FAULT_AFTER_EFFECT: _INSTEAD_OF_THE_CALL[Mishap.FAULT_WITHOUT_EFFECT],
    Mishap.ABEND_AFTER_EFFECT: lambda: Fault(Code.ABEND.number, f"Log said {Code.BUSY.number}", blame="server"),
}


def _connect() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.create_function("FOLD", 1, str.casefold)
    return db


def _call_procedure(db: sqlite3.Connection, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Raises `Refusal`."""
    operation = _OPERATIONS[name]
    count = len(operation.required) + len(operation.optional)
    given = operation.procedure(db, *(arguments.get(f"P{n + 1}") for n in range(count)))
    if isinstance(given, Page):
        return {"R": [_fields(row) for row in given.rows], "MORE": "Y" if given.more else "N"}
    return _fields(given)


def _fields(row: tuple[Any, ...]) -> dict[str, Any]:
    return {f"F{number}": value for number, value in enumerate(row, 1)}


def _fault(code: Code) -> Fault:
    return Fault("Server", f"{code.number} {code.text}", blame="server")
