"""The `[wire]` section: how requests are put on the wire, for servers that are picky about it."""

import re
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from bridge.settings.field_types import ONE_OR_MORE, Section, Text, resolve_path

_NAMESPACE = re.compile(r"(?:[\w.~:/?@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})+(?:#[\w.~:/-]*)?", re.ASCII)
_RESERVED_NAMESPACES = ("http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2000/xmlns/")


def _check_prefixes(prefixes: dict[str, str]) -> dict[str, str]:
    for prefix, namespace in prefixes.items():
        if not re.fullmatch(r"(?:[A-Za-z_][A-Za-z0-9_.-]*)?", prefix) or prefix.lower().startswith("xml"):
            raise ValueError(f'{prefix[:80]!r} cannot be a prefix: write prefix = "namespace", with "" for no prefix')
        if not _NAMESPACE.fullmatch(namespace) or namespace in _RESERVED_NAMESPACES:
            raise ValueError(f"the namespace of {prefix!r} is not a URI that a prefix can stand for")
    if len(set(prefixes.values())) < len(prefixes):
        raise ValueError("gives one namespace two prefixes: keep one")
    return prefixes


def plugin_file(entry: str) -> str | None:
    """The file of a plugin that is given as `FILE.py:NAME`. None for `MODULE:NAME`."""
    source = entry.rpartition(":")[0]
    return source if source.lower().endswith(".py") else None


def _resolve_plugin(plugin: str, info: ValidationInfo) -> str:
    """`FILE.py:NAME` with the file's whole path, or `MODULE:NAME` as it is."""
    source, _, name = plugin.rpartition(":")
    is_file = plugin_file(plugin) is not None
    if not name.isidentifier() or not (is_file or all(part.isidentifier() for part in source.split("."))):
        raise ValueError('needs a file or module and a name in it, as in "hooks.py:MyPlugin"')
    return f"{resolve_path(source, info)}:{name}" if is_file else plugin


class WireSettings(Section):
    prefixes: Annotated[dict[str, Text], AfterValidator(_check_prefixes)] = {}
    """The namespace for each prefix in requests, with `""` for the default one. The WS-Security header keeps its
    own."""
    cookies: bool = False
    """Send the backend's cookies back without a login operation. Each process keeps its own in memory, for all its
    callers."""
    mtom: bool | None = None
    """Send requests as MTOM. By default, only where the binding's policy demands it."""
    plugins: Annotated[list[Annotated[str, AfterValidator(_resolve_plugin)]], ONE_OR_MORE] = []
    """zeep plugins as `FILE.py:NAME` or `MODULE:NAME`, where `NAME` is an object or a class that takes no arguments."""
