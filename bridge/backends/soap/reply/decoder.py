"""Decode the elements of a reply into JSON. Whatever departs from the contract is kept, with a warning."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, TypeAlias

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.reply import encoded_arrays
from bridge.backends.soap.reply.attachments import Attachments, MimePart
from bridge.backends.soap.reply.attributes import (
    ONLY_XSI_TYPE,
    TYPE_ATTRIBUTES,
    actual_type,
    attributes_of,
    is_redundant_type,
    joined,
    nil_value,
)
from bridge.backends.soap.reply.element_order import ElementOrder
from bridge.backends.soap.reply.mixed_content import LEFTOVERS, Leftovers, Markups, inner_markup, is_mixed, keep_text
from bridge.backends.soap.reply.references import REFERENCE_ATTRIBUTES, References, reference_of
from bridge.backends.soap.reply.type_lookup import TypeLookup, TypeLookups
from bridge.backends.soap.reply.undeclared_fields import SCHEMA, UndeclaredFields
from bridge.backends.soap.reply.warning_log import WarningLog, excerpt
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract import keys
from bridge.contract.model import UNTYPED, MapOf, Scalar
from bridge.contract.values import scalars
from bridge.contract.values.lexical import InvalidValue
from bridge.contract.values.patterns import PatternBudget
from bridge.errors import Json
from bridge.json_values import LONG_TEXT, depth_of
from bridge.settings import LimitSettings

_NILS = frozenset(ns.qualified(space, name) for space in ns.INSTANCES for name in ("nil", "null"))
_SPARSE = (encoded_arrays.POSITION, encoded_arrays.OFFSET)
_INCLUDE = ns.qualified(ns.XOP, "Include")
_UNCHECKED = "A value was not checked against its pattern, because the patterns took too long."
_LATE_TEXT = "is too long for the places of its text among its elements to be kept"
_MAX_CACHED_VALUES = 2000

_CachedField: TypeAlias = tuple[str, bool, scalars.Reader | None, TypeLookup, dict[str, Json]]
"""A `FieldLookup` plus a cache from text to value, so that rows share one copy of each repeated code or date."""


class Decoder:
    """Decodes one reply. A large one is decoded while it is parsed (`drain`), so its tree never exists in full."""

    def __init__(
        self,
        envelope: Element,
        lookups: TypeLookups,
        parts: list[MimePart],
        limits: LimitSettings,
        encoded: bool,
        log: WarningLog,
    ) -> None:
        self.log = log
        self.references = References(envelope, limits.reference_expansion)
        self.attachments = Attachments(parts, limits.reply_bytes)
        self.lookups = lookups
        self._pattern_budget = PatternBudget(on_unchecked=partial(log.note, "unchecked_pattern", _UNCHECKED))
        self._max_nesting = limits.nesting
        self._added_levels = 0
        """The most lists put around one element's value after it was decoded, which its `depth` did not count."""
        self._encoded = encoded
        self._partial: dict[Element, Any] = {}
        """What `drain` has decoded so far of each element that is still being parsed."""
        self._orders: dict[Element, list[str]] = {}
        """The keys of the children that `drain` has removed from an element whose type `has_order`."""
        self._spared: Element | None = None
        """An element that may turn out to be mixed, and that `drain` has left whole once."""
        self._placed_item: Element | None = None
        """The last item of an encoded array whose `position` was noted."""
        self._order = ElementOrder(log)
        self._markups = Markups(limits.reply_bytes)
        self._in_markup = False
        self._is_draining = False
        self._undeclared = UndeclaredFields(self.references, log, encoded)
        self._cached_fields: dict[TypeLookup, dict[object, _CachedField]] = {}
        self._attribute_texts: dict[str, str] = {}
        """Lets rows share one copy of an attribute's text that repeats."""
        self._is_redundant_type = lru_cache(_MAX_CACHED_VALUES)(is_redundant_type)

    def value(self, element: Element, declared: TypeLookup, depth: int) -> Json:
        """Decode one element, whose type in the contract is `declared`."""
        with self._pattern_budget.applied():
            value = self._value(element, declared, depth)
        if self._added_levels and self.references.max_depth * (1 + self._added_levels) > self._max_nesting:
            self._check_depth(depth_of(value))
        return value

    def drain(self, element: Element, declared: TypeLookup, depth: int) -> int:
        """Decode and remove the finished descendants of an element that is still being parsed. Returns how many."""
        self._is_draining = True
        self._trim_caches()
        with self._pattern_budget.applied():
            return self._drain(element, declared, depth)

    def match_return_value(self, wrapper: Element, lookup: TypeLookup) -> None:
        """Accept an rpc return value under any name, since many servers use another than their WSDL gives."""
        if not self._partial.get(wrapper):
            self._undeclared.match_return_value(wrapper, lookup)

    def _value(self, element: Element, declared: TypeLookup, depth: int) -> Json:
        if depth > self.references.max_depth:
            self._check_depth(depth)
        names = element.keys()
        if names and not (names == ONLY_XSI_TYPE and self._is_redundant_type(element.values()[0], declared)):
            return self._with_attributes(element, declared, names, depth)
        return self._content(element, declared, None, depth)

    def _drain(self, element: Element, declared: TypeLookup, depth: int) -> int:
        freed = 0
        while len(element) and element.tag != SCHEMA:
            self._check_depth(depth)
            attributes = attributes_of(element, element.keys())
            lookup = actual_type(element, attributes, declared).lookup
            if lookup.read or lookup.text or not _NILS.isdisjoint(attributes):
                break
            # Markup needs the whole element, so wait until it has outlasted a chunk without any text.
            if (
                lookup.may_be_mixed
                and element not in self._orders
                and (element is not self._spared or is_mixed(element))
            ):
                self._spared = element
                break
            freed += len(element) - 1
            if lookup.item:
                declared = encoded_arrays.item_type(element, lookup)
                array = self._partial.setdefault(element, encoded_arrays.Items())
                self._add_items(array, element[:-1], declared, depth + 1)
            else:
                order = self._orders.setdefault(element, []) if lookup.has_order else None
                self._fill(self._partial.setdefault(element, {}), lookup, element[:-1], depth + 1, order)
                tag = str(element[-1].tag)
                last = lookup.elements.get(tag) or self._undeclared.field(lookup, element[-1], tag)[0]
                declared, depth = last.lookup, depth + last.repeats
            del element[:-1]
            element, depth = element[-1], depth + 1
        return freed

    def _trim_caches(self) -> None:
        of_fields = [cache for fields in self._cached_fields.values() for *_, cache in fields.values()]
        for cache in (self._attribute_texts, *of_fields):
            if len(cache) > _MAX_CACHED_VALUES:
                cache.clear()

    def _check_depth(self, depth: int) -> None:
        self.references.max_depth = max(self.references.max_depth, depth)
        if depth > self._max_nesting:
            raise ReplyTooLarge(f"The reply is nested more than {self._max_nesting} levels deep (limits.nesting).")

    def _with_attributes(self, element: Element, declared: TypeLookup, names: list[str], depth: int) -> Json:
        """Decode an element that has attributes: it may be a reference, be nil, or state another type."""
        attributes = attributes_of(element, names)
        may_refer = not REFERENCE_ATTRIBUTES.isdisjoint(names) and ("href" in attributes or reference_of(element))
        if may_refer and "href" not in declared.attributes and _is_empty(element):
            attached = self.attachments.take(attributes.get("href", ""))
            if attached is not None:
                return attached
            target = self.references.target(element)
            if target is not None:
                return self._follow_reference(element, target, declared, depth)
        lookup, label = declared, ""
        if not TYPE_ATTRIBUTES.isdisjoint(names):
            lookup, label = self._stated_type(element, attributes, declared)
        members: dict[str, Json] = lookup.row_class().__dict__ if lookup.record else {}
        if label:
            members[keys.TYPE] = label
        next_numbers: dict[str, int] = {}
        nil = False
        for name, text in attributes.items():
            if name in _NILS:
                nil = text.strip() in ("true", "1")
            elif entry := lookup.attributes.get(name):
                shared = self._attribute_texts.setdefault(text, text)
                members[entry.key] = self._simple(element, entry.lookup, shared, name)
            elif name in _SPARSE and text != "[0]":
                if not (element is self._placed_item if name == encoded_arrays.POSITION else lookup.item):
                    self.log.at(
                        element, "sparse_array", None, lambda: "is part of a sparse array; positions were not kept"
                    )
            elif self._undeclared.is_protocol_attribute(element, lookup, name):
                continue
            elif (entry := lookup.attributes.get(keys.local_name(name))) and entry.key not in members:
                members[entry.key] = self._simple(element, entry.lookup, text, name)
            else:
                members[self._undeclared.attribute_key(element, lookup, name, members, next_numbers)] = text
        if nil and not _is_empty(element):
            self.log.at(element, "nil_with_content", lookup, lambda: "is marked nil but has content, which was kept")
        elif nil:
            return nil_value(lookup, members)
        return self._content(element, lookup, members, depth)

    def _stated_type(
        self, element: Element, attributes: dict[str, str], declared: TypeLookup
    ) -> tuple[TypeLookup, str]:
        """The type to decode by and any value for `_type`, with a warning if the contract does not allow it."""
        lookup, label, problem = actual_type(element, attributes, declared)
        if problem:
            stated = label or lookup.local_name
            self.log.at(element, "unknown_type", (declared, label), lambda: f"has the type {stated}, {problem}")
        return lookup, label

    def _follow_reference(self, element: Element, target: Element, lookup: TypeLookup, depth: int) -> Json:
        if target in self.log.referrers:
            self.log.at(
                element, "circular_reference", lookup, lambda: "refers to a value that contains it; left as an href"
            )
            return {"href": f"#{reference_of(element)}"}
        self.log.referrers[target] = element
        value = self.references.follow(target, lookup, depth, lambda: self._value(target, lookup, depth + 1))
        del self.log.referrers[target]
        self._check_depth(self.references.max_depth)
        return value

    def _content(self, element: Element, lookup: TypeLookup, members: dict[str, Json] | None, depth: int) -> Json:
        """Decode what is inside an element. `members` holds its decoded attributes."""
        if lookup.is_object:
            return self._object(element, lookup, members, depth)
        if lookup.item:
            value = self._collection(element, lookup, depth)
        elif not len(element):
            text = element.text or ""
            if len(text) > LONG_TEXT:
                self._release_text(element)
            value = self._simple(element, lookup.text or lookup, text, element.tag)
            if lookup.is_open and members and not value:
                return members
        elif element[0].tag == _INCLUDE:
            value = self.attachments.require(element[0].get("href", ""))
        elif lookup.is_open:
            return self._object(element, lookup, members, depth)
        else:
            value = self._unexpected_elements(element, lookup, depth)
        if not members and not lookup.record:
            return value
        found = members or {}
        if keys.VALUE in found:
            found = {(f"{key}_attr" if key == keys.VALUE else key): item for key, item in found.items()}
        found[keys.VALUE] = value
        if lookup.required.difference(found):
            self._report_missing(element, lookup, found)
        return found

    def _simple(self, element: Element, lookup: TypeLookup, text: str, name: object) -> Json:
        attached = self.attachments.take(text.strip()) if lookup.is_attachment_reference else None
        if attached is not None:
            return attached
        try:
            return lookup.read(text) if lookup.read else text
        except InvalidValue:
            return self._invalid_value(element, lookup, text, name)

    def _release_text(self, element: Element) -> None:
        """Free the tree's copy of a file in base64, unless a reference or `_markup` may need it again."""
        if self._is_draining and not self._in_markup:
            element.text = None

    def _invalid_value(self, element: Element, lookup: TypeLookup, text: str, name: object) -> Json:
        """Keep text that does not fit its type, with a warning. Empty text becomes null."""
        kind = lookup.type.kind if isinstance(lookup.type, Scalar) else None
        attached = self.attachments.take(text.strip()) if kind == "base64Binary" else None
        if attached is not None:
            return attached
        is_null = kind != "string" and not text.strip()
        attribute = "" if name == element.tag else keys.local_name(str(name))

        def problem() -> str:
            subject = f"its attribute {attribute} " if attribute else ""
            form = scalars.form(lookup.type, lookup.lookups.contract.types)[:150]
            outcome = "empty, so null was given" if is_null else f"{excerpt(text)}, which was kept as text"
            return f"{subject}should be {form}, but is {outcome}"

        self.log.at(element, "empty_value" if is_null else "invalid_value", (lookup, name), problem, attribute)
        return None if is_null else text

    def _unexpected_elements(self, element: Element, lookup: TypeLookup, depth: int) -> Json:
        """Keep the elements found in a simple value: as an object or, if mixed with text, as markup."""
        self.log.at(
            element,
            "invalid_value",
            (lookup, str(element.tag), "elements"),
            lambda: "should be a simple value, but holds elements; kept",
        )
        return inner_markup(element) if is_mixed(element) else self._object(element, self.lookups[UNTYPED], None, depth)

    def _collection(self, element: Element, lookup: TypeLookup, depth: int) -> Json:
        array: encoded_arrays.Items = self._partial.pop(element, None) or encoded_arrays.Items()
        self._add_items(array, element, encoded_arrays.item_type(element, lookup), depth + 1)
        text = element.text
        if text and not text.isspace():
            self.log.at(element, "unknown_text", lookup, lambda: "should be a list, but holds text, which was kept")
            return [text, *array.values] if array.values else text
        if isinstance(lookup.type, MapOf):
            return encoded_arrays.as_map(array.values)
        items, sizes = encoded_arrays.placed(element, array, lookup, self.references, self.log)
        self._added_levels = max(self._added_levels, len(sizes) - 1)
        return encoded_arrays.nest_dimensions(items, sizes)

    def _add_items(self, array: encoded_arrays.Items, items: Iterable[Element], item: TypeLookup, depth: int) -> None:
        for each in items:
            if position := each.get(encoded_arrays.POSITION):
                array.positions[len(array.values)], self._placed_item = position, each
            array.values.append(self._value(each, item, depth))

    def _object(self, element: Element, lookup: TypeLookup, members: dict[str, Json] | None, depth: int) -> Json:
        found: dict[str, Any] = self._partial.pop(element, None) or lookup.row_class().__dict__
        if lookup.has_order:
            self._fill_in_order(found, lookup, element, depth + 1)
        else:
            self._fill(found, lookup, element[:], depth + 1, None)  # a slice is quicker to make than an iterator
            text = element.text
            if LEFTOVERS in found or (text and not text.isspace()):
                keep_text(element, lookup, found, self.log)
        if members:
            found = joined(members, found)
        if lookup.required_choices or lookup.required.difference(found):
            self._report_missing(element, lookup, found)
        return found

    def _fill_in_order(self, found: dict[str, Any], lookup: TypeLookup, element: Element, depth: int) -> None:
        """Decode children whose order may mean something. Of nested mixed content, the outermost has the `_markup`."""
        is_drained, order = element in self._orders, self._orders.pop(element, [])
        was_in_markup = self._in_markup
        has_markup = lookup.may_be_mixed and not (was_in_markup or is_drained) and is_mixed(element)
        self._in_markup |= has_markup
        self._fill(found, lookup, element, depth, order)
        has_repeats = LEFTOVERS in found
        has_text = keep_text(element, lookup, found, self.log)
        if has_repeats or lookup.repeated_groups:
            self._order.keep(element, lookup, found, order, self._in_markup)
        self._in_markup = was_in_markup
        if has_markup:
            found[keys.free_key(keys.MARKUP, "_", found)] = self._markups.of(element)
        elif has_text and is_drained and lookup.may_be_mixed:
            self.log.at(element, "element_order", (lookup, "text"), lambda: _LATE_TEXT)

    def _fill(
        self,
        found: dict[str, Any],
        lookup: TypeLookup,
        children: Iterable[Element],
        depth: int,
        order: list[str] | None,
    ) -> None:
        """Decode `children` into `found`, and add their keys to any `order`.

        A large reply spends its time here, so plain text and rows are inlined.
        """
        fields = self._cached_fields.get(lookup)
        if fields is None:
            fields = self._cached_fields[lookup] = {tag: (*entry, {}) for tag, entry in lookup.elements.items()}
        for child in children:
            tag = child.tag
            try:
                key, repeats, read, inner, cache = fields[tag]
            except KeyError:
                entry = self._undeclared.field_with_warning(lookup, child, str(tag))
                if entry is None:
                    continue
                (key, repeats, read, inner), cache = entry, {}
            names = child.keys()
            if names and not (names == ONLY_XSI_TYPE and self._is_redundant_type(child.values()[0], inner)):
                level = depth + repeats  # in JSON, the list is a level too
                if level > self.references.max_depth:
                    self._check_depth(level)
                value = self._with_attributes(child, inner, names, level)
            elif read is None or len(child):
                level = depth + repeats
                is_row = inner.is_object and level <= self.references.max_depth
                value = self._object(child, inner, None, level) if is_row else self._value(child, inner, level)
            else:
                text = child.text or ""
                value = cache.get(text)
                if value is None:
                    if len(text) > LONG_TEXT:
                        self._release_text(child)
                    try:
                        value = cache[text] = read(text)
                    except InvalidValue:
                        value = self._invalid_value(child, inner, text, tag)
            if key not in found:
                found[key] = [value] if repeats else value
            elif repeats:
                found[key].append(value)
            else:
                self._add_repeat(child, lookup, found, key, value)
            if order is not None:
                order.append(key)
            tail = child.tail
            if tail and not tail.isspace():
                found.setdefault(LEFTOVERS, Leftovers()).text.append(tail)

    def _add_repeat(self, child: Element, lookup: TypeLookup, found: dict[str, Any], key: str, value: Json) -> None:
        """Add a second or later value for a key that should occur once, turning it into a list."""
        declared = lookup.record is not None and key in lookup.record.by_key
        if declared and lookup.record and lookup.record.wildcard and found[key] == value:
            return  # Salesforce gives a record's Id in its own field, and again among the open ones
        leftovers = found.setdefault(LEFTOVERS, Leftovers())
        if key not in leftovers.repeated:
            leftovers.repeated.add(key)
            found[key] = [found[key]]
            self._added_levels = max(self._added_levels, 1)
            if declared:
                self.log.at(
                    child, "repeated_element", (lookup, key), lambda: "should occur once, but repeats; made a list"
                )
        found[key].append(value)

    def _report_missing(self, element: Element, lookup: TypeLookup, found: dict[str, Any]) -> None:
        missing = [[key] for key in sorted(lookup.required - found.keys())]
        missing += [members for members in lookup.required_choices if found.keys().isdisjoint(members)]
        self.log.missing(element, lookup, missing)


def _is_empty(element: Element) -> bool:
    return not len(element) and (element.text or " ").isspace()
