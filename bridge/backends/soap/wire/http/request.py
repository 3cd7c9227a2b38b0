"""A URL, headers and a body made ready for the wire, or refused before any connection is opened."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import quote, urljoin, urlsplit

from bridge.backends.soap.wire.failures import Unusable

_DEFAULT_PORTS = {"http": 80, "https": 443}
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+(%[\w.-]+)?", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding"})
_INVALID_URL = "the URL is not valid: check its host and port, and percent-encode any special characters"


@dataclass(frozen=True, slots=True)
class Origin:
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        # The zone of an IPv6 address means something on this machine only.
        host = f"[{self.host.partition('%')[0]}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    url: str
    origin: Origin
    method: str
    target: str
    lines: Mapping[str, bytes]
    """Each header line under its lower-case name."""
    body: bytes

    @property
    def head(self) -> bytes:
        return b"\r\n".join([f"{self.method} {self.target} HTTP/1.1".encode(), *self.lines.values(), b"", b""])

    def adding(self, headers: Mapping[str, str]) -> "Request":
        lines = {name.lower(): _header_line(name, value) for name, value in headers.items()}
        return replace(self, lines={**self.lines, **lines}) if lines else self

    def emptied(self) -> "Request":
        """The same request without the call in it. Some servers would run an operation on its SOAPAction alone."""
        if self.method == "GET":
            return self
        return prepare(self.method, self.url, {"Content-Type": "text/xml; charset=utf-8"}, b"")


def origin_of(url: str) -> Origin:
    return _locate(url)[0]


def prepare(method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Request:
    origin, target = _locate(url)
    lines = {
        "host": f"Host: {origin.authority}".encode(),
        "user-agent": b"User-Agent: legacy-bridge",
        "accept": b"Accept: */*",
        "accept-encoding": b"Accept-Encoding: gzip, deflate",
    }
    for name, value in headers.items():
        lines[name.lower()] = _header_line(name, value)
    if body is not None:
        lines["content-length"] = b"Content-Length: %d" % len(body)
    return Request(url, origin, method, target, lines, body or b"")


def redirected(url: str, location: str) -> str:
    # Headers are read as Latin-1, so this gives back the server's own bytes, whatever their encoding.
    escaped = quote(location, safe=_URL_PUNCTUATION, encoding="latin-1")
    try:
        return urljoin(url, escaped)
    except ValueError:
        raise Unusable(_INVALID_URL) from None


@lru_cache(maxsize=64)
def _locate(url: str) -> tuple[Origin, str]:
    url = url.strip()
    # urlsplit would drop tabs and line breaks silently, and so name another resource.
    if _CONTROL.search(url) or "\t" in url:
        raise Unusable("the URL holds a control character")
    try:
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS:
            raise Unusable("the URL does not start with http:// or https://")
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
        host = (parts.hostname or "").replace("%25", "%").encode("idna").decode()
        target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe=_URL_PUNCTUATION)
    except ValueError:
        # Python's message quotes the faulty part, which is often a password with a slash in it.
        raise Unusable(_INVALID_URL) from None
    if not port or not _HOST.fullmatch(host):
        raise Unusable(_INVALID_URL)
    return Origin(parts.scheme, host, port), target


def _header_line(name: str, value: str) -> bytes:
    if not _HEADER_NAME.fullmatch(name):
        raise Unusable("the name of an HTTP header is empty or holds a character that HTTP does not allow")
    if name.lower() in _FRAMING_HEADERS:
        raise Unusable(f"the HTTP header {name} follows from the body and cannot be set")
    if _CONTROL.search(value):
        raise Unusable(f"the HTTP header {name} holds a line break or another control character")
    try:
        return f"{name}: {value}".encode()
    except UnicodeEncodeError:
        raise Unusable(f"the HTTP header {name} is not valid Unicode") from None
