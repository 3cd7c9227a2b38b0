"""Read a WSDL and its imports from files or URLs, within the limits on their number, size and origin."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from bridge.backends.interface import CallError, ReplyTooLarge
from bridge.backends.soap.wire.transport import HttpClient
from bridge.errors import UsageError
from bridge.settings import LimitSettings


class Unreadable(Exception):
    """One document could not be had. The message says why, without naming the document."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    data: bytes
    base: str
    """The location after redirects, against which its relative links are resolved."""
    content_type: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


class Sources:
    """Reads each location once, and counts all of them against the limits."""

    def __init__(
        self, http: HttpClient, limits: LimitSettings, timeout: float, copies: Mapping[str, SourceFile] | None = None
    ):
        """With `copies`, remote documents come from there and the network is not used."""
        self._http = http
        self._limits = limits
        self._timeout = timeout
        self._copies = copies
        self._bytes_left = limits.wsdl_bytes
        self.found: dict[str, SourceFile] = {}
        self.failed: dict[str, str] = {}
        self.unusable: set[str] = set()
        """The locations that could not be read, or that hold no WSDL or schema."""

    def read(self, location: str) -> SourceFile:
        if location not in self.found and location not in self.failed:
            if len(self.found) + len(self.failed) > self._limits.imports:
                raise UsageError(
                    f"The WSDL imports more than {self._limits.imports} documents. "
                    "If that is right, raise imports under [limits]."
                )
            try:
                source = self._download(location) if is_remote(location) else self._open(location)
            except Unreadable as error:
                self.failed[location] = str(error)
                self.unusable.add(location)
            else:
                self._bytes_left -= len(source.data)
                if self._bytes_left < 0:
                    raise self._too_large()
                self.found[location] = source
        if location in self.failed:
            raise Unreadable(self.failed[location])
        return self.found[location]

    def _open(self, location: str) -> SourceFile:
        path = Path(location)
        try:
            if path.exists() and not path.is_file():
                raise Unreadable("it is not a file")
            if path.stat().st_size > self._bytes_left:
                raise self._too_large()
            return SourceFile(path.read_bytes(), location)
        except (OSError, ValueError) as error:
            raise Unreadable(str(getattr(error, "strerror", None) or error).lower()) from None

    def _download(self, url: str) -> SourceFile:
        if self._copies is not None:
            if url not in self._copies:
                raise Unreadable("there is no copy of it in the cache")
            return self._copies[url]
        try:
            response = self._http.get(url, self._timeout, max(self._bytes_left, 1))
        except ReplyTooLarge:
            raise self._too_large() from None
        except CallError as error:
            raise Unreadable(str(error).rstrip(".")) from None
        if response.status != 200:
            hint = ", so it needs a login" if response.status in (401, 403, 407) else ""
            if response.status in (400, 405, 415, 500) and not re.search(r"\?|\.(wsdl|xsd|xml)$", response.url):
                hint = " (a service often gives its WSDL at the same address with ?wsdl added)"
            raise Unreadable(f"the server answered HTTP {response.status}{hint}")
        return SourceFile(response.body, shown(response.url), response.headers.get("content-type", ""))

    def _too_large(self) -> UsageError:
        return UsageError(
            f"The WSDL and its imports are larger than {self._limits.wsdl_bytes:,} bytes. "
            "If that is right, raise wsdl_bytes under [limits]."
        )


def is_remote(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def entry_location(wsdl: str) -> str:
    """The URL or absolute path of what the user named."""
    if is_remote(wsdl):
        return wsdl
    return _from_file_url(wsdl) if wsdl.lower().startswith("file:") else str(Path(wsdl).expanduser().absolute())


def linked_location(link: str, base: str) -> str:
    """The URL or absolute path that an import names. Raises `Unreadable` if the importer may not reach it."""
    link = link.strip().replace("\\", "/")
    try:
        if is_remote(base) or is_remote(link):
            url = urljoin(base, link) if is_remote(base) else link
            if not is_remote(url):
                raise Unreadable("a remote document may import only http and https addresses, never a local file")
            return url.partition("#")[0]
        scheme = urlsplit(link).scheme
        if len(scheme) > 1 and scheme != "file":  # a single letter is a Windows drive
            raise Unreadable("only files and http or https addresses can be imported")
    except ValueError:
        raise Unreadable("it is not a valid address") from None
    path = _from_file_url(link) if scheme == "file" else unquote(link)
    if path.startswith(("//", "\\\\")):
        raise Unreadable("an import may not name a network share")
    return os.path.normpath(Path(base).parent / path)


def shown(location: str) -> str:
    """A location without the user name and password that a URL may carry."""
    if not is_remote(location) or "@" not in location:
        return location
    try:
        parts = urlsplit(location)
    except ValueError:
        return location.rpartition("@")[2]
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2]))


def _from_file_url(url: str) -> str:
    from urllib.request import url2pathname  # slow to import

    return url2pathname(urlsplit(url).path)
