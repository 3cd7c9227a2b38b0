"""HTTP requests and responses as plain data, and the checks that a URL or header can be sent at all."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote, urljoin, urlsplit

from bridge.backends.interface import Deadline
from bridge.errors import Json

if TYPE_CHECKING:
    import ssl

    import httpx2

_DEFAULT_PORTS = {"http": 80, "https": 443}
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+(%[\w.-]+)?", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_INVALID_URL = "the URL is not valid: check its host and port, and percent-encode any special characters"


class Unsendable(Exception):
    """A URL or header cannot be sent. The message is a clause that says why, without quoting a value."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The scheme, host and port of a URL: the only part that is safe to show, since the rest may hold a secret."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}"


@dataclass(frozen=True, slots=True, repr=False)
class CallCredentials:
    """HTTP headers, cookies and SOAP headers that authenticate one call."""

    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)
    soap_headers: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    """Values for SOAP headers that the WSDL does not declare, by the names of their elements."""
    set_cookies: list[str] = field(default_factory=list)
    """Receives the Set-Cookie headers of the reply."""
    address: str = ""
    """Where the login said that the call must go, if it did."""


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    method: str
    url: str
    deadline: Deadline
    expires: float
    """The `time.monotonic` at which the time-out runs out. Redirects and login handshakes share it."""
    max_reply_bytes: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    credentials: CallCredentials = field(default_factory=CallCredentials)

    @property
    def origin(self) -> Origin:
        return origin_of(self.url)

    @property
    def is_write(self) -> bool:
        return self.deadline.send_by is not None


@dataclass(frozen=True, slots=True, repr=False)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes
    """After decompression."""
    url: str
    """After redirects. It may hold a password or a key, so it is not for messages."""
    cookies: tuple[str, ...] = ()
    """The value of each Set-Cookie header."""
    certificate: bytes | None = None
    """The server's TLS certificate, in DER."""


@dataclass(frozen=True, slots=True, repr=False)
class SoapCall:
    """What zeep is asked to send, and how."""

    operation: str
    arguments: Mapping[str, Json]
    address: str
    post: Callable[[bytes, Mapping[str, str]], Awaitable[Response]]
    """Sends the finished request, with its HTTP headers."""
    soap_headers: Mapping[tuple[str, ...], str]


class Route(Protocol):
    """The proxy and TLS settings for each origin. None stands for a direct connection, and for the system's CAs."""

    def proxy(self, origin: Origin) -> "httpx2.Proxy | None": ...

    def tls(self, origin: Origin) -> "ssl.SSLContext | None": ...


def origin_of(url: str) -> Origin:
    """Raises `Unsendable`."""
    return split_url(url)[0]


@lru_cache(maxsize=64)
def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the percent-encoded path and query. A user name and password are dropped. Raises `Unsendable`."""
    url = url.strip()
    # urlsplit would drop tabs and line breaks silently, and so name another resource.
    if _CONTROL.search(url) or "\t" in url:
        raise Unsendable("the URL holds a control character")
    try:
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS:
            raise Unsendable("the URL does not start with http:// or https://")
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
        host = (parts.hostname or "").replace("%25", "%").encode("idna").decode()
    except ValueError:
        # Python's message quotes the faulty part, which is often a password with a slash in it.
        raise Unsendable(_INVALID_URL) from None
    if not port or not _HOST.fullmatch(host):
        raise Unsendable(_INVALID_URL)
    query = f"?{parts.query}" if parts.query else ""
    return Origin(parts.scheme, host, port), quote((parts.path or "/") + query, safe=_URL_PUNCTUATION)


def redirect_target(url: str, location: str) -> str:
    """The URL that a Location header leads to. Raises `Unsendable`."""
    try:
        # Headers are decoded as Latin-1, so this gives back the server's own bytes, whatever their encoding.
        return urljoin(url, quote(location, safe=_URL_PUNCTUATION, encoding="latin-1"))
    except ValueError:
        raise Unsendable(_INVALID_URL) from None


def check_headers(headers: Mapping[str, str]) -> None:
    """Raises `Unsendable`. The HTTP library would object only once connected, and would quote the value."""
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise Unsendable("the name of an HTTP header is empty or holds a character that HTTP does not allow")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise Unsendable(f"the HTTP header {name} follows from the body and cannot be set")
        if _CONTROL.search(value):
            raise Unsendable(f"the HTTP header {name} holds a line break, a control character or invalid Unicode")
