"""Read a WSDL and its imports from files, URLs or zips, within the limits on their number, size and origin."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from bridge.backends.file_urls import local_path
from bridge.backends.interface import CallError, LoginRefused, NotSent, ReplyTooLarge, TimedOut
from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.archives import Archive, BadArchive
from bridge.errors import UsageError
from bridge.settings import LimitSettings

Digests: TypeAlias = dict[str, str | None]
"""The digest of each document by its location, None if it could not be read, and that of each search on the disk."""

_ZIP = "zip:"
"""A file in a zip has the location `zip:ARCHIVE!/PATH`."""
_FOLDER, _ANY_CASE = "folder:", "any-case:"
_CONTRACT_FILE = re.compile(r"xsd|wsdl|\.xml$|\.(?:svc|disco)map$|^reference\.map$", re.IGNORECASE)
_BACKUP = re.compile(r"^\.|~$|\.(?:bak|orig|old|swp)$", re.IGNORECASE)
_ENTRIES_PER_IMPORT = 20
"""A zip may hold this many files of any kind for each import that is allowed: kits come with manuals and samples."""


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
        self.limits = limits
        self._timeout = timeout
        self._copies = copies
        self._bytes_left = limits.wsdl_bytes
        self.found: dict[str, SourceFile] = {}
        self.failed: dict[str, str] = {}
        self.unusable: set[str] = set()
        """The locations that could not be read, or that hold no WSDL or schema."""
        self.zips: dict[str, SourceFile] = {}
        """The zips that were named. Only the files in them count as `found`."""
        self.substitutes: dict[tuple[str, str], list[str]] = {}
        """The files that stand in for an import, by the importer's base and its link or, lacking one, namespace."""
        self._members: dict[str, tuple[Archive, str, str]] = {}
        """For each file in a zip: the archive, its location, and the file's path in it."""
        self._members_in_any_case: dict[str, list[str]] = {}
        self._searches: Digests = {}
        self._unreachable: dict[str, str | None] = {}
        """For each host that was tried, why it could not be reached; None once it has answered."""

    def read(self, location: str) -> SourceFile:
        if location in self.zips:
            return self.zips[location]
        if location not in self.found and location not in self.failed:
            if len(self.found) + len(self.failed) - len(self.substitutes) > self.limits.imports:
                raise self._too_many()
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

    def unzip(self, location: str) -> list[str] | None:
        """The XML files in the zip at this location, or None if it is no zip. Raises `Unreadable` and `UsageError`."""
        source = self.read(location)
        if not source.data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
            return None
        if location not in self.zips:
            self.zips[location] = self.found.pop(location)
            self._bytes_left += len(source.data)
        with _reading_zip(location):
            archive = Archive(source.data, _ENTRIES_PER_IMPORT * self.limits.imports)
        locations = {path: f"{_ZIP}{shown(location).replace('!', '%21')}!/{path}" for path in archive.sizes}
        for path, member in locations.items():
            if member not in self._members:
                self._members[member] = archive, location, path
                self._members_in_any_case.setdefault(member.casefold(), []).append(member)
        paths = list(filter(_is_contract_file, archive.sizes))
        if len(paths) > self.limits.imports + 1:
            raise self._too_many()
        if sum(archive.sizes[path] for path in paths if locations[path] not in self.found) > self._bytes_left:
            raise self._too_large()
        return [locations[path] for path in paths]

    def peek(self, location: str, limit: int | None = None) -> SourceFile:
        """A local or zipped file, or its first bytes, without making it part of the contract. Raises `Unreadable`."""
        limit = limit or self.limits.wsdl_bytes
        if location.startswith(_ZIP):
            if location not in self._members:
                raise Unreadable("it is not in the zip")
            archive, zip_location, path = self._members[location]
            with _reading_zip(zip_location):
                return SourceFile(archive.read(path, min(limit, archive.sizes[path] + 1)), location)
        with _reading_file(), Path(location).open("rb") as file:
            return SourceFile(file.read(min(limit, os.fstat(file.fileno()).st_size)), location)

    def beside(self, base: str) -> list[str]:
        """The XML files in the folder of a document; for `zip_root`, those of the whole zip. None for a URL."""
        if is_remote(base):
            return []
        if base.startswith(_ZIP):
            folder = base.rpartition("/")[0] + "/"
            inside = [each for each in self._members if each.startswith(folder)]
            inside = inside if base == folder else [each for each in inside if "/" not in each.removeprefix(folder)]
            return list(filter(_is_contract_file, inside))
        folder = os.path.normpath(Path(base).parent)
        self._note_search(_FOLDER + folder)
        return [each.path for each in _contract_files(folder)]

    def in_any_case(self, location: str) -> list[str]:
        """The files that Windows would open for this path."""
        if is_remote(location):
            return []
        if location.startswith(_ZIP):
            return self._members_in_any_case.get(location.casefold(), [])
        self._note_search(_ANY_CASE + location)
        return _in_any_case(location)

    def is_local(self, location: str) -> bool:
        """Whether a document is on the user's own disk, by itself or in a zip."""
        return not is_remote(self._members[location][1] if location in self._members else location)

    def digests(self) -> Digests:
        """All that was read or searched. While `digest_of` gives the same for each, so would reading again."""
        read: Digests = {location: source.digest for location, source in (self.found | self.zips).items()}
        read |= dict.fromkeys(self.failed)
        return {location: digest for location, digest in read.items() if not location.startswith(_ZIP)} | self._searches

    def digest_of(self, key: str) -> str:
        """Raises `Unreadable`."""
        if key.startswith(_ANY_CASE):
            return repr(_in_any_case(key.removeprefix(_ANY_CASE)))
        if key.startswith(_FOLDER):
            with _reading_file():
                files = _contract_files(key.removeprefix(_FOLDER))
                listing = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files]
            return hashlib.sha256(ascii(listing).encode()).hexdigest()
        return self.read(key).digest

    def _note_search(self, key: str) -> None:
        if key not in self._searches:
            self._searches[key] = None
            with suppress(Unreadable):
                self._searches[key] = self.digest_of(key)

    def _open(self, location: str) -> SourceFile:
        if location.startswith(_ZIP):
            return self.peek(location, self._bytes_left + 1)
        path = Path(location)
        with _reading_file():
            if path.exists() and not path.is_file():
                raise Unreadable("it is not a file")
            if path.stat().st_size > self._bytes_left:
                raise self._too_large()
            return SourceFile(path.read_bytes(), location)

    def _download(self, url: str) -> SourceFile:
        if self._copies is not None:
            if url not in self._copies:
                raise Unreadable("there is no copy of it in the cache")
            return self._copies[url]
        host = "/".join(url.lower().split("?")[0].split("/")[:3])
        if reason := self._unreachable.get(host):  # or each of its imports would cost a time-out
            raise Unreadable(reason)
        try:
            response = self._http.get(url, self._timeout, max(self._bytes_left, 1))
        except ReplyTooLarge:
            raise self._too_large() from None
        except CallError as error:
            reason = str(error).rstrip(".")
            if isinstance(error, NotSent | TimedOut) and not isinstance(error, LoginRefused):
                self._unreachable.setdefault(host, reason)
            raise Unreadable(reason) from None
        self._unreachable[host] = None
        if response.status != 200:
            hint = ", so it needs a login" if response.status in (401, 403, 407) else ""
            if response.status in (400, 405, 415, 500) and not re.search(r"\?|\.(wsdl|xsd|xml)$", response.url):
                hint = " (a service often gives its WSDL at the same address with ?wsdl added)"
            raise Unreadable(f"the server answered HTTP {response.status}{hint}")
        return SourceFile(response.body, shown(response.url), response.headers.get("content-type", ""))

    def _too_many(self) -> UsageError:
        return UsageError(
            f"The WSDL comes with more than {self.limits.imports} documents. "
            "If that is right, raise imports under [limits]."
        )

    def _too_large(self) -> UsageError:
        return UsageError(
            f"The WSDL and its imports are larger than {self.limits.wsdl_bytes:,} bytes. "
            "If that is right, raise wsdl_bytes under [limits]."
        )


def is_remote(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def entry_location(wsdl: str) -> str:
    """The URL or absolute path of what the user named."""
    if is_remote(wsdl):
        return wsdl
    if wsdl.lower().startswith("file:"):
        url = urlsplit(wsdl)
        return local_path(url.netloc, url.path)
    return str(Path(wsdl).expanduser().absolute())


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
    if base.startswith(_ZIP):
        root = zip_root(base)
        path = posixpath.normpath(posixpath.join(posixpath.dirname(base.removeprefix(root)), unquote(link)))
        if scheme or path.split("/")[0] in ("", ".."):
            raise Unreadable("a path in a zip may not lead out of it")
        return root + path
    path = local_path("", urlsplit(link).path) if scheme == "file" else unquote(link)
    if path.startswith(("//", "\\\\")):
        raise Unreadable("an import may not name a network share")
    return os.path.normpath(Path(base).parent / path)


def zip_root(location: str) -> str:
    """What the locations of all files in the same zip start with. Empty if this one is in no zip."""
    return location[: location.index("!/") + 2] if location.startswith(_ZIP) else ""


def shown(location: str) -> str:
    """A location without the user name and password that a URL may carry."""
    if not is_remote(location) or "@" not in location:
        return location.removeprefix(_ZIP)
    try:
        parts = urlsplit(location)
    except ValueError:
        return location.rpartition("@")[2]
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2]))


@contextmanager
def _reading_file() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise Unreadable(str(getattr(error, "strerror", None) or error).lower()) from None


@contextmanager
def _reading_zip(location: str) -> Iterator[None]:
    try:
        yield
    except BadArchive as error:
        raise UsageError(f"Cannot read the zip {shown(location)}: {error}.") from None


def _is_contract_file(path: str) -> bool:
    """Whether its name allows that a file holds a WSDL, a schema or a list of them."""
    name = posixpath.basename(path)
    return bool(_CONTRACT_FILE.search(name)) and not _BACKUP.search(name)


def _contract_files(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        files = [each for each in entries if _is_contract_file(each.name) and each.is_file()]
        return sorted(files, key=lambda each: each.name)
    return []


def _in_any_case(location: str) -> list[str]:
    root, *parts = Path(location).parts
    found = [Path(root)]
    with suppress(OSError, ValueError):
        for part in parts:
            found = [path for folder in found for path in _named_in_any_case(folder, part)]
        return [str(path) for path in found if path.is_file()]
    return []


def _named_in_any_case(folder: Path, name: str) -> list[Path]:
    if (folder / name).exists():
        return [folder / name]
    return sorted(each for each in folder.iterdir() if each.name.casefold() == name.casefold())
