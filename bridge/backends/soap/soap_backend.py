"""A SOAP service as a backend."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from bridge.backends.interface import Deadline, NotSent, Reply
from bridge.backends.soap.service import Binding, Service
from bridge.backends.soap.wire.transport import Http
from bridge.backends.soap.wsdl.service_loader import ServiceLoader
from bridge.backends.soap.wsdl.sources import is_remote, shown
from bridge.contract.values.checker import Checker
from bridge.errors import Json, UsageError
from bridge.settings.size_limits import SizeLimits

if TYPE_CHECKING:
    from bridge.backends.soap.wire.message_codec import Codec

Observer: TypeAlias = Callable[[Literal["request", "reply"], bytes], None]

_THREADS = 128


class SoapBackend:
    def __init__(
        self,
        service: Service,
        addresses: "_Addresses",
        http: Http,
        limits: SizeLimits,
        release: Callable[[], None],
        wsse: object,
    ) -> None:
        self.contract = service.contract
        self.endpoint = addresses.default
        """Where calls go; where the WSDL is, if it names no address and none was given."""
        self.observer: Observer | None = None
        """Shown the body of each request and reply as it is on the wire, from a worker thread."""
        self._bindings = service.bindings
        self._addresses = addresses
        self._http = http
        self._limits = limits
        self._release = release
        self._wsse = wsse
        self._checker = Checker(service.contract, limits.nesting)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="soap")
        self._loading = threading.Lock()
        self._codec: Codec | None = None

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        checked: dict[str, Json] = self._checker.check(self.contract.operations[operation].input, arguments)
        return checked

    def envelope(self, operation: str, arguments: Mapping[str, Json]) -> bytes:
        """What a call with these checked arguments would send, before any login is added."""
        from bridge.backends.soap.wire.message_codec import Codec

        codec, binding = Codec(self.contract, self._limits), self._bindings[operation]
        return codec.request(self.contract.operations[operation], binding, self.endpoint, arguments).body

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, copy_context().run, self._call, operation, arguments, deadline)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._release()

    def _load(self) -> "Codec":
        with self._loading:
            if self._codec is None:
                from bridge.backends.soap.wire.message_codec import Codec  # zeep takes a third of a second to import

                self._codec = Codec(self.contract, self._limits, self._wsse)
            return self._codec

    def _call(self, name: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        codec = self._codec or self._load()  # the time-out starts later, in `post`
        operation, binding = self.contract.operations[name], self._bindings[name]
        address = self._addresses.of(binding)
        request = codec.request(operation, binding, shown(address), arguments)
        if self.observer:
            self.observer("request", request.body)
        response = self._http.post(address, request.body, request.headers, deadline)
        if self.observer:
            self.observer("reply", response.body)
        return codec.reply(operation, binding, response)


class _Addresses:
    def __init__(self, service: Service, wsdl: str, endpoint: str | None, endpoints: Mapping[str, str]) -> None:
        for port in endpoints:
            if port not in service.ports:
                known = ", ".join(service.ports) or "none"
                raise UsageError(
                    f"An endpoint is set for the port {port}, which is not in use. The ports are: {known}."
                )
        self._endpoint = endpoint
        self._endpoints = dict(endpoints)
        first = service.bindings[next(iter(service.bindings))]
        self.default = shown(self._chosen(first) or wsdl)

    def of(self, binding: Binding) -> str:
        if not is_remote(address := self._chosen(binding)):
            raise NotSent(
                "The WSDL gives no http or https address for this operation. Start the bridge with --endpoint."
            )
        return address

    def _chosen(self, binding: Binding) -> str:
        by_port = (self._endpoints[port] for port in binding.ports if port in self._endpoints)
        return next(by_port, self._endpoint or binding.address)


def open_soap(
    wsdl: str,
    *,
    endpoint: str | None = None,
    endpoints: Mapping[str, str] = {},
    cache: Path | None,
    limits: SizeLimits,
    timeout: float,
    http: Http | None = None,
    wsse: object = None,
) -> SoapBackend:
    """Read a WSDL from a path or URL. Blocks; raises `UsageError`.

    An `http` that is passed in is not closed. `wsse` is what zeep takes under that name, for each request.
    """
    for address in filter(None, (endpoint, *endpoints.values())):
        if not is_remote(address):
            raise UsageError(f"The endpoint {address} is not an http or https URL. Write it as https://host/path.")
    client = http or Http(limits)
    loader = ServiceLoader(wsdl, cache, client, limits, timeout)

    def release() -> None:
        loader.close()
        if http is None:
            client.close()

    try:
        service = loader.load()
        return SoapBackend(
            service, _Addresses(service, loader.entry, endpoint, endpoints), client, limits, release, wsse
        )
    except BaseException:
        release()
        raise
