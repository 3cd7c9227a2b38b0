"""The session that a login operation opens, renewed once for all the calls that need it."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bridge.backends.interface import Reply
from bridge.backends.soap.auth.call_credentials import CallCredentials
from bridge.backends.soap.secrets.masking import SHORT
from bridge.backends.soap.wire.failures import Rejected
from bridge.clock import Clock
from bridge.contract import keys
from bridge.errors import Json
from bridge.settings.auth import LoginSettings

_DELETED = re.compile(r";\s*max-age\s*=\s*(?:0|-\d+)\s*(?:;|$)", re.IGNORECASE)


@dataclass(repr=False, eq=False)
class Session:
    token: str = ""
    cookies: dict[str, str] = field(default_factory=dict)
    ends: float = math.inf
    has_worked: bool = False
    follows_a_dud: bool = False
    """Whether the session before this one was turned away without ever having worked."""

    @property
    def secrets(self) -> list[str]:
        """A short cookie holds a language or a server's number rather than a session."""
        values = (value.strip('"') for value in self.cookies.values())
        return [*filter(None, [self.token]), *(value for value in values if len(value) >= SHORT)]

    def take_cookies(self, headers: Iterable[str]) -> None:
        for header in headers:
            name, _, value = (part.strip() for part in header.partition(";")[0].partition("="))
            if value and not _DELETED.search(header):
                self.cookies[name] = value
            else:
                self.cookies.pop(name, None)

    def errand(self, settings: LoginSettings, soap_headers: dict[str, str]) -> CallCredentials:
        headers = {settings.into_header: settings.prefix + self.token} if settings.into_header else {}
        cookies = {settings.into_cookie: self.token} if settings.into_cookie else {}
        return CallCredentials(headers, self.cookies | cookies, soap_headers)


class Sessions:
    def __init__(self, log_in: Callable[[float], Awaitable[Session]], lifetime: float | None, clock: Clock) -> None:
        self._log_in = log_in
        self._lifetime = lifetime or math.inf
        self._clock = clock
        self._session: Session | None = None
        self._opening: asyncio.Task[Session] | None = None
        self._last_was_a_dud = False

    async def current(self, timeout: float) -> Session:
        if self._session and self._clock() < self._session.ends:
            return self._session
        if self._opening is None:
            self._opening = asyncio.create_task(self._open(timeout))
            self._opening.add_done_callback(self._opened)
        return await asyncio.shield(self._opening)  # others wait for it too

    def drop(self, session: Session) -> None:
        """A call that was still under way on an old session must not end the new one."""
        if self._session is session:
            self._session, self._last_was_a_dud = None, not session.has_worked

    async def _open(self, timeout: float) -> Session:
        started = self._clock()
        session = await self._log_in(timeout)
        session.ends, session.follows_a_dud = started + self._lifetime, self._last_was_a_dud
        self._session, self._last_was_a_dud = session, False
        return session

    def _opened(self, task: asyncio.Task[Session]) -> None:
        self._opening = None
        if not task.cancelled():
            task.exception()  # all who waited may be gone, and asyncio would log the error as never retrieved


def session_from(reply: Reply, set_cookies: Iterable[str], settings: LoginSettings) -> Session:
    """Raises `Rejected`: many services answer a wrong password with a normal reply that holds no token."""
    session = Session()
    session.take_cookies(set_cookies)
    if settings.token is None:
        if not session.cookies:
            raise Rejected(f"{settings.operation} set no cookie. Check arguments and token under [auth.login].")
        return session
    leaves = dict(_leaves(reply.result, "")) | dict(_leaves(reply.headers, keys.HEADERS))
    session.token = leaves.get(settings.token, "")
    if not session.token:
        raise Rejected(
            f"The reply to {settings.operation} has no token at {settings.token}; it has values at: "
            f"{', '.join(list(leaves)[:20]) or 'none'}. Check arguments and token under [auth.login]."
        )
    return session


def _leaves(value: Json, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value[:1]:
            yield from _leaves(item, path)
    elif value is not None and str(value).strip():
        yield path or keys.VALUE, str(value).strip()
