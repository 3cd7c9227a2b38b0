"""Turn a `file://` URL into the path that it names."""

import re
import sys
from urllib.parse import unquote

from bridge.errors import UsageError

_FILE_URL = re.compile(r"file:(?://(?P<host>[^/]*)|(?!//))(?P<path>/[^?#]*)([?#].*)?", re.IGNORECASE | re.DOTALL)
_DRIVE = re.compile(r"/?([A-Za-z])[:|](?=/|$)")


def as_path(source: str, *, windows: bool = sys.platform == "win32") -> str:
    """The path of a `file://` URL. Any other source is returned unchanged, as is a URL that git is to clone.

    Raises `UsageError`.
    """
    url = _FILE_URL.fullmatch(source.replace("\\", "/") if windows else source)
    if not url or (url["host"] is not None and source.rstrip("/").endswith(".git")):
        return source
    host, path = url["host"] or "", url["path"]
    if "\0" in unquote(host + path):
        raise UsageError(f"{source} holds %00, which no path can have: remove it")
    return local_path(host, path, windows=windows) if windows or _is_this_machine(host) else source


def local_path(host: str, path: str, *, windows: bool = sys.platform == "win32") -> str:
    """The file that a URL's host and path name. Only on Windows does the host count: as a share's server or a drive."""
    host = "" if _is_this_machine(host) else unquote(host)
    path = unquote(path, errors="surrogateescape")
    if not windows:
        return path
    if drive := _DRIVE.match(host + path):
        path = f"{drive[1]}:{(host + path)[drive.end() :] or '/'}"
    elif host:
        path = f"//{host}{path}"
    return path.replace("/", "\\")


def _is_this_machine(host: str) -> bool:
    return unquote(host).lower() in ("", "localhost")
