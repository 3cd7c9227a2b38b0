"""Decide what an element or attribute stands for when its parent's type does not declare it."""

from collections import ChainMap
from typing import TypeAlias

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply.attributes import PROTOCOL_ATTRIBUTES
from bridge.backends.soap.reply.references import IDS, References
from bridge.backends.soap.reply.type_lookup import FieldLookup, TypeLookup, dataset_lookup
from bridge.backends.soap.reply.warning_log import WarningLog
from bridge.backends.soap.wsdl.documents import Element, tag_of
from bridge.contract import keys
from bridge.contract.model import UNTYPED, Undefined
from bridge.errors import Json
from bridge.settings.warning_names import ReplyWarning

_DATASET_NAMESPACES = (f"{{{ns.DIFFGRAM}}}", f"{{{ns.MSDATA}}}")
SCHEMA = ns.qualified(ns.XS, "schema")
_ROW_NUMBERS = frozenset({ns.qualified(ns.DIFFGRAM, "id"), ns.qualified(ns.MSDATA, "rowOrder")})
_DIFFGRAM = ns.qualified(ns.DIFFGRAM, "diffgram")
_RPC_RESULT = "{http://www.w3.org/2003/05/soap-rpc}result"

_Warning: TypeAlias = tuple[ReplyWarning, str]


class UndeclaredFields:
    """The undeclared elements and attributes of one reply."""

    def __init__(self, references: References, log: WarningLog, encoded: bool) -> None:
        self._references = references
        self._log = log
        self._encoded = encoded
        self._matched: dict[tuple[TypeLookup, object], tuple[FieldLookup, _Warning | None]] = {}
        self._dataset: TypeLookup | None = None
        """The tables of a .NET DataSet, once its inline schema has been read."""

    def match_return_value(self, wrapper: Element, lookup: TypeLookup) -> None:
        """Take the only value in an rpc wrapper for the only one that is declared, whatever its name."""
        if len(lookup.elements) != 1:
            return
        (entry,) = lookup.elements.values()
        values = [each for each in wrapper if not self._is_protocol_element(each, str(each.tag))]
        if len(values) == 1 and tag_of(values[0]) != entry.key:
            warning = f"is called {entry.key} in the contract, and is given so"
            self._matched[lookup, str(values[0].tag)] = entry, ("wrong_name", warning)

    def field_with_warning(self, lookup: TypeLookup, child: Element, tag: str) -> FieldLookup | None:
        """How to decode a child that the type does not declare, with a warning. None if the child is no field."""
        tables = dataset_lookup(child) if tag == SCHEMA else None
        if tables:
            self._dataset = tables
            return None
        if self._is_protocol_element(child, tag):
            return None
        entry, warning = self.field(lookup, child, tag)
        if warning:
            self._log.at(child, warning[0], (lookup, tag), lambda: warning[1])
        return entry

    def field(self, lookup: TypeLookup, child: Element, tag: str) -> tuple[FieldLookup, _Warning | None]:
        """How to decode an undeclared child, and any warning for it."""
        if self._dataset and _is_in_diffgram(child) and not tag.startswith(_DATASET_NAMESPACES):
            return FieldLookup(tag_of(child), False, None, self._dataset), None
        matched = self._matched.get((lookup, tag))
        if matched is None:
            matched = self._matched[lookup, tag] = self._match(lookup, tag)
        return matched

    def is_protocol_attribute(self, element: Element, lookup: TypeLookup, name: str) -> bool:
        """Whether an attribute is left out of the result: one of SOAP's own, a reference id or a DataSet row number."""
        if name.startswith(PROTOCOL_ATTRIBUTES):
            return True
        if name in IDS:
            return name != "id" or self._encoded or element in self._references.used
        return name in _ROW_NUMBERS and not lookup.is_open and set(element.keys()) == _ROW_NUMBERS

    def attribute_key(
        self, element: Element, lookup: TypeLookup, name: str, members: dict[str, Json], next_numbers: dict[str, int]
    ) -> str:
        """A free key for an undeclared attribute, with a warning unless the type takes any."""
        local = keys.local_name(name)
        is_allowed = lookup.is_open or (lookup.record and lookup.record.open_attributes)
        if not is_allowed and not name.startswith(_DATASET_NAMESPACES):
            problem = f"its attribute {local} is not in the contract; kept"
            self._log.at(element, "unknown_attribute", (lookup, name), lambda: problem, local)
        taken = ChainMap[str, Json](members, lookup.record.by_key) if lookup.record else members
        return keys.free_key(local, "_attr", taken, next_numbers)

    def _match(self, lookup: TypeLookup, tag: str) -> tuple[FieldLookup, _Warning | None]:
        name, record = keys.local_name(tag), lookup.record
        is_allowed = record is None or record.wildcard is not None
        same_name = next((each for full, each in lookup.elements.items() if keys.local_name(str(full)) == name), None)
        if same_name and not (record and record.wildcard and name != tag and record.wildcard.allows(tag)):
            warning = "is in another namespace than the contract says; read all the same"
            return same_name, None if self._encoded else ("wrong_namespace", warning)
        if self._encoded and record and len(record.fields) == 1 and record.fields[0].repeats:
            return lookup.lookups.field_lookup(record.fields[0]), None  # an encoded array's items may have any name
        declared = lookup.lookups.contract.elements.get(tag)
        inner = lookup.lookups[declared.type if declared else UNTYPED]
        entry = FieldLookup(keys.free_key(name, "_field", record.by_key if record else ()), False, inner.read, inner)
        if inner.is_open:
            entry = entry._replace(read=str)
        if isinstance(lookup.type, Undefined):
            return entry, ("unknown_type", f"was read without its type, because {lookup.type.reason}")
        return entry, None if is_allowed else ("unknown_element", "is not in the contract; kept")

    def _is_protocol_element(self, element: Element, tag: str) -> bool:
        """Whether an element is no field: SOAP 1.2's pointer to the return value, or a reference target from Delphi."""
        return tag == _RPC_RESULT or (self._encoded and tag.startswith("{") and self._references.is_target(element))


def _is_in_diffgram(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and parent.tag == _DIFFGRAM
