"""Keeps a wrong password from locking the account: it is tried by one call at a time, and seldom."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from bridge.backends.interface import Fault, LoginRefused
from bridge.backends.soap.wire.failures import Rejected
from bridge.clock import Clock

PAUSES = (60.0, 600.0, 3600.0)
"""Seconds after each refusal in a row; the last repeats. Directories often lock at five failures in half an hour."""

_EVERY_OPERATION = ""


@dataclass(frozen=True, slots=True)
class _Hold:
    reason: str
    until: float
    strikes: int


class Lockout:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._holds: dict[str, _Hold] = {}
        self._proven = False
        self._trial: asyncio.Event | None = None

    def start_afresh(self) -> None:
        self._holds, self._proven = {}, False

    @asynccontextmanager
    async def attempt(self, operation: str, patience: float) -> AsyncIterator[None]:
        """A refusal comes quickly, so nobody waits more than `patience` for the call that tries the credentials."""
        if self._trial:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    while self._trial:
                        await self._trial.wait()
        if hold := self._hold_on(operation):
            raise self._held(hold)
        trial = None if self._proven or self._trial else asyncio.Event()
        self._trial = trial or self._trial
        try:
            yield
        except Rejected as error:
            raise self._held(self._hold_on(operation) or self._strike(operation, str(error))) from None
        except Fault:
            self._let_in(operation)
            raise
        else:
            self._let_in(operation)
        finally:
            if trial:
                self._trial = None
                trial.set()

    def _hold_on(self, operation: str) -> _Hold | None:
        holds = (self._holds.get(name) for name in (_EVERY_OPERATION, operation))
        return next((hold for hold in holds if hold and self._clock() < hold.until), None)

    def _strike(self, operation: str, reason: str) -> _Hold:
        """Credentials that worked a moment ago may only lack the right to this operation. The next call will tell."""
        earlier = max((self._holds[n].strikes for n in (_EVERY_OPERATION, operation) if n in self._holds), default=0)
        hold = _Hold(reason, self._clock() + PAUSES[min(earlier, len(PAUSES) - 1)], earlier + 1)
        self._holds[operation if self._proven else _EVERY_OPERATION] = hold
        self._proven = False
        return hold

    def _let_in(self, operation: str) -> None:
        if not self._hold_on(operation):  # else this call had left before the refusal came
            self._proven = True
            self._holds.pop(_EVERY_OPERATION, None)
            self._holds.pop(operation, None)

    def _held(self, hold: _Hold) -> LoginRefused:
        seconds = math.ceil(hold.until - self._clock())
        return LoginRefused(
            f"{hold.reason} So as not to lock the account, the bridge will not try again for {seconds} s, "
            "unless it is restarted or a secret's file changes."
        )
