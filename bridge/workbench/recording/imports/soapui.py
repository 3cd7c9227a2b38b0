"""Read the exchanges of a SoapUI project.

A project keeps requests, but not the replies that they got. So each request is paired with the response that one of
the project's mock services has for it, if any.
"""

import base64
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lxml import etree

from bridge.backends.soap.secrets.masking import MASK
from bridge.backends.soap.secrets.names import role_of
from bridge.backends.soap.wsdl.documents import Element, parse_document, tag_of
from bridge.backends.soap.wsdl.sources import Unreadable
from bridge.errors import UsageError
from bridge.workbench.recording.imports.har import NOT_A_SOURCE, text_message
from bridge.workbench.recording.traffic import HttpMessage, RawExchange, Skipped

MAX_PROJECT = 128 * 1024 * 1024
"""The most bytes of a project."""
MAX_MESSAGE = 16 * 1024 * 1024
"""The most characters of a message, once it is unpacked and its properties are filled in."""

_SCOPES = {"Project": "soapui-project", "TestSuite": "testSuite", "TestCase": "testCase", "MockService": "mockService"}
_PROPERTY = re.compile(r"\$\{#(Project|TestSuite|TestCase|MockService)#([^{}]{1,200})\}")
_MAX_PROPERTY_DEPTH = 5
_DECLARED_PREFIX = re.compile(r"""\s*declare\s+namespace\s+([\w.-]+)\s*=\s*["']([^"']*)["']\s*;""")
_PLAIN_PATH = re.compile(r"(?://?(?:@?(?:[\w.-]+:)?[\w.-]+(?:\[\d+\])?|text\(\))){1,20}")
_GENERIC_WORDS = re.compile(r"request|response|[\W_]+", re.IGNORECASE)
_STATUS = re.compile(r"[0-9]{3}")
_TOO_LONG = f"a message has more than {MAX_MESSAGE:,} characters"


@dataclass(frozen=True, eq=False)
class _Request:
    interface: str
    operation: str
    node: Element
    owner: Element
    """Its interface or test case."""


def read_soapui(path: Path) -> Iterator[tuple[str, RawExchange | Skipped]]:
    """Each saved request and test step, and each mock response that none was paired with. Raises `UsageError`."""
    project = _Project(_parse(path))
    groups: dict[tuple[Element, str], list[_Request]] = {}
    for request in project.requests():
        groups.setdefault((request.owner, request.operation), []).append(request)
    paired: set[Element | None] = set()
    for requests in groups.values():
        for position, request in enumerate(requests):
            try:
                sent = project.envelope(request.node, "request")
            except Skipped as skipped:
                yield f"line {request.node.sourceline}", skipped
                continue
            response = project.response_to(request, sent, position, len(requests))
            paired.add(response)
            try:
                yield f"line {request.node.sourceline}", project.exchange(request, sent, response)
            except Skipped as skipped:
                yield f"the response to line {request.node.sourceline}", skipped
                yield f"line {request.node.sourceline}", RawExchange(_to_message(sent), None)
    for response in project.root.iterfind("{*}mockService/{*}mockOperation/{*}response"):
        if response not in paired:
            yield f"line {response.sourceline}", Skipped("no request is paired with this mock response")
    for other in project.root.iter("{*}testStep"):
        if other.get("type") in ("restrequest", "httprequest"):
            yield f"line {other.sourceline}", Skipped("the test step is not a SOAP request")


def _parse(path: Path) -> Element:
    if path.stat().st_size > MAX_PROJECT:
        raise UsageError(
            f"{path} is larger than {MAX_PROJECT:,} bytes: remove attachments from the project, or split it"
        )
    try:
        root = parse_document(path.read_bytes(), "", huge=True)
    except Unreadable as error:
        raise UsageError(f"{path}: {NOT_A_SOURCE}, because {error}") from None
    if tag_of(root) != "soapui-project":
        raise UsageError(f"{path}, line {root.sourceline}: {NOT_A_SOURCE}")
    if root.find("{*}encryptedContent") is not None:
        raise UsageError(f"{path} is encrypted: save a copy in SoapUI without the project's password")
    return root


class _Project:
    def __init__(self, root: Element) -> None:
        self.root = root
        self._properties = cache(_properties_of)
        self._mocks: dict[tuple[str, str], _Mock] = {}
        for node in root.iterfind("{*}mockService/{*}mockOperation"):
            if node.find("{*}response") is not None:
                self._mocks.setdefault((node.get("interface", ""), node.get("operation", "")), _Mock(node))

    def requests(self) -> Iterator[_Request]:
        for interface in self.root.iterfind("{*}interface"):
            for operation in interface.iterfind("{*}operation"):
                for call in operation.iterfind("{*}call"):
                    yield _Request(interface.get("name", ""), operation.get("name", ""), call, interface)
        for case in self.root.iterfind("{*}testSuite/{*}testCase"):
            for step in case.iterfind("{*}testStep[@type='request']/{*}config"):
                for node in step.iterfind("{*}request"):
                    yield _Request(step.findtext("{*}interface", ""), step.findtext("{*}operation", ""), node, case)

    def response_to(self, request: _Request, sent: Element, position: int, count: int) -> "Element | None":
        """`position` is its place among the `count` requests for its operation in its interface or test case."""
        mock = self._mocks.get((request.interface, request.operation))
        if mock is None:
            return None
        return mock.choose(request.node.get("name", ""), sent, position if count == len(mock.responses) else None)

    def exchange(self, request: _Request, sent: Element, response: "Element | None") -> RawExchange:
        """Raises `Skipped`."""
        password = self._expanded(request.node.findtext("{*}credentials/{*}password", ""), request.node)
        if response is None:
            return RawExchange(_to_message(sent), None, secrets=[password])
        status = response.get("httpResponseStatus", "")
        reply = _to_message(self.envelope(response, "responseContent"))
        return RawExchange(_to_message(sent), reply, int(status) if _STATUS.fullmatch(status) else 200, "", [password])

    def envelope(self, node: Element, child: str) -> Element:
        """A saved message, with its properties filled in and its unused placeholders taken out. Raises `Skipped`."""
        text = _unpacked(node.find(f"{{*}}{child}"))
        if child == "request":  # SoapUI's escapes for a carriage return, and for a backslash before an r
            text = text.replace("\\r", "\r").replace("\\_r", "\\r")
        try:
            envelope = parse_document(text_message(self._expanded(text, node), "", []).body, "", huge=True)
        except Unreadable:
            raise Skipped("a message is empty, or not well-formed XML") from None
        _remove_placeholders(envelope)
        for element in envelope.iter():
            if "${" in (element.text or "") and role_of(str(element.tag)) == "secret":
                element.text = MASK
            if any("${" in each for each in (element.text or "", element.tail or "", *element.values())):
                raise Skipped("a message holds a ${...} whose value only a run of SoapUI gives")
        return envelope

    def _expanded(self, text: str, node: Element) -> str:
        scopes = {tag_of(each): each for each in node.iterancestors()}
        room = MAX_MESSAGE - len(text)

        def value(found: re.Match[str]) -> str:
            nonlocal room
            scope = scopes.get(_SCOPES[found[1]])
            filling = found[0] if scope is None else self._properties(scope).get(found[2].lower(), found[0])
            room -= len(filling) - len(found[0])
            if room < 0:
                raise Skipped(_TOO_LONG)
            return filling

        for _ in range(_MAX_PROPERTY_DEPTH):
            text = _PROPERTY.sub(value, text)
        return text


class _Mock:
    """One operation of a mock service."""

    def __init__(self, node: Element) -> None:
        self.responses = node.findall("{*}response")
        self._style = node.findtext("{*}dispatchStyle", "SEQUENCE")
        self._by_name = {each.get("name", ""): each for each in self.responses}
        self._by_label = {_label(name): each for name, each in self._by_name.items()}
        self._default = self._by_name.get(node.findtext("{*}defaultResponse", ""))
        queries = node.iterfind("{*}dispatchConfig/{*}query") if self._style == "QUERY_MATCH" else ()
        self._queries = [each for each in queries if each.findtext("{*}disabled") != "true"]
        self._path = node.findtext("{*}dispatchPath", "")

    def choose(self, name: str, sent: Element, position: int | None) -> "Element | None":
        """The response to a request of this name. `position` is its place, if requests and responses are as many."""
        for query in self._queries:
            found = _selected(query.findtext("{*}query", ""), sent)
            if found is None:
                break
            if found[:1] == [query.findtext("{*}match", "")]:
                return self._by_name.get(query.findtext("{*}response", ""))
        else:
            if self._queries:
                return self._default
        if self._style == "XPATH" and (found := _selected(self._path, sent)):
            return self._by_name.get(found[0], self._default)
        if len(self.responses) == 1:
            return self.responses[0]
        label, is_sequence = _label(name), self._style == "SEQUENCE"
        if label in self._by_label and (is_sequence or label.strip("0123456789")):  # "Request 1" is a default name
            return self._by_label[label]
        return self.responses[position] if is_sequence and position is not None else None


def _label(name: str) -> str:
    """What `Andrew Request` and `andrew response` share."""
    return _GENERIC_WORDS.sub("", name).lower()


def _selected(query: str, envelope: Element) -> list[str] | None:
    """The texts that a plain path selects. None for any other query, since one may take long to run."""
    path = _DECLARED_PREFIX.sub("", query).strip()
    if not _PLAIN_PATH.fullmatch(path):
        return None
    try:
        found = envelope.xpath(path, namespaces=dict(_DECLARED_PREFIX.findall(query)))
    except (etree.XPathError, TypeError):
        return None
    return [each if isinstance(each, str) else each.text or "" for each in found]


def _properties_of(scope: Element) -> dict[str, str]:
    properties = scope.iterfind("{*}properties/{*}property")
    return {each.findtext("{*}name", "").lower(): each.findtext("{*}value", "") for each in properties}


def _unpacked(content: "Element | None") -> str:
    text = "" if content is None else content.text or ""
    if content is not None and content.get("compression") == "gzip":
        try:
            text = zlib.decompressobj(31).decompress(base64.b64decode(text), 4 * MAX_MESSAGE + 4).decode()
        except (ValueError, zlib.error):
            raise Skipped("a message's compressed data is corrupt, or not UTF-8") from None
    if len(text) > MAX_MESSAGE:
        raise Skipped(_TOO_LONG)
    return text


def _remove_placeholders(envelope: Element) -> None:
    """Take out each `?` that SoapUI put in a field that nobody filled in. Raises `Skipped` if none was filled in."""
    body = [each for part in envelope.iterfind("{*}Body") for each in part.iterdescendants()]
    if {text.strip() for each in body for text in (each.text or "", *_plain_attributes(each))} - {""} == {"?"}:
        raise Skipped("a message is a template, with ? in every field")
    emptied: set[Element | None] = set()
    for element in reversed(list(envelope.iterfind("*//*"))):
        for name in [name for name, value in element.items() if value == "?"]:
            del element.attrib[name]
        parent = element.getparent()
        is_unused = (element.text or "").strip() == "?" or (element in emptied and not _plain_attributes(element))
        if parent is not None and is_unused and not len(element):
            parent.remove(element)
            emptied.add(parent)


def _plain_attributes(element: Element) -> list[str]:
    """The values of those without a namespace, which leaves out `xsi:type` and its like."""
    return [value for name, value in element.items() if not name.startswith("{")]


def _to_message(envelope: Element) -> HttpMessage:
    return HttpMessage(etree.tostring(envelope, encoding="utf-8"), [("content-type", "text/xml; charset=utf-8")])
