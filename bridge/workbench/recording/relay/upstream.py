"""The relay's side towards the backend. It adds no login of its own, follows no redirect, and never retries."""

import ssl
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache

import httpx2

from bridge.backends.interface import Deadline, NotSent, TimedOut
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.wire import failures
from bridge.backends.soap.wire.messages import Origin, Request, Unsendable, split_url
from bridge.backends.soap.wire.tls import default_context
from bridge.settings import Settings
from bridge.settings.auth import AuthSettings
from bridge.workbench.recording.traffic import Headers

_LONGEST_WAIT = 3600.0
_CONNECTION_LOGINS = ("ntlm", "negotiate")
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Upstream:
    """The proxy, TLS and time-outs of the settings."""

    def __init__(self, settings: Settings, own_addresses: Iterable[str]) -> None:
        """`own_addresses` are those in the user's own WSDL files. Raises `UsageError`."""
        backend, auth = settings.backend, settings.auth
        way_there = AuthSettings(tls=auth.tls, proxy=auth.proxy, origins=auth.origins)
        self._route = HttpCredentials(settings.model_copy(update={"auth": way_there, "operations": {}}))
        for address in () if backend.endpoint else own_addresses:
            self._route.trust(address)
        # The client has its own time-out, and our default would cut off slow calls that work today.
        wait = backend.timeout if "timeout" in backend.model_fields_set else _LONGEST_WAIT
        self.timeout = httpx2.Timeout(wait, connect=backend.timeout)
        self._system_tls = cache(default_context)

    def transport(self, origin: Origin) -> httpx2.HTTPTransport:
        if origin.scheme == "http":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and loading the system's CAs is slow
        else:
            context = self._route.tls(origin) or self._system_tls()
        limits = httpx2.Limits(keepalive_expiry=30)
        return httpx2.HTTPTransport(verify=context, proxy=self._route.proxy(origin), limits=limits)


class Line:
    """What one of the client's connections uses to reach the backend.

    Each call gets a new connection, since one that had died while idle would look like a lost reply. Only NTLM and
    Kerberos, which log in a connection, keep theirs.
    """

    def __init__(self) -> None:
        self._transports: dict[Origin, httpx2.HTTPTransport] = {}
        self._is_logged_in = False

    @contextmanager
    def send(
        self, upstream: Upstream, method: str, url: str, headers: Headers, body: bytes | Iterator[bytes]
    ) -> Iterator[httpx2.Response]:
        """The reply, with its body still to be read within the block. Raises `CallError`."""
        raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        try:
            origin, target = split_url(url)
            extensions = {"timeout": upstream.timeout.as_dict()}
            request = httpx2.Request(
                method, f"{origin}{target}", headers=raw_headers, content=body, extensions=extensions
            )
        except (Unsendable, httpx2.InvalidURL):
            raise NotSent("Nothing was sent, because the URL is not valid.") from None
        logins = (value.lower() for name, value in headers if name.lower() == "authorization")
        self._is_logged_in |= any(each.startswith(_CONNECTION_LOGINS) for each in logins)
        if origin not in self._transports:
            self._transports[origin] = upstream.transport(origin)
        described = Request(method, url, Deadline(upstream.timeout.connect or 0), 0, 0)
        try:
            with closing(self._transports[origin].handle_request(request)) as response:
                yield response
        except _BEFORE_SENDING as error:
            raise failures.before_sending(error, described, None) from None
        except httpx2.TimeoutException:
            raise TimedOut(f"{origin} was silent for {upstream.timeout.read:g} s.") from None
        except httpx2.TransportError as error:
            raise failures.after_sending(error, described, None) from None
        finally:
            if not self._is_logged_in:
                self.close()

    def close(self) -> None:
        while self._transports:
            self._transports.popitem()[1].close()
