"""The SOAP side of a sandbox: the real contract, hidden fields and login, with a function in place of the wire."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from lxml import etree
from lxml.builder import E, ElementMaker

from bridge.backends.interface import Backend, Deadline, Fault, NotSent, Observer, Reply
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.auth.login import AuthenticatedBackend
from bridge.backends.soap.corrections import corrected
from bridge.backends.soap.mock.envelopes import ReceivedCall
from bridge.backends.soap.mock.reply_writer import write_reply
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.secrets.hidden_fields import HiddenFields
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.secrets.visible_contract import made_up_value
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.backends.soap.wire.messages import CallCredentials, Request, Response
from bridge.backends.soap.wire.transport import HttpClient
from bridge.contract.model import UNTYPED, Anything, Contract
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json, UsageError
from bridge.json_values import to_json_value
from bridge.settings import LimitSettings, Settings
from bridge.settings.auth import AuthSettings
from bridge.settings.field_types import Secret
from bridge.testing.loop import elapsed, now
from bridge.testing.recording import Place, values_by_place
from bridge.testing.script import SoapFault

Send: TypeAlias = Callable[[str, Mapping[str, Json], Deadline], Awaitable[Reply]]

_MADE_UP = "made-up"
_ALL_OPTIONAL = {"operations": {"*": {"optional": "*"}}}


class UncheckedService:
    """For a sandbox without a WSDL, in which any arguments and any reply pass."""

    contract: Contract | None = None
    """The operations that tools can call."""
    operations: Iterable[str] | None = None
    """Those, and the login."""

    def __init__(self, settings: Settings) -> None:
        if settings.auth.login or settings.auth.hidden or any(each.hidden for each in settings.operations.values()):
            raise UsageError("a login and hidden fields need the contract: give the sandbox a wsdl")
        self.settings = settings.model_copy(update={"auth": AuthSettings()})

    def connect(self, send: Send) -> Backend:
        """The backend of one bridge process."""
        return _UncheckedBackend(send)

    def hidden_places(self, operation: str) -> list[Place]:
        return []

    def reply(self, operation: str, scripted: Json) -> Reply:
        """What the bridge gets for a scripted reply."""
        if scripted is None:
            raise AssertionError(f"The reply to {operation} is None. For a reply without fields, give {{}}.")
        return Reply(to_json_value(scripted))


class CheckedService(UncheckedService):
    def __init__(self, settings: Settings) -> None:
        """Reads the WSDL, and neither a secret nor a socket. Raises `UsageError`."""
        self._soap = _ScriptedSoap(settings.backend.wsdls, settings, http=_NoNetwork(settings.limits))
        self._parts = self._soap.service.parts()
        self.settings = _without_secrets(settings, self._soap.contract)
        self._fields = HiddenFields(self._soap.service, self.settings, Vault())
        self.contract, self.operations = self._fields.contract, self._soap.contract.operations
        self._lookups = [TypeLookups(part.contract) for part in self._parts]
        self._lenient = cache(self._with_optional_reply)

    def connect(self, send: Send) -> Backend:
        soap, credentials = copy(self._soap), HttpCredentials(self.settings)
        soap.send = send
        if not credentials.has_credentials:
            return soap
        return AuthenticatedBackend(soap, credentials, self.settings, now, elapsed)

    def hidden_places(self, operation: str) -> list[Place]:
        return list(values_by_place(self._fields.fill_with_mask(operation, {})))

    def reply(self, operation: str, scripted: Json) -> Reply:
        """It is written as XML and decoded again, so that it has the form, and the warnings, of a real one."""
        binding, limits = self._soap.service.bindings[operation], self.settings.limits
        output = self._soap.contract.operations[operation].output
        if output is None or binding.output is None:
            if scripted:
                raise AssertionError(f"{operation} is one-way, so it has no reply: give None.")
            return Reply({}, is_empty=True)
        contract = self._lenient(operation)
        message = contract.operations[operation].input
        try:
            value = Checker(contract, limits.nesting).check(message, super().reply(operation, scripted).result)
        except InvalidArguments as error:
            raise AssertionError(f"The reply to {operation} does not fit the WSDL: {error.meaning}") from None
        call = ReceivedCall(binding.envelope, None, "", None)
        written = write_reply(contract, message, binding.output, value, call, limits, operation)
        response = Response(200, {"content-type": written.content_type}, written.body, "")
        silenced = self.settings.silenced_for(operation)
        return read_reply(response, output, binding.output, self._lookups[binding.part], limits, silenced)

    def _with_optional_reply(self, name: str) -> Contract:
        """A contract whose one request is this operation's reply, with every field optional: servers omit them too."""
        part = self._parts[self._soap.service.bindings[name].part]
        operation = part.contract.operations[name]
        assert operation.output
        turned = replace(part.contract, operations={name: replace(operation, input=operation.output)})
        try:
            return corrected(replace(part, contract=turned), Settings.model_validate(_ALL_OPTIONAL)).contract
        except UsageError:  # the reply is a single value
            return turned


def as_received(fault: SoapFault) -> Fault:
    """What the bridge gets for a scripted fault. Its own reader takes the prefix off the code, and lays the blame."""
    soap = ElementMaker(namespace=ns.ENVELOPE_11)
    body = etree.tostring(soap.Envelope(soap.Body(soap.Fault(E.faultcode(fault.code), E.faultstring(fault.text)))))
    lookups = TypeLookups(Contract({}, {UNTYPED: Anything()}))
    try:
        read_reply(Response(500, {"content-type": "text/xml"}, body, ""), None, None, lookups, LimitSettings())
    except Fault as received:
        received.subcodes, received.detail = fault.subcodes, to_json_value(fault.detail)
        return received
    raise AssertionError(f"{fault!r} was not read as a fault")


class _UncheckedBackend:
    def __init__(self, send: Send) -> None:
        self._send = send

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return dict(arguments)

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        return await self._send(operation, arguments, deadline)


class _ScriptedSoap(SoapBackend):
    send: Send

    async def call(
        self,
        operation: str,
        arguments: Mapping[str, Json],
        deadline: Deadline,
        credentials: CallCredentials | None = None,
        observer: Observer | None = None,
    ) -> Reply:
        reply = await self.send(operation, self._with_reply_tables(operation, arguments), deadline)
        login = self._settings.auth.login
        if credentials and login and operation == login.operation:  # its session may be nothing but a cookie
            credentials.set_cookies.append("session=1")
        return reply


class _NoNetwork(HttpClient):
    async def send(self, request: Request, auth: object = None) -> Response:
        raise NotSent("A sandbox opens no socket: give it a saved copy, such as the one that `onboard` makes.")


def _without_secrets(settings: Settings, contract: Contract) -> Settings:
    """The settings with plain text for each secret in a message, and without the logins of HTTP and WS-Security."""

    def made_up(fields: Mapping[str, str | Secret], operations: Iterable[str]) -> dict[str, str]:
        return {
            path: value if isinstance(value, str) else (made_up_value(contract, operations, path) or _MADE_UP)
            for path, value in fields.items()
        }

    auth, login = settings.auth, settings.auth.login
    if login:
        named = [login.operation] if login.operation in contract.operations else []
        login = login.model_copy(update={"arguments": made_up(login.arguments, named)})
    hidden = made_up(auth.hidden, contract.operations)
    tables = {}
    for name, table in settings.operations.items():
        operations = [each for each in contract.operations if table.hidden and name in settings.tables_for(each)]
        tables[name] = table.model_copy(update={"hidden": made_up(table.hidden, operations)})
    kept = {"hidden": hidden, "login": login, "origins": auth.origins, "refused": auth.refused}
    return settings.model_copy(update={"auth": AuthSettings().model_copy(update=kept), "operations": tables})
