"""Parse a WSDL and follow its imports and includes."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import TypeAlias

from lxml import etree

from bridge.backends.soap import charsets
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.html_pages import html_title, is_html
from bridge.backends.soap.wsdl.sources import Sources, Unreadable, is_remote, linked_location, shown
from bridge.backends.soap.xsd import built_in
from bridge.contract.keys import local_name, namespace_of
from bridge.errors import UsageError

Element: TypeAlias = "etree._Element"

_PROLOG = re.compile(r"(?:[\s\ufeff]+|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_MAX_DOCUMENTATION_LENGTH = 4000


@dataclass(frozen=True, eq=False)
class XsdSchema:
    root: Element
    namespace: str
    """Its target namespace, or that of its includer where it has none."""


@dataclass
class Documents:
    """A WSDL with everything that it imports and includes."""

    definitions: list[tuple[Element, str]] = field(default_factory=list)
    """Each WSDL with its location."""
    schemas: list[XsdSchema] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    """For each import that failed, its namespace and the reason, worded to follow a colon."""


def load_documents(entry: str, sources: Sources) -> Documents:
    """Read the WSDL at `entry` and all that it links to. Raises `UsageError`, but only notes a failed import."""
    try:
        source = sources.read(entry)
        root = parse_document(source.data, source.content_type)
    except Unreadable as error:
        fix = "Check the address, or save the WSDL and name the file." if is_remote(entry) else "Check the file."
        raise UsageError(f"Cannot read the WSDL {shown(entry)}: {error}. {fix}") from None
    _require_wsdl_11(root, shown(entry))
    return _ImportWalker(sources).load(root, entry, source.base)


def children(parent: Element, *names: str) -> list[Element]:
    """The children with these local names, in whichever version of their namespace."""
    return list(parent.iterchildren(*(f"{{*}}{name}" for name in names)))


def child(parent: Element, *names: str) -> "etree._Element | None":
    """The first child with one of these local names."""
    return next(parent.iterchildren(*(f"{{*}}{name}" for name in names)), None)


def tag_of(element: Element) -> str:
    """The element's name without its namespace."""
    return local_name(str(element.tag))


def resolve(element: Element, reference: str) -> str:
    """The full name that `prefix:local` stands for at this element."""
    prefix, _, name = reference.strip().rpartition(":")
    return ns.qualified(ns.XML if prefix == "xml" else element.nsmap.get(prefix or None), name)


def documentation(element: Element) -> str:
    """The element's documentation as plain text on one line."""
    annotation = child(element, "annotation")
    notes = children(element if annotation is None else annotation, "documentation")
    text = " ".join(" ".join(str(piece) for note in notes for piece in note.itertext()).split())
    markup = r"</?(?:a|b|i|p|u|br|em|li|ul|ol|div|span|code|font|strong|summary|para|h\d)(?:\s[^<>]*)?/?>"
    return " ".join(re.sub(markup, " ", text, flags=re.IGNORECASE).split())[:_MAX_DOCUMENTATION_LENGTH] if text else ""


class _ImportWalker:
    """Follows imports and includes breadth first, reading each document once for each namespace that includes it."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._documents = Documents()
        self._links: deque[tuple[Element, str, str]] = deque()
        self._seen: set[tuple[str, str]] = set()

    def load(self, root: Element, entry: str, base: str) -> Documents:
        self._seen.add((entry, ""))
        self._add(root, base, "")
        while self._links:
            self._follow(*self._links.popleft())
        return self._documents

    def _add(self, root: Element, base: str, including_namespace: str) -> None:
        if tag_of(root) == "schema":
            namespace = root.get("targetNamespace", "").strip() or including_namespace
            self._documents.schemas.append(XsdSchema(root, namespace))
            self._links += [(link, base, namespace) for link in children(root, "import", "include", "redefine")]
            return
        self._documents.definitions.append((root, base))
        self._links += [(link, base, "") for link in children(root, "import")]
        for types in children(root, "types"):
            self._links += [(link, base, "") for link in children(types, "import", "include")]
            for schema in children(types, "schema"):
                self._add(schema, base, "")

    def _follow(self, link: Element, base: str, including_namespace: str) -> None:
        is_import = tag_of(link) == "import"
        namespace = link.get("namespace", "") if is_import else including_namespace
        target = (link.get("schemaLocation") or link.get("location") or "").strip()
        is_standard = is_import and namespace in built_in.DECLARATIONS
        if not target or target.startswith("#") or (is_import and namespace in built_in.BUILT_IN):
            return
        if is_standard and is_remote(target):
            return
        try:
            self._read(linked_location(target, base), "" if is_import else including_namespace)
        except Unreadable as error:
            if not is_standard:
                self._documents.unread.append((namespace, f"the import {shown(target)} could not be read ({error})"))

    def _read(self, location: str, including_namespace: str) -> None:
        if (location, including_namespace) in self._seen:
            return
        self._seen.add((location, including_namespace))
        source = self._sources.read(location)
        try:
            root = parse_document(source.data, source.content_type)
            if tag_of(root) not in ("schema", "definitions"):
                raise Unreadable(f"it holds <{tag_of(root)}>, not a WSDL or a schema")
        except Unreadable:
            self._sources.unusable.add(location)
            raise
        self._add(root, source.base, including_namespace)


def parse_document(data: bytes, content_type: str, *, huge: bool = False) -> Element:
    """Parse XML, refusing HTML pages and DTDs. `huge` lifts libxml2's limits on size. Raises `Unreadable`."""
    text = charsets.decode(data, content_type)
    prolog = _PROLOG.match(text)
    start = prolog.end() if prolog else 0
    opening = text[start : start + 4000]
    if not opening:
        raise Unreadable("it is empty")
    if is_html(opening) and not re.match(r"<(?:[\w.-]+:)?(?:definitions|schema|description)\b", opening):
        title = html_title(text)
        titled = f' titled "{title}"' if title else ""
        raise Unreadable(f"it is an HTML page{titled}, perhaps a login page or an address that lacks ?wsdl")
    if opening.startswith("<!DOCTYPE"):
        raise Unreadable("it has a DTD (<!DOCTYPE>), and DTDs and entities are never read; remove it")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=huge)
    try:
        # The blank lines stand in for the prolog, so that syntax errors have the right line number.
        return etree.fromstring(("\n" * text.count("\n", 0, start) + text[start:]).encode(), parser)
    except etree.XMLSyntaxError as error:
        raise Unreadable(f"it is not well-formed XML ({' '.join(str(error.msg).split())})") from None


def _require_wsdl_11(root: Element, location: str) -> None:
    name, namespace = tag_of(root), namespace_of(str(root.tag))
    if name == "description" or (namespace.startswith("http://www.w3.org/") and namespace.endswith("/wsdl")):
        raise UsageError(
            f"{location} is WSDL 2.0, and only WSDL 1.1 is supported. "
            "Ask the service for its WSDL 1.1, often at ?wsdl in place of ?wsdl2."
        )
    if name != "definitions":
        what = {"schema": "an XML schema", "Envelope": "a SOAP message"}.get(name, f"a <{name}> document")
        raise UsageError(f"{location} is {what}, not a WSDL. Name the service's WSDL, often its address plus ?wsdl.")
