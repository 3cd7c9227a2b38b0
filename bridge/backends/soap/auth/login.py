"""A SOAP backend that logs in by itself, and lets no secret back out."""

import asyncio
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from bridge.backends.interface import BadReply, CallAgain, CallError, Deadline, Fault, Reply
from bridge.backends.soap.auth.call_credentials import CallCredentials
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.lockout import Lockout
from bridge.backends.soap.auth.refusals import Verdicts
from bridge.backends.soap.auth.session import Session, Sessions, session_from
from bridge.backends.soap.secrets.hidden_fields import HiddenFields
from bridge.backends.soap.secrets.masking import MASK, Masker
from bridge.backends.soap.soap_backend import Observer, SoapBackend
from bridge.backends.soap.wire.failures import Rejected
from bridge.backends.soap.wire.transport import Http
from bridge.clock import Clock
from bridge.errors import Json
from bridge.settings import Settings

_TRIAL_WAIT = 2.0
_MASKED = f"The reply held one of the bridge's secrets; each place is shown as {MASK}."
_WITHHELD = b"<!-- The reply to the login is not shown. -->"


class LoggedIn:
    def __init__(
        self, soap: SoapBackend, http: Http, access: HttpCredentials, settings: Settings, clock: Clock
    ) -> None:
        """Raises `UsageError`. It closes `soap` and `http` when it is closed itself."""
        self._soap = soap
        self._http = http
        self._access = access
        self._login = settings.auth.login
        self._fields = HiddenFields(soap.contract, settings, access.vault)
        self._verdicts = Verdicts(settings)
        self._lockout = Lockout(clock)
        self._sessions = Sessions(self._open_session, self._login.lifetime if self._login else None, clock)
        self.contract = self._fields.contract
        self.endpoint = soap.endpoint
        self.observer: Observer | None = None
        soap.observer = self._show

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return self._fields.check(operation, arguments)

    def envelope(self, operation: str, arguments: Mapping[str, Json]) -> bytes:
        """What a call with these checked arguments would send, with its hidden fields masked and no WS-Security."""
        return self._soap.envelope(operation, self._fields.sketched(operation, arguments, MASK))

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        if not self._access.has_credentials:
            return await self._soap.call(operation, arguments, deadline)
        if self._access.vault.refresh():
            self._lockout.start_afresh()
        until = time.monotonic() + deadline.timeout
        try:
            async with self._lockout.attempt(operation, min(_TRIAL_WAIT, deadline.timeout / 4)):
                session = await self._sessions.current(until - time.monotonic()) if self._login else Session()
                reply = await self._call(operation, arguments, session, _rest_of(deadline, until))
        except CallError as error:
            raise _masked_error(error, self._access.vault.masker) from None
        except Exception as error:  # a defect, whose account goes to the log and may quote a request or a reply
            account = "".join(traceback.format_exception(error))
            raise RuntimeError(self._access.vault.masker.text(account)) from None
        return await asyncio.to_thread(_masked_reply, reply, self._access.vault.masker)  # a huge one takes seconds

    async def log_in(self, timeout: float) -> None:
        """Call the login operation, and nothing else. Raises `CallError`."""
        try:
            await self._sessions.current(timeout)
        except CallError as error:
            raise _masked_error(error, self._access.vault.masker) from None

    def close(self) -> None:
        self._soap.close()
        self._http.close()

    async def _call(self, operation: str, arguments: Mapping[str, Json], session: Session, deadline: Deadline) -> Reply:
        soap_headers = self._fields.soap_headers(operation, session.token)
        errand = (
            session.errand(self._login, soap_headers) if self._login else CallCredentials(soap_headers=soap_headers)
        )
        try:
            reply = await self._send(
                operation, self._fields.filled(operation, arguments, session.token), errand, deadline
            )
        except CallError as error:
            self._judge(error, session)
            raise
        finally:
            if self._login:
                session.take_cookies(errand.set_cookies)
                self._keep_secret(session)
        if failure := self._verdicts.failure_in(operation, reply):
            self._judge(failure, session)
        session.has_worked = True
        return reply

    def _judge(self, error: CallError, session: Session) -> None:
        """Raises what the error means for the login, if it means anything."""
        if self._verdicts.is_expiry(error):
            self._sessions.drop(session)
            if session.follows_a_dud and not session.has_worked:
                raise Rejected(
                    f"The backend turned away two new sessions in a row ({str(error).rstrip('.')}). "
                    "Check where the token goes under [auth.login], and the account's rights."
                )
            raise CallAgain("The backend turned the call away untouched, because the session had expired.")
        if rejection := self._verdicts.rejection(error):
            self._sessions.drop(session)
            raise rejection
        session.has_worked |= isinstance(error, Fault)

    async def _open_session(self, timeout: float) -> Session:
        assert self._login
        operation = self._login.operation
        errand = CallCredentials(soap_headers=self._fields.soap_headers(operation, ""), is_login=True)
        try:
            reply = await self._send(operation, self._fields.filled(operation, {}, ""), errand, Deadline(timeout))
            if failure := self._verdicts.failure_in(operation, reply):
                raise Fault(failure.code, failure.text, blame="client")  # its detail is the whole reply
        except CallError as error:
            raise self._verdicts.of_login(error, operation) from None
        session = session_from(reply, errand.set_cookies, self._login)
        self._keep_secret(session)
        return session

    async def _send(
        self, operation: str, arguments: Mapping[str, Json], errand: CallCredentials, deadline: Deadline
    ) -> Reply:
        mark = self._access.errand.set(errand)
        try:
            return await self._soap.call(operation, arguments, deadline)
        finally:
            self._access.errand.reset(mark)

    def _keep_secret(self, session: Session) -> None:
        for secret in session.secrets:
            self._access.vault.remember(secret)

    def _show(self, direction: Literal["request", "reply"], body: bytes) -> None:
        if not self.observer:
            return
        errand = self._access.errand.get() or CallCredentials()
        if direction == "reply" and self._login:
            body = _WITHHELD if errand.is_login else body
            newest = Session()
            newest.take_cookies(errand.set_cookies)
            self._keep_secret(newest)
        self.observer(direction, self._access.vault.masker.message(body))


def _rest_of(deadline: Deadline, until: float) -> Deadline:
    left = until - time.monotonic()
    if left < deadline.timeout / 2:  # a write that then timed out would be in doubt for no good reason
        raise CallAgain("The call was not sent, because logging in had used up most of its time.")
    return replace(deadline, timeout=round(left, 2) or left)


def _masked_reply(reply: Reply, masker: Masker) -> Reply:
    result, headers = masker.value(reply.result), masker.value(reply.headers)
    warnings = [masker.sentence(warning) for warning in reply.warnings]
    if result is reply.result and headers is reply.headers and warnings == reply.warnings:
        return reply
    return replace(reply, result=result, headers=headers, warnings=[*warnings, _MASKED])


def _masked_error(error: CallError, masker: Masker) -> CallError:
    """A copy, since several calls may hold the one error of a login."""
    if isinstance(error, Fault):
        code, text, subcodes = masker.text(error.code), masker.text(error.text), tuple(map(masker.text, error.subcodes))
        return Fault(code, text, blame=error.blame, subcodes=subcodes, detail=masker.value(error.detail))
    message = masker.sentence(str(error))
    if isinstance(error, BadReply):
        return type(error)(message, status=error.status, title=error.title and masker.sentence(error.title))
    return type(error)(message)
