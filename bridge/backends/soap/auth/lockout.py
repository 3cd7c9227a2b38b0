"""Keep a wrong password from locking the account: one call tries it at a time, and each refusal starts a pause."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from bridge.backends.interface import CredentialsRejected, Fault, LoginRefused
from bridge.clock import Clock

PAUSES = (60.0, 600.0, 3600.0)
"""Seconds after each refusal in a row; the last repeats. Directories often lock at five failures in half an hour."""

_EVERY_OPERATION = ""


@dataclass(frozen=True, slots=True)
class _Pause:
    reason: str
    until: float
    refusals: int


class Lockout:
    def __init__(self, clock: Clock, *, sends_password: bool = True) -> None:
        """`sends_password` is false where calls carry a session, and only the login operation has the password."""
        self._clock = clock
        self._sends_password = sends_password
        self._pauses: dict[str, _Pause] = {}
        self._has_worked = False
        self._first_call: asyncio.Event | None = None

    def reset(self) -> None:
        self._pauses, self._has_worked = {}, False

    @asynccontextmanager
    async def attempt(self, operation: str, max_wait: float) -> AsyncIterator[None]:
        """Wrap one call. Raises `LoginRefused` during a pause.

        Until the credentials have worked, other calls wait for the first, but only `max_wait`: a refusal comes quickly.
        """
        if self._first_call:
            with suppress(TimeoutError):
                async with asyncio.timeout(max_wait):
                    while self._first_call:
                        await self._first_call.wait()
        if pause := self._pause_for(operation):
            raise self._error_for(pause)
        first_call = None
        if not self._has_worked and not self._first_call:
            first_call = self._first_call = asyncio.Event()
        try:
            yield
        except CredentialsRejected as error:
            raise self._error_for(self._pause_for(operation) or self._start_pause(operation, str(error))) from None
        except Fault as fault:
            if fault.status != 401:
                self._record_success(operation)
            elif self._sends_password and not self._has_worked and not self._pause_for(operation):
                self._start_pause(operation, "The backend answered HTTP 401. Check the credentials under [auth].")
            else:
                self._has_worked = False
            raise
        else:
            self._record_success(operation)
        finally:
            if first_call:
                self._first_call = None
                first_call.set()

    def _pause_for(self, operation: str) -> _Pause | None:
        pauses = (self._pauses.get(name) for name in (_EVERY_OPERATION, operation))
        return next((pause for pause in pauses if pause and self._clock() < pause.until), None)

    def _start_pause(self, operation: str, reason: str) -> _Pause:
        """Credentials that worked a moment ago may only lack the right to this operation, so only that is paused."""
        pauses = [self._pauses[name] for name in (_EVERY_OPERATION, operation) if name in self._pauses]
        earlier = max((pause.refusals for pause in pauses), default=0)
        pause = _Pause(reason, self._clock() + PAUSES[min(earlier, len(PAUSES) - 1)], earlier + 1)
        self._pauses[operation if self._has_worked else _EVERY_OPERATION] = pause
        self._has_worked = False
        return pause

    def _record_success(self, operation: str) -> None:
        if not self._pause_for(operation):  # otherwise this call was sent before the refusal came
            self._has_worked = True
            self._pauses.pop(_EVERY_OPERATION, None)
            self._pauses.pop(operation, None)

    def _error_for(self, pause: _Pause) -> LoginRefused:
        seconds = math.ceil(pause.until - self._clock())
        return LoginRefused(
            f"{pause.reason} So as not to lock the account, the bridge will not try again for {seconds} s, "
            "unless it is restarted or a secret's file changes."
        )
