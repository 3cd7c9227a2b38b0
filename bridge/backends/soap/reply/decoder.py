"""From the elements of a reply to JSON: tolerant, and never silent about what it tolerated."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from lxml import etree

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import arrays
from bridge.backends.soap.reply.attachments import Attachments
from bridge.backends.soap.reply.references import IDS, References, reference_of
from bridge.backends.soap.reply.type_lookup import FieldLookup, RecordLookup, TypeLookups, dataset_shape
from bridge.backends.soap.reply.warning_log import WarningLog, excerpt
from bridge.backends.soap.reply.xsi_types import actual_type, item_shape, restates
from bridge.backends.soap.wsdl.documents import Element, tag_of
from bridge.contract import keys
from bridge.contract.model import UNTYPED, MapOf, Scalar, Undefined
from bridge.contract.values import scalars
from bridge.contract.values.lexical import InvalidValue
from bridge.errors import Json
from bridge.settings.size_limits import SizeLimits

_NILS = frozenset(ns.qualified(space, name) for space in ns.INSTANCES for name in ("nil", "null"))
_PLUMBING = (*(f"{{{space}}}" for space in (*ns.INSTANCES, *ns.ENVELOPES, *ns.ENCODINGS)), f"{{{ns.XML}}}space")
_ROW_NUMBERS = frozenset({ns.qualified(ns.DIFFGRAM, "id"), ns.qualified(ns.MSDATA, "rowOrder")})
_ROW_STATES = (f"{{{ns.DIFFGRAM}}}", f"{{{ns.MSDATA}}}")
_SPARSE = frozenset(ns.qualified(ns.ENCODING_11, name) for name in ("position", "offset"))
_SCHEMA = ns.qualified(ns.XS, "schema")
_DIFFGRAM = ns.qualified(ns.DIFFGRAM, "diffgram")
_INCLUDE = ns.qualified(ns.XOP, "Include")
_RPC_RESULT = "{http://www.w3.org/2003/05/soap-rpc}result"
_MOST_REMEMBERED = 2000
_ASIDE = ""
"""The key, which no element can have, of an `_Aside` in an object that is being filled."""


_Column: TypeAlias = tuple[str, bool, scalars.Reader | None, RecordLookup, dict[str, Json]]
"""An `FieldLookup`, and the values lately read for it: rows repeat their codes and dates, and one copy of
each is enough.
"""


@dataclass
class _Aside:
    text: list[str] = field(default_factory=list)
    repeated: set[str] = field(default_factory=set)


class Decoder:
    """Decodes one reply. A large one is decoded while it is parsed (`drain`), so its tree never exists in full."""

    def __init__(
        self, envelope: Element, shapes: TypeLookups, attachments: Attachments, limits: SizeLimits, encoded: bool
    ) -> None:
        self.findings = WarningLog()
        self.references = References(envelope, limits.reference_expansion)
        self._shapes = shapes
        self._attachments = attachments
        self._nesting = limits.nesting
        self._encoded = encoded
        self._begun: dict[Element, Any] = {}
        self._strays: dict[tuple[RecordLookup, object], tuple[FieldLookup, str]] = {}
        self._tables: RecordLookup | None = None
        self._columns: dict[RecordLookup, dict[object, _Column]] = {}

    def value(self, element: Element, declared: RecordLookup, depth: int) -> Json:
        if depth > self.references.deepest:
            self._reach(depth)
        if attributes := element.items():
            return self._with_attributes(element, declared, dict(attributes), depth)
        return self._content(element, declared, None, depth)

    def drain(self, element: Element, declared: RecordLookup, depth: int) -> int:
        """Decode and free what is complete below an element that is still being parsed, and count those children."""
        freed = 0
        for columns in self._columns.values():
            for *_, seen in columns.values():
                if len(seen) > _MOST_REMEMBERED:
                    seen.clear()
        while len(element) and element.tag != _SCHEMA:
            self._reach(depth)
            shape = actual_type(element, declared).shape
            if shape.read or shape.text or any(name in _NILS for name in element.attrib):
                break
            freed += len(element) - 1
            if shape.item:
                declared = item_shape(element, shape)
                self._begun.setdefault(element, []).extend(
                    [self.value(each, declared, depth + 1) for each in element[:-1]]
                )
            else:
                self._fill(self._begun.setdefault(element, {}), shape, element[:-1], depth + 1)
                last = shape.elements.get(element[-1].tag) or self._stray(shape, element[-1])[0]
                declared, depth = last.shape, depth + last.repeats
            del element[:-1]
            element, depth = element[-1], depth + 1
        return freed

    def is_beside_the_point(self, element: Element) -> bool:
        """SOAP 1.2 points at its return value, and Delphi puts what it refers to among the fields."""
        tag = str(element.tag)
        return tag == _RPC_RESULT or (self._encoded and tag.startswith("{") and self.references.is_target(element))

    def has_begun(self, element: Element) -> bool:
        return bool(self._begun.get(element))

    def read_as(self, shape: RecordLookup, element: Element, entry: FieldLookup) -> None:
        """Take an undeclared child of this shape for a declared one."""
        self._strays[shape, str(element.tag)] = entry, f"is called {entry.key} in the contract, and is given so"

    def _reach(self, depth: int) -> None:
        self.references.deepest = max(self.references.deepest, depth)
        if depth > self._nesting:
            raise ReplyTooLarge(f"The reply is nested more than {self._nesting} levels deep (limits.nesting).")

    def _with_attributes(
        self, element: Element, declared: RecordLookup, attributes: dict[str, str], depth: int
    ) -> Json:
        if not ((element.text or "").strip() or len(element) or "href" in declared.attributes):
            if (attached := self._attachments.take(attributes.get("href", ""))) is not None:
                return attached
            if (target := self.references.target(element)) is not None:
                return self._follow(element, target, declared, depth)
        shape, label, surprise = actual_type(element, declared)
        if surprise:
            self.findings.at(
                element, (declared, label), lambda: f"has the type {label or shape.local_name}, {surprise}"
            )
        members: dict[str, Json] = {keys.TYPE: label} if label else {}
        nil = False
        for name, text in attributes.items():
            if name in _NILS:
                nil = text.strip() in ("true", "1")
            elif entry := shape.attributes.get(name):
                members[entry.key] = self._simple(element, entry.shape, text, name)
            elif name in _SPARSE and text != "[0]":
                self.findings.at(element, _SPARSE, lambda: "is part of a sparse array; positions were not kept")
            elif not name.startswith(_PLUMBING) and not self._is_bookkeeping(element, shape, name, attributes):
                self._stray_attribute(element, shape, name, text, members)
        if nil and (len(element) or (element.text or "").strip()):
            self.findings.at(element, (shape, "nil"), lambda: "is marked nil but has content, which was kept")
        elif nil:
            return {**members, keys.VALUE: None} if members.keys() - {keys.TYPE} else None
        return self._content(element, shape, members, depth)

    def _is_bookkeeping(self, element: Element, shape: RecordLookup, name: str, attributes: dict[str, str]) -> bool:
        if name in IDS:
            return name != "id" or self._encoded or element in self.references.used
        return name in _ROW_NUMBERS and not shape.is_open and attributes.keys() == _ROW_NUMBERS

    def _stray_attribute(
        self, element: Element, shape: RecordLookup, name: str, text: str, members: dict[str, Json]
    ) -> None:
        local = keys.local_name(name)
        if (entry := shape.attributes.get(local)) and entry.key not in members:
            members[entry.key] = self._simple(element, entry.shape, text, name)
            return
        declared = shape.record.by_key if shape.record else ()
        members[keys.free_key(local, "_attr", {*declared, *members})] = text
        if not (shape.is_open or (shape.record and shape.record.open_attributes) or name.startswith(_ROW_STATES)):
            self.findings.at(element, (shape, name), lambda: f"its attribute {local} is not in the contract; kept")

    def _follow(self, element: Element, target: Element, shape: RecordLookup, depth: int) -> Json:
        if target in self.references.open:
            self.findings.at(element, (shape, "cycle"), lambda: "refers to a value that contains it; left as an href")
            return {"href": f"#{reference_of(element)}"}
        value = self.references.follow(target, shape, depth, lambda: self.value(target, shape, depth + 1))
        self._reach(self.references.deepest)
        return value

    def _content(self, element: Element, shape: RecordLookup, members: dict[str, Json] | None, depth: int) -> Json:
        """`members` holds the element's attributes."""
        if shape.is_object:
            return self._object(element, shape, members, depth)
        if shape.item:
            value = self._collection(element, shape, depth)
        elif not len(element):
            value = self._simple(element, shape.text or shape, element.text or "", element.tag)
            if shape.is_open and members and not value:
                return members
        elif element[0].tag == _INCLUDE:
            value = self._attachments.require(element[0].get("href", ""))
        elif shape.is_open:
            return self._object(element, shape, members, depth)
        else:
            value = self._not_simple(element, shape, depth)
        if not members and not shape.record:
            return value
        found = {(f"{key}_attr" if key == keys.VALUE else key): item for key, item in (members or {}).items()}
        found[keys.VALUE] = value
        if not shape.required <= found.keys():
            self._report_missing(element, shape, found)
        return found

    def _simple(self, element: Element, shape: RecordLookup, text: str, name: object) -> Json:
        if shape.names_attachment and (attached := self._attachments.take(text.strip())) is not None:
            return attached
        try:
            return shape.read(text) if shape.read else text
        except InvalidValue:
            return self._misfit(element, shape, text, name)

    def _misfit(self, element: Element, shape: RecordLookup, text: str, name: object) -> Json:
        kind = shape.type.kind if isinstance(shape.type, Scalar) else None
        if kind == "base64Binary" and (attached := self._attachments.take(text.strip())) is not None:
            return attached
        is_null = kind != "string" and not text.strip()

        def problem() -> str:
            subject = "" if name == element.tag else f"its attribute {keys.local_name(str(name))} "
            form = scalars.form(shape.type, shape.shapes.contract.types)[:150]
            outcome = "empty, so null was given" if is_null else f"{excerpt(text)}, which was kept as text"
            return f"{subject}should be {form}, but is {outcome}"

        self.findings.at(element, (shape, name, is_null), problem)
        return None if is_null else text

    def _not_simple(self, element: Element, shape: RecordLookup, depth: int) -> Json:
        self.findings.at(
            element, (shape, str(element.tag)), lambda: "should be a simple value, but holds elements; kept"
        )
        if not any(text and text.strip() for text in (element.text, *(each.tail for each in element))):
            return self._object(element, self._shapes[UNTYPED], None, depth)
        markup = etree.tostring(element, encoding="unicode", with_tail=False)
        return markup[markup.index(">") + 1 : markup.rindex("<")]

    def _collection(self, element: Element, shape: RecordLookup, depth: int) -> Json:
        items: list[Json] = self._begun.pop(element, [])
        item = item_shape(element, shape)
        items += [self.value(each, item, depth + 1) for each in element]
        if (text := element.text) and not text.isspace():
            self.findings.at(element, (shape, "text"), lambda: "should be a list, but holds text, which was kept")
            return [text, *items] if items else text
        if isinstance(shape.type, MapOf):
            return arrays.as_map(items)
        sizes = arrays.stated_sizes(element)
        if sizes and (stated := math.prod(sizes[:32])) != len(items):
            self.findings.at(element, (shape, "size"), lambda: f"announces {stated} items, but holds {len(items)}")
        return arrays.in_rows(items, sizes)

    def _object(self, element: Element, shape: RecordLookup, members: dict[str, Json] | None, depth: int) -> Json:
        found: dict[str, Any] = self._begun.pop(element, None) or shape.new_object().__dict__
        self._fill(found, shape, element, depth + 1)
        text = element.text
        if _ASIDE in found or (text and not text.isspace()):
            self._keep_text(element, shape, found, [text or "", *found.pop(_ASIDE, _Aside()).text])
        if members:
            taken = found.keys() | members.keys()
            found = {
                keys.free_key(key, "_attr", taken) if key in found else key: members[key] for key in members
            } | found
        if shape.groups or not shape.required <= found.keys():
            self._report_missing(element, shape, found)
        return found

    def _fill(self, found: dict[str, Any], shape: RecordLookup, children: Iterable[Element], depth: int) -> None:
        """The loop that a large reply spends its time in: plain text and plain rows take the shortest way."""
        columns = self._columns.get(shape) or self._new_columns(shape)
        for child in children:
            try:
                key, repeats, read, inner, seen = columns[child.tag]
            except KeyError:
                if (entry := self._undeclared(shape, child)) is None:
                    continue
                (key, repeats, read, inner), seen = entry, {}
            if (attributes := child.items()) and not restates(attributes, inner):
                value = self.value(child, inner, depth + repeats)
            elif read is None or len(child):
                level = depth + repeats  # in JSON, the list is a level too
                is_row = inner.is_object and level <= self.references.deepest
                value = self._object(child, inner, None, level) if is_row else self.value(child, inner, level)
            elif (value := seen.get(text := child.text or "")) is None:
                try:
                    value = seen[text] = read(text)
                except InvalidValue:
                    value = self._misfit(child, inner, text, child.tag)
            if key not in found:
                found[key] = [value] if repeats else value
            elif repeats:
                found[key].append(value)
            else:
                self._again(child, shape, found, key, value)
            if (tail := child.tail) and not tail.isspace():
                found.setdefault(_ASIDE, _Aside()).text.append(tail)

    def _new_columns(self, shape: RecordLookup) -> dict[object, _Column]:
        columns = self._columns[shape] = {tag: (*entry, {}) for tag, entry in shape.elements.items()}
        return columns

    def _undeclared(self, shape: RecordLookup, child: Element) -> FieldLookup | None:
        """None for an element that is about the message, not part of it."""
        tag = str(child.tag)
        if tag == _SCHEMA and (tables := dataset_shape(child)):
            self._tables = tables
            return None
        if self.is_beside_the_point(child):
            return None
        entry, problem = self._stray(shape, child)
        if problem:
            self.findings.at(child, (shape, tag), lambda: problem)
        return entry

    def _stray(self, shape: RecordLookup, child: Element) -> tuple[FieldLookup, str]:
        tag = str(child.tag)
        if self._tables and not tag.startswith(_ROW_STATES) and getattr(child.getparent(), "tag", None) == _DIFFGRAM:
            return FieldLookup(tag_of(child), False, None, self._tables), ""
        if (known := self._strays.get((shape, tag))) is None:
            known = self._strays[shape, tag] = self._place_for(shape, tag)
        return known

    def _place_for(self, shape: RecordLookup, tag: str) -> tuple[FieldLookup, str]:
        name, record = keys.local_name(tag), shape.record
        invited = record is None or record.wildcard is not None
        namesake = next((each for full, each in shape.elements.items() if keys.local_name(str(full)) == name), None)
        if namesake and not (record and record.wildcard and name != tag and record.wildcard.allows(tag)):
            return (
                namesake,
                "" if self._encoded else "is in another namespace than the contract says; read all the same",
            )
        if self._encoded and record and len(record.fields) == 1 and record.fields[0].repeats:
            return shape.shapes.entry(record.fields[0]), ""  # the items of an encoded array may have any name
        declared = shape.shapes.contract.elements.get(tag)
        inner = shape.shapes[declared.type if declared else UNTYPED]
        entry = FieldLookup(keys.free_key(name, "_field", record.by_key if record else ()), False, inner.read, inner)
        if inner.is_open:
            entry = entry._replace(read=str)
        if isinstance(shape.type, Undefined):
            return entry, f"was read without its type, because {shape.type.reason}"
        return entry, "" if invited else "is not in the contract; kept"

    def _again(self, child: Element, shape: RecordLookup, found: dict[str, Any], key: str, value: Json) -> None:
        """A key that was not known to repeat becomes a list."""
        declared = shape.record is not None and key in shape.record.by_key
        if declared and shape.record and shape.record.wildcard and found[key] == value:
            return  # Salesforce gives a record's Id in its own field, and again among the open ones
        aside = found.get(_ASIDE) or found.setdefault(_ASIDE, _Aside())
        if key not in aside.repeated:
            aside.repeated.add(key)
            found[key] = [found[key]]
            if declared:
                self.findings.at(child, (shape, key, "again"), lambda: "should occur once, but repeats; made a list")
        found[key].append(value)

    def _keep_text(self, element: Element, shape: RecordLookup, found: dict[str, Any], pieces: list[str]) -> None:
        if not (pieces := [piece for piece in pieces if piece.strip()]):
            return
        key = keys.free_key(keys.VALUE, "_text", found)
        found[key] = pieces[0] if len(pieces) == 1 else " ".join(piece.strip() for piece in pieces)
        if shape.record and not shape.record.text:
            self.findings.at(element, (shape, "text"), lambda: f"holds text that is not in the contract; kept as {key}")

    def _report_missing(self, element: Element, shape: RecordLookup, found: dict[str, Any]) -> None:
        missing = sorted(shape.required - found.keys())
        for group, members in shape.groups:
            if group.kind == "choice":
                missing += [] if any(key in found for key in members) else [" or ".join(members[:5])]
            elif len({len(found[key]) for key in members if key in found}) > 1:
                self.findings.at(
                    element,
                    (shape, "rows"),
                    lambda: (
                        "its lists come from one repeated group, but differ in length, so they do not match by position"
                    ),
                )
        if missing:
            self.findings.at(element, (shape, *missing), lambda: f"lacks the required {', '.join(missing)[:300]}")
