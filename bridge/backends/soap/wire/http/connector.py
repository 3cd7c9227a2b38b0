"""Opens connections: directly or through a proxy, plain or with TLS. No byte of a request has left when it fails."""

import ssl
from dataclasses import replace
from functools import cached_property

from bridge.backends.soap.wire import failures
from bridge.backends.soap.wire.failures import Malformed
from bridge.backends.soap.wire.http.connection import Connection, dial
from bridge.backends.soap.wire.http.exchange import exchange_heads
from bridge.backends.soap.wire.http.request import Origin, prepare
from bridge.backends.soap.wire.http.response import Response
from bridge.backends.soap.wire.http.route import Proxy, Route, default_tls


class ProxyUnreachable(Exception):
    def __init__(self, proxy: Origin, cause: OSError) -> None:
        super().__init__(proxy, cause)
        self.proxy = proxy
        self.cause = cause


class Connector:
    def __init__(self, route: Route | None = None) -> None:
        self._route = route

    def proxy(self, origin: Origin) -> Proxy | None:
        return self._route.proxy(origin) if self._route else None

    def connect(self, origin: Origin, until: float) -> Connection:
        """Raises `OSError`, `ProxyUnreachable` or `NotSent`."""
        proxy = self.proxy(origin)
        connection = _dial_proxy(proxy, until) if proxy else dial(origin, until)
        try:
            if origin.scheme == "https":
                if proxy:
                    _tunnel(connection, proxy, origin, until)
                context = self._route.tls(origin) if self._route else None
                connection.start_tls(context or self._default_tls, origin.host, until)
        except BaseException:
            connection.close()
            raise
        return connection

    @cached_property
    def _default_tls(self) -> ssl.SSLContext:
        return default_tls()


def require_passage(response: Response, proxy: Proxy) -> None:
    if response.status == 407:
        offer = response.headers.get("proxy-authenticate", "")
        raise failures.proxy_wants_login(str(proxy.origin), bool(proxy.headers), offer)


def _dial_proxy(proxy: Proxy, until: float) -> Connection:
    try:
        return dial(proxy.origin, until)
    except OSError as error:
        raise ProxyUnreachable(proxy.origin, error) from error


def _tunnel(connection: Connection, proxy: Proxy, origin: Origin, until: float) -> None:
    place = replace(origin, scheme="http", port=80).authority + f":{origin.port}"  # the port is never left out here
    request = replace(prepare("CONNECT", str(origin), {"Host": place, **proxy.headers}, None), target=place)
    try:
        response = exchange_heads(connection, request, until)
    except (EOFError, Malformed):
        raise failures.no_tunnel(str(proxy.origin), str(origin), "it gave no HTTP answer") from None
    require_passage(response, proxy)
    if not 200 <= response.status < 300:
        raise failures.no_tunnel(str(proxy.origin), str(origin), f"HTTP {response.status}")
    connection.unread.clear()  # what came before TLS must not pass for the server's words
    connection.reusable = True
