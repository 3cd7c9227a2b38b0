"""A SOAP backend that adds credentials to each call, keeps a login session, and masks secrets in what comes back."""

import asyncio
import traceback
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Literal
from urllib.parse import urljoin

from bridge.backends.interface import (
    BadReply,
    CallAgain,
    CallError,
    CredentialsRejected,
    Deadline,
    Fault,
    Observer,
    OwnSession,
    Reply,
    SessionEnded,
)
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.lockout import Lockout
from bridge.backends.soap.auth.refusals import LoginFailures
from bridge.backends.soap.auth.session import Session, SessionCache, session_from
from bridge.backends.soap.secrets.hidden_fields import HiddenFields
from bridge.backends.soap.secrets.masking import MASK, Masker
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wire.messages import CallCredentials, Unsendable, origin_of
from bridge.clock import Clock
from bridge.errors import Json
from bridge.json_values import is_small
from bridge.settings import Settings

_FIRST_CALL_WAIT = 2.0
"""The most seconds that a call waits for the one that is trying out the credentials."""
_MASKED_WARNING = f"The reply held one of the bridge's secrets; each place is shown as {MASK}."
_SESSION_ENDED = (
    "The login session in which this write began has ended, and the backend may have dropped its work with it. "
    "The toolset declares no `state` by which to check that, so the write was stopped."
)
_LOGIN_REPLY_PLACEHOLDER = b"<!-- The reply to the login is not shown. -->"


class AuthenticatedBackend:
    def __init__(
        self, soap: SoapBackend, credentials: HttpCredentials, settings: Settings, clock: Clock, monotonic: Clock
    ) -> None:
        """Raises `UsageError`."""
        self._soap = soap
        self._monotonic = monotonic
        self._vault = vault = credentials.vault
        self._trusts = credentials.trusts
        self._is_redirected = settings.is_redirected
        self._login = settings.auth.login
        self._fields = HiddenFields(soap.service, settings, vault)
        self._failures = LoginFailures(settings)
        self._lockout = Lockout(monotonic, sends_password=not self._login)  # no step of `clock` ends its pause
        self._sessions = SessionCache(self._open_session, self._login.lifetime if self._login else None, clock)
        self.contract = self._fields.contract
        self.endpoint = soap.endpoint
        self.warnings = soap.warnings
        self.observer: Observer | None = None

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        with self._soap.hints.on_refusal(operation):
            return self._fields.check(operation, arguments)

    def addresses(self) -> list[str]:
        return self._soap.addresses()

    def envelope(self, operation: str, arguments: Mapping[str, Json]) -> bytes:
        """What a call with these checked arguments would send, with its hidden fields masked and no WS-Security."""
        masked = self._fields.fill_with_mask(operation, arguments)
        return self._soap.envelope(operation, masked, self._fields.masked_soap_headers(operation))

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        if self._vault.reload_files():
            self._lockout.reset()
        expires = self._monotonic() + deadline.timeout
        try:
            async with self._lockout.attempt(operation, min(_FIRST_CALL_WAIT, deadline.timeout / 4)):
                session = await self._session_for(deadline.own_session, expires - self._monotonic())
                if deadline.session not in (None, session.name):
                    raise SessionEnded(_SESSION_ENDED)
                reply = await self._call_in(
                    session, operation, arguments, _remaining(deadline, expires - self._monotonic())
                )
        except CallError as error:
            raise _masked_error(error, self._vault.masker) from None
        except Exception as error:  # a bug, whose traceback goes to the log and may quote a request or a reply
            raise RuntimeError(self._vault.masker.mask_text("".join(traceback.format_exception(error)))) from None
        if is_small([reply.result, reply.headers]):
            return _masked_reply(reply, self._vault.masker)
        return await asyncio.to_thread(_masked_reply, reply, self._vault.masker)  # a huge one takes seconds

    async def log_in(self, timeout: float) -> None:
        """Call the login operation, and nothing else. Raises `CallError`."""
        try:
            await self._sessions.current(timeout)
        except CallError as error:
            raise _masked_error(error, self._vault.masker) from None

    def serving(self) -> AbstractAsyncContextManager[None]:
        return self._soap.serving()

    def close(self) -> None:
        self._soap.close()

    async def _session_for(self, own: OwnSession | None, timeout: float) -> Session:
        if not self._login:
            return Session(name="")
        if own is None:
            return await self._sessions.current(timeout)
        earlier = own.state if isinstance(own.state, Session) else None
        if earlier and not earlier.has_ended:
            return earlier
        if own.has_begun:
            raise SessionEnded("The session of this write ended before its commit, and its work with it.")
        own.state = session = await self._open_session(timeout)
        session.previous_login_failed = earlier is not None
        return session

    async def _call_in(
        self, session: Session, operation: str, arguments: Mapping[str, Json], deadline: Deadline
    ) -> Reply:
        credentials = session.credentials(self._login, self._fields.soap_headers(operation, session.token))
        try:
            filled = self._fields.fill(operation, arguments, session.token)
            reply = await self._soap.call(operation, filled, deadline, credentials, self._masking_observer(credentials))
        except CallError as error:
            self._raise_if_about_login(error, session, deadline)
            raise
        finally:
            if self._login:
                session.take_cookies(credentials.set_cookies)
                self._vault.remember(*session.secrets)
        if failure := self._failures.failure_in(operation, reply):
            self._raise_if_about_login(failure, session, deadline)
        session.has_worked = True
        return replace(reply, session=session.name) if self._login else reply

    def _raise_if_about_login(self, error: CallError, session: Session, deadline: Deadline) -> None:
        is_write = deadline.send_by is not None
        if is_write and self._failures.leaves_doubt(error):
            if self._failures.is_expiry(error) or (isinstance(error, Fault) and error.status == 401):
                self._sessions.drop(session)
            return
        if self._failures.is_expiry(error):
            self._sessions.drop(session)
            if session.previous_login_failed and not session.has_worked:
                raise CredentialsRejected(
                    f"The backend turned away two new sessions in a row ({str(error).rstrip('.')}). "
                    "Check where the token goes under [auth.login], and the account's rights."
                )
            raise CallAgain("The backend turned the call away untouched, because the session had expired.")
        if rejection := self._failures.rejection(error):
            self._sessions.drop(session)
            raise rejection
        if isinstance(error, Fault) and error.status == 401:  # the fault stands, and the next call logs in afresh
            self._sessions.drop(session)
        elif isinstance(error, Fault):
            session.has_worked = True

    async def _open_session(self, timeout: float) -> Session:
        assert self._login
        operation = self._login.operation
        credentials = CallCredentials(soap_headers=self._fields.soap_headers(operation, ""))
        observer = self._masking_observer(credentials, is_login=True)
        try:
            arguments = self._fields.fill(operation, {}, "")
            reply = await self._soap.call(operation, arguments, Deadline(timeout), credentials, observer)
            if failure := self._failures.failure_in(operation, reply):
                raise Fault(failure.code, failure.text, blame="client")  # without its detail, which is the whole reply
        except CallError as error:
            raise self._failures.for_login_call(error, operation) from None
        session = session_from(reply, credentials.set_cookies, self._login)
        self._vault.remember(*session.secrets)
        if session.address:
            session.address = self._allowed_address(session.address, operation)
        return session

    def _allowed_address(self, given: str, operation: str) -> str:
        """The address that the login gave, if calls may go there. Empty if `--endpoint` keeps them where they are."""
        login_address = self._soap.address_of(operation)
        try:
            address = urljoin(login_address, given) if given.startswith("/") else given
            origin = origin_of(address)
        except (Unsendable, ValueError):
            origin = None
        if origin and origin == origin_of(login_address):
            return address
        if self._is_redirected:
            return ""
        if origin and self._trusts(origin):
            return address
        # Like a refusal it starts a pause, or each call would log in again.
        if origin is None:
            raise CredentialsRejected(f"{operation} gave no usable URL. Check endpoint_from under [auth.login].")
        raise CredentialsRejected(
            f"{operation} sends calls to {origin}, which the settings do not name as the backend's own. "
            "If it is, add it to origins under [auth]."
        )

    def _masking_observer(self, credentials: CallCredentials, *, is_login: bool = False) -> Observer | None:
        """Passes one call's messages on to `observer`, without their secrets."""
        observer = self.observer
        if observer is None:
            return None

        def show(direction: Literal["request", "reply"], body: bytes) -> None:
            if direction == "reply" and self._login:
                renewed = Session()
                renewed.take_cookies(credentials.set_cookies)
                self._vault.remember(*renewed.secrets)
                body = _LOGIN_REPLY_PLACEHOLDER if is_login else body
            observer(direction, self._vault.masker.mask_bytes(body))

        return show


def _remaining(deadline: Deadline, left: float) -> Deadline:
    if left < deadline.timeout / 2:  # a write that then timed out would be in doubt for no good reason
        raise CallAgain("The call was not sent, because logging in had used up most of its time.")
    return replace(deadline, timeout=round(left, 2) or left)


def _masked_reply(reply: Reply, masker: Masker) -> Reply:
    result, headers = masker.mask_json(reply.result), masker.mask_json(reply.headers)
    warnings = [masker.mask_excerpt(warning) for warning in reply.warnings]
    if result is reply.result and headers is reply.headers and warnings == reply.warnings:
        return reply
    return replace(reply, result=result, headers=headers, warnings=[*warnings, _MASKED_WARNING])


def _masked_error(error: CallError, masker: Masker) -> CallError:
    """A masked copy: several calls may share the one error of a login."""
    masked = type(error).__new__(type(error), masker.mask_excerpt(str(error)))
    vars(masked).update(vars(error))
    if isinstance(masked, Fault):
        masked.code, masked.text = masker.mask_text(masked.code), masker.mask_text(masked.text)
        masked.subcodes = tuple(map(masker.mask_text, masked.subcodes))
        masked.detail = masker.mask_json(masked.detail)
    elif isinstance(masked, BadReply) and masked.title:
        masked.title = masker.mask_excerpt(masked.title)
    return masked
