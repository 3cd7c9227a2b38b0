"""Copy a WSDL and all that it imports into one self-contained folder."""

import html
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from bridge.backends.soap import charsets
from bridge.backends.soap.wsdl.sources import SourceFile, Sources, Unreadable, is_remote, linked_location
from bridge.contract.keys import without_accents

ENTRY = "service.wsdl"

_LINK = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?\]\]>|"""
    r"""(?P<before><(?:[\w.-]+:)?(?:import|include|redefine)(?:\s+[\w.:-]+\s*=\s*(?:"[^"]*"|'[^']*'))*?"""
    r"""\s+(?:schemaLocation|location)\s*=\s*)(?P<link>"[^"]*"|'[^']*')""",
    re.DOTALL,
)
_ENCODING = re.compile(r"""\A(\s*<\?xml[^>]*?encoding\s*=\s*["'])[^"']*""")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def pin(entry: str, sources: Sources) -> dict[str, bytes]:
    """Each document that `sources` has read, by file name. Only links are changed, so that they stay in the folder.

    A link that could not be read names a file that is not there: nothing is fetched later, and the user can add it.
    """
    names = {entry: ENTRY}
    for location in [*sources.found, *sources.failed]:
        if location not in names:
            names[location] = _file_name(location, {name.lower() for name in names.values()})
    return {names[location]: _relinked(source, names) for location, source in sources.found.items()}


def _file_name(location: str, taken: Collection[str]) -> str:
    text = location
    if is_remote(location):
        url = urlsplit(location)
        text = unquote(f"{url.path} {url.query}")
    last = without_accents(re.split(r"[/\\]", text.strip())[-1])
    suffix = ".wsdl" if "wsdl" in last.lower() and "xsd" not in last.lower() else ".xsd"
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", last.removesuffix(suffix))[:60].strip("-") or "import"
    name = f"{stem}_{suffix}" if _WINDOWS_DEVICE.fullmatch(stem) else stem + suffix
    number = 1
    while name.lower() in taken:
        number += 1
        name = f"{stem}-{number}{suffix}"
    return name


def _relinked(source: SourceFile, names: Mapping[str, str]) -> bytes:
    """The document with its links pointing to the copies. If nothing needs to change, its original bytes."""

    def relink(found: re.Match[str]) -> str:
        with suppress(Unreadable):
            link = html.unescape((found["link"] or "")[1:-1])
            name = names.get(linked_location(link, source.base), link) if link else link
            if name != link:
                return f'{found["before"]}"{name}"'
        return found[0]

    text = charsets.decode(source.data, source.content_type)
    relinked = _LINK.sub(relink, text)
    if relinked == charsets.decode(source.data):  # a file has no HTTP header to name its encoding
        return source.data
    return _ENCODING.sub(r"\1UTF-8", relinked).encode()
