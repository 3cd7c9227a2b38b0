"""A SOAP service as a backend: check the arguments, send them through zeep, and decode the reply."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bridge.backends.interface import Deadline, NotSent, Observer, Reply
from bridge.backends.soap.auth.unmet_demands import startup_warnings
from bridge.backends.soap.correction_hints import CorrectionHints
from bridge.backends.soap.corrections import corrected
from bridge.backends.soap.service import Binding
from bridge.backends.soap.wire.messages import CallCredentials, Response, SoapCall
from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.service_loader import ServiceLoader
from bridge.backends.soap.wsdl.sources import is_remote, shown
from bridge.contract.declared_paths import empty_table
from bridge.contract.values.checker import Checker
from bridge.errors import Json
from bridge.json_values import is_small
from bridge.settings import Settings

# zeep and lxml take a third of a second to import, so they are imported at the first call.
if TYPE_CHECKING:
    from bridge.backends.soap.wire.zeep_client import ZeepClient

T = TypeVar("T")

_MAX_CALLS_AT_ONCE = 128
_SMALL_REPLY_BYTES = 16_000  # about a millisecond of decoding


class SoapBackend:
    def __init__(
        self,
        wsdl: str | Sequence[str],
        settings: Settings,
        cache: Path | None = None,
        http: HttpClient | None = None,
        wsse: object = None,
        plugins: Sequence[object] = (),
    ) -> None:
        """Read one WSDL or several, each from a path or URL. Blocks; raises `UsageError`.

        `wsse` and `plugins` are passed to zeep. `http` is closed with the backend.
        """
        self._settings = settings
        self._limits = limits = settings.limits
        self._http = http or HttpClient(limits)
        self._wsse = wsse
        self._plugins = plugins
        self._loader = ServiceLoader(wsdl, settings, cache, self._http)
        self._threads = ThreadPoolExecutor(_MAX_CALLS_AT_ONCE, thread_name_prefix="soap")
        try:
            self.service = corrected(self._loader.load(), settings)
        except BaseException:
            self.close()
            raise
        self.contract = self.service.contract
        self.endpoint = shown(self._address(next(iter(self.service.bindings.values()))) or self._loader.entries[0])
        """Where calls go; where the WSDL is, if it names no address and none was given."""
        self.local_addresses = self.service.local_addresses
        self.warnings = list(startup_warnings(self.service, settings, self.address_of))
        self.hints = CorrectionHints()
        self.observer: Observer | None = None
        self._parts = self.service.parts()
        self._checkers = [Checker(part.contract, limits.nesting) for part in self._parts]
        self._lock = threading.Lock()
        self._zeep: dict[int, ZeepClient] = {}
        self._readers: dict[int, Callable[..., Reply]] = {}
        self._slots = asyncio.Semaphore(_MAX_CALLS_AT_ONCE)

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        checker = self._checkers[self.service.bindings[operation].part]
        with self.hints.on_refusal(operation):
            checked: dict[str, Json] = checker.check(self.contract.operations[operation].input, arguments)
        return checked

    async def call(
        self,
        operation: str,
        arguments: Mapping[str, Json],
        deadline: Deadline,
        credentials: CallCredentials | None = None,
        observer: Observer | None = None,
    ) -> Reply:
        """Whatever could hold up the event loop runs in a worker thread: a large message, signing, the user's code."""
        binding = self.service.bindings[operation]
        credentials = credentials or CallCredentials()
        address = shown(credentials.address or self._address(binding))
        if not is_remote(address):
            raise NotSent(
                "The WSDL gives no http or https address for this operation. Start the bridge with --endpoint."
            )
        observer = observer or self.observer
        show = observer or (lambda *_: None)

        async def post(body: bytes, headers: Mapping[str, str]) -> Response:
            show("request", body)
            response = await self._http.call(address, body, headers, deadline, credentials)
            show("reply", response.body)
            return response

        async with self._slots:
            zeep = self._zeep.get(binding.part) or await self._in_thread(lambda: self.zeep(binding.part))
            call = SoapCall(
                operation, self._with_reply_tables(operation, arguments), address, post, credentials.soap_headers
            )
            if observer or self._plugins or self._settings.auth.signing or not is_small(arguments):
                response = await self._in_thread(lambda: asyncio.run(zeep.send(call)))
            else:
                response = await zeep.send(call)
            if len(response.body) <= _SMALL_REPLY_BYTES:
                return self._decode(operation, response)
            # A thread keeps its finished work until it next runs, so the work takes the body out of this list.
            unread = [response]
            del response
            return await self._in_thread(lambda: self._decode(operation, unread.pop()))

    def serving(self) -> AbstractAsyncContextManager[None]:
        return self._http.serving()

    def zeep(self, part: int = 0) -> "ZeepClient":
        """The zeep client of one WSDL. Its first use loads all that a call needs, before the call's time-out starts."""
        with self._lock:
            if part not in self._zeep:
                from bridge.backends.soap.reply.reader import read_reply
                from bridge.backends.soap.reply.type_lookup import TypeLookups
                from bridge.backends.soap.wire.zeep_client import ZeepClient

                self._http.prepare()
                lookups = TypeLookups(self._parts[part].contract)
                self._readers[part] = partial(read_reply, lookups=lookups, limits=self._limits)
                self._zeep[part] = ZeepClient(self._parts[part], self._wsse, self._plugins, self._settings)
            return self._zeep[part]

    def envelope(
        self, operation: str, arguments: Mapping[str, Json], soap_headers: Mapping[tuple[str, ...], str] | None = None
    ) -> bytes:
        """What a call with these checked arguments would send, before any login is added."""
        from bridge.backends.soap.wire.zeep_client import ZeepClient

        async def echo(body: bytes, headers: Mapping[str, str]) -> Response:
            return Response(200, {}, body, "")

        address = self.address_of(operation) or self.endpoint
        call = SoapCall(operation, self._with_reply_tables(operation, arguments), address, echo, soap_headers or {})
        client = ZeepClient(self._parts[self.service.bindings[operation].part], None, self._plugins, self._settings)
        return self._threads.submit(asyncio.run, client.call_through_zeep(call)).result().body

    def addresses(self) -> list[str]:
        """Each address to which some call goes, `endpoint` first."""
        return list(dict.fromkeys([self.endpoint, *filter(None, map(self.address_of, self.service.bindings))]))

    def address_of(self, operation: str) -> str:
        """Where its calls go, unless a login names another address. Empty if neither WSDL nor settings say."""
        return shown(self._address(self.service.bindings[operation]))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._loader.close()
        self._http.close()

    def _decode(self, operation: str, response: Response) -> Reply:
        binding, message = self.service.bindings[operation], self.contract.operations[operation].output
        silenced = self._settings.silenced_for(operation)
        return self._readers[binding.part](response, message, binding.output, silenced=silenced)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _with_reply_tables(self, operation: str, arguments: Mapping[str, Json]) -> Mapping[str, Json]:
        """SAP fills in a table such as RETURN only if the request has it, so one that a rule reads is always sent."""
        for rule in self._settings.for_operation(operation).reply_rules.values():
            table = empty_table(self.contract, self.contract.operations[operation].input, rule.path)
            arguments = {**arguments, **{key: empty for key, empty in table.items() if not arguments.get(key)}}
        return arguments

    def _address(self, binding: Binding) -> str:
        endpoints = self._settings.backend.endpoints
        by_port = (endpoints[port] for port in binding.ports if port in endpoints)
        return next(by_port, self._settings.backend.endpoint or binding.address)
