"""Parse WSDLs, alone or in a zip, and follow its imports and includes."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

from lxml import etree

from bridge.backends.soap import charsets
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.html_pages import html_title, is_html
from bridge.backends.soap.wsdl import saved_text
from bridge.backends.soap.wsdl.neighbours import Neighbours, Wanted
from bridge.backends.soap.wsdl.sources import (
    Sources,
    Unreadable,
    entry_location,
    is_remote,
    linked_location,
    shown,
    zip_root,
)
from bridge.backends.soap.xsd import built_in
from bridge.contract.keys import local_name, namespace_of
from bridge.errors import UsageError
from bridge.settings import Settings

Element: TypeAlias = "etree._Element"

_PROLOG = re.compile(r"(?:[\s\ufeff]+|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_MAX_DOCUMENTATION_LENGTH = 4000
_MAX_REREADING = 4
"""Each WSDL parses the imports that it shares again. In all, that may be this many times `wsdl_bytes`."""


@dataclass(frozen=True, eq=False)
class XsdSchema:
    root: Element
    namespace: str
    """Its target namespace, or that of its includer where it has none."""

    @property
    def declares(self) -> bool:
        """False for a schema that only imports others."""
        return self.root.find("*[@name]") is not None


@dataclass
class Documents:
    """A WSDL with everything that it imports and includes."""

    definitions: list[tuple[Element, str]] = field(default_factory=list)
    """Each WSDL with its location."""
    schemas: list[XsdSchema] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)
    """For each import that failed, its namespace and the reason, worded to follow a colon."""
    digests: dict[str, str] = field(default_factory=dict)
    """The digest of each document by its location, starting with the WSDL itself."""
    unlocated: list[XsdSchema] = field(default_factory=list)
    """The schemas that were found beside the WSDL for imports that give no location."""
    overlay: "Documents | None" = None

    @property
    def entry(self) -> str:
        return next(iter(self.digests))


def load_wsdls(entries: Sequence[str], sources: Sources, ignored: Collection[str] = ()) -> list[Documents]:
    """Read each WSDL and all that it links to. Raises `UsageError`, but only notes a failed import.

    A zip stands for the WSDLs in it that no other imports. No `ignored` file (the overlay) is taken for an import.
    """
    loader = _Loader(sources, Neighbours(sources, parse_contract, ignored))
    return [documents for entry in entries for documents in loader.load(entry)]


def overlay_locations(settings: Settings) -> list[str]:
    """The location of the overlay, in a list that is empty if there is none."""
    return [entry_location(settings.backend.overlay)] if settings.backend.overlay else []


def load_overlay(location: str, sources: Sources, vendors: Collection[str]) -> Documents:
    """Read an overlay and what it links to, except the documents at the `vendors` locations. Raises `Unreadable`."""
    source = sources.read(location)
    root = parse_contract(source.data, source.content_type)
    if tag_of(root) not in ("schema", "definitions"):
        raise Unreadable(f"it holds <{tag_of(root)}>, not a schema")
    overlay = _ImportWalker(sources, None, vendors).load(root, location)
    if overlay.unread:
        raise Unreadable(overlay.unread[0][1])
    return overlay


def children(parent: Element, *names: str) -> list[Element]:
    """The children with these local names, in whichever version of their namespace."""
    return list(parent.iterchildren(*(f"{{*}}{name}" for name in names)))


def child(parent: Element, *names: str) -> "etree._Element | None":
    """The first child with one of these local names."""
    return next(parent.iterchildren(*(f"{{*}}{name}" for name in names)), None)


def tag_of(element: Element) -> str:
    """The element's name without its namespace."""
    return local_name(str(element.tag))


def is_true(attribute: str | None) -> bool:
    """Whether the text of an `xs:boolean` attribute says yes. None stands for one that is absent."""
    return attribute is not None and attribute.strip() in ("true", "1")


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


class _Loader:
    def __init__(self, sources: Sources, neighbours: Neighbours) -> None:
        self._sources = sources
        self._neighbours = neighbours
        self._bytes_left = _MAX_REREADING * sources.limits.wsdl_bytes

    def load(self, entry: str) -> list[Documents]:
        try:
            members = self._sources.unzip(entry)
        except Unreadable as error:
            raise _cannot_read(entry, error) from None
        return [self._load_wsdl(entry)] if members is None else self._load_zip(entry, members)

    def _load_wsdl(self, entry: str) -> Documents:
        try:
            source = self._sources.read(entry)
            root = parse_contract(source.data, source.content_type)
        except Unreadable as error:
            raise _cannot_read(entry, error) from None
        _require_wsdl_11(root, shown(entry))
        documents = _ImportWalker(self._sources, self._neighbours).load(root, entry)
        self._bytes_left -= sum(len(self._sources.found[each].data) for each in documents.digests)
        if self._bytes_left < 0:
            raise UsageError(
                f"With shared imports counted for each WSDL, the WSDLs are over {_MAX_REREADING} times the limit. "
                "Name only those that you need, or raise wsdl_bytes under [limits]."
            )
        return documents

    def _load_zip(self, entry: str, members: list[str]) -> list[Documents]:
        has_service, unread = self._wsdls_among(members)
        if not has_service:
            cause = f": {unread[0]}" if unread else ". If it is in another archive inside, unpack that"
            raise UsageError(f"The zip {shown(entry)} holds no WSDL 1.1{cause}.")
        wsdls: dict[str, Documents] = {}
        imported: set[str] = set()
        for member in sorted(has_service, key=lambda each: not has_service[each]):
            if member not in imported:
                wsdls[member] = self._load_wsdl(member)
                imported |= wsdls[member].digests.keys() - {member}
        tops = [wsdls[member] for member in has_service if member in wsdls and member not in imported]
        tops[0].unread += [(entry, failure) for failure in unread]
        return tops

    def _wsdls_among(self, members: list[str]) -> tuple[dict[str, bool], list[str]]:
        """Whether each WSDL has a service, and why each file that is named like a WSDL cannot be read."""
        has_service, unread = {}, []
        for member in members:
            data, is_named_so = self._sources.peek(member).data, member.lower().endswith("wsdl")
            try:
                root = parse_contract(data, "") if is_named_so or b"definitions" in data.replace(b"\0", b"") else None
            except Unreadable as error:
                unread += [f"the file {shown(member)} could not be read ({error})"] if is_named_so else []
                continue
            if root is not None and tag_of(root) == "definitions" and namespace_of(str(root.tag)) in (ns.WSDL, ""):
                has_service[member] = child(root, "service") is not None
        return has_service, unread


class _ImportWalker:
    """Follows imports and includes breadth first, reading each document once for each namespace that includes it."""

    def __init__(self, sources: Sources, neighbours: Neighbours | None, skipped: Collection[str] = ()) -> None:
        self._sources = sources
        self._neighbours = neighbours
        self._skipped = skipped
        self._documents = Documents()
        self._links: deque[tuple[Element, str, str]] = deque()
        self._missing: deque[tuple[Wanted, str, str]] = deque()
        """Each import that is not where it says, with its importer's base and the reason."""
        self._seen: set[tuple[str, str]] = set()
        self._failed: dict[str, str] = {}
        self._schema_namespaces: set[str] = set()
        self._wsdl_namespaces: set[str] = set()
        self._found_for: dict[Wanted, list[str]] = {}
        self._spare: dict[str | None, list[str]] = {}
        """By namespace, the files that came with another for one link: each may be what a later link names."""

    def load(self, root: Element, entry: str) -> Documents:
        source = self._sources.found[entry]
        self._seen.add((entry, ""))
        self._documents.digests[entry] = source.digest
        self._add(root, source.base, "")
        while self._links or self._missing:
            if self._links:  # these first, since they may bring what another import lacks
                self._follow(*self._links.popleft())
            else:
                self._look_beside(*self._missing.popleft())
        return self._documents

    def _add(self, root: Element, base: str, including_namespace: str) -> None:
        if tag_of(root) == "schema":
            namespace = root.get("targetNamespace", "").strip() or including_namespace
            self._documents.schemas.append(XsdSchema(root, namespace))
            if self._documents.schemas[-1].declares:
                self._schema_namespaces.add(namespace)
            self._links += [(link, base, namespace) for link in children(root, "import", "include", "redefine")]
            return
        self._documents.definitions.append((root, base))
        self._wsdl_namespaces.add(root.get("targetNamespace", "").strip())
        self._links += [(link, base, "") for link in children(root, "import")]
        for types in children(root, "types"):
            self._links += [(link, base, "") for link in children(types, "import", "include")]
            for schema in children(types, "schema"):
                self._add(schema, base, "")

    def _follow(self, link: Element, base: str, including_namespace: str) -> None:
        is_import = tag_of(link) == "import"
        namespace = link.get("namespace", "").strip() if is_import else including_namespace
        target = link_target(link)
        is_standard = is_import and namespace in built_in.DECLARATIONS
        if target.startswith("#") or not (target or namespace) or (is_import and namespace in built_in.BUILT_IN):
            return
        if is_standard and is_remote(target):
            return
        try:
            if target:
                self._read(linked_location(target, base), "" if is_import else including_namespace)
                return
            reason = ""
        except Unreadable as error:
            reason = str(error)
        if not is_standard and (target or is_import):
            of_schema = namespace_of(str(link.tag)) in ns.SCHEMAS
            stated = namespace if namespace or (is_import and of_schema) else None
            self._missing.append((Wanted(target, stated, not is_import, not of_schema), base, reason))

    def _look_beside(self, wanted: Wanted, base: str, reason: str) -> None:
        documents, namespace = self._documents, wanted.namespace or ""
        is_present = namespace in self._schema_namespaces or (wanted.may_be_wsdl and namespace in self._wsdl_namespaces)
        if is_present and not wanted.link:
            return
        try:
            found, count = self._substitutes(wanted, base), len(documents.schemas)
            for location in found:
                self._read(location, namespace if wanted.is_include else "")
            if found:
                self._sources.substitutes[base, wanted.link or namespace] = found
                documents.unlocated += [] if wanted.link else documents.schemas[count:]
                return
        except Unreadable as error:
            reason = f"{reason}, and {error}" if reason else str(error)
        if reason:
            name = shown(wanted.link) or f"of {namespace}"
            documents.unread.append((namespace, f"the import {name} could not be read ({reason})"))

    def _substitutes(self, wanted: Wanted, base: str) -> list[str]:
        """Raises `Unreadable`."""
        if self._neighbours is None or is_remote(base):
            return []
        with suppress(Unreadable):
            stated = linked_location(wanted.link, base) if wanted.link else ""
            same_path = self._sources.in_any_case(stated) if stated in self._sources.failed else []
            if len(same_path) == 1 and same_path != [stated]:
                return same_path
        bases = [base, self._documents.entry, zip_root(base)]
        found = self._neighbours.find(wanted, list(filter(None, bases)), self._documents.digests)
        spare = self._spare.setdefault(wanted.namespace, [])
        spare += [each for each in found[1:] if each not in self._documents.digests]
        self._found_for[wanted] = found or self._found_for.get(wanted) or ([spare.pop()] if spare else [])
        return self._found_for[wanted]

    def _read(self, location: str, including_namespace: str) -> None:
        if location in self._failed:
            raise Unreadable(self._failed[location])
        if (location, including_namespace) in self._seen or location in self._skipped:
            return
        self._seen.add((location, including_namespace))
        try:
            source = self._sources.read(location)
            root = parse_contract(source.data, source.content_type)
            if tag_of(root) not in ("schema", "definitions"):
                raise Unreadable(f"it holds <{tag_of(root)}>, not a WSDL or a schema")
        except Unreadable as error:
            self._sources.unusable.add(location)
            self._failed[location] = str(error)
            raise
        self._documents.digests[location] = source.digest
        self._add(root, source.base, including_namespace)


def link_target(link: Element) -> str:
    """The location that an import or include gives, if any."""
    return (link.get("schemaLocation") or link.get("location") or "").strip()


def parse_contract(data: bytes, content_type: str) -> Element:
    """Parse a WSDL or schema, even one with a DOCTYPE or copied from a browser's view. Raises `Unreadable`."""
    saved = saved_text.without_wrapping(charsets.decode(data, content_type))
    with suppress(etree.XMLSyntaxError):
        return _parse_text(saved.xml)
    try:
        return _parse_text(saved_text.escaped_again(saved.xml))
    except etree.XMLSyntaxError as error:
        problem = _not_well_formed(error)
        if saved.has_doctype and error.code == etree.ErrorTypes.ERR_UNDECLARED_ENTITY:
            problem = f"line {error.lineno} uses an entity from its DTD (<!DOCTYPE>), which is never read; write it out"
        elif saved.is_from_browser and "xmlns" not in saved.xml:
            problem = f"it was copied from a browser's view, which hid its namespaces; {saved_text.SAVE_AGAIN}"
        elif saved.is_from_browser:
            problem += f", and looks copied from a browser's view; {saved_text.SAVE_AGAIN}"
        raise Unreadable(problem) from None


def parse_document(data: bytes, content_type: str, *, huge: bool = False) -> Element:
    """Parse XML, refusing HTML pages and DTDs. `huge` lifts libxml2's limits on size. Raises `Unreadable`."""
    try:
        return _parse_text(charsets.decode(data, content_type), huge)
    except etree.XMLSyntaxError as error:
        raise Unreadable(_not_well_formed(error)) from None


def _parse_text(text: str, huge: bool = False) -> Element:
    prolog = _PROLOG.match(text)
    start = prolog.end() if prolog else 0
    opening = text[start : start + 4000]
    if not opening:
        raise Unreadable("it is empty")
    if is_html(opening) and not re.match(r"<(?:[\w.-]+:)?(?:definitions|schema|description|Envelope)\b", opening):
        title = html_title(text)
        titled = f' titled "{title}"' if title else ""
        raise Unreadable(f"it is an HTML page{titled}, perhaps a login page or an address that lacks ?wsdl")
    if opening.startswith("<!DOCTYPE"):
        raise Unreadable("it has a DTD (<!DOCTYPE>), and DTDs and entities are never read; remove it")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=huge)
    # The blank lines stand in for the prolog, so that syntax errors have the right line number.
    return etree.fromstring(("\n" * text.count("\n", 0, start) + text[start:]).encode(), parser)


def _not_well_formed(error: etree.XMLSyntaxError) -> str:
    return f"it is not well-formed XML ({' '.join(str(error.msg).split())})"


def _cannot_read(entry: str, error: Unreadable) -> UsageError:
    fix = "Check the address, or save the WSDL and name the file." if is_remote(entry) else "Check the file."
    return UsageError(f"Cannot read the WSDL {shown(entry)}: {error}. {fix}")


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
