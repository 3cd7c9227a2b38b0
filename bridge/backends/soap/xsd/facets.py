"""Narrow a simple type by the facets of an `xs:restriction`."""

from dataclasses import fields, replace
from typing import Any

from bridge.backends.soap.wsdl.documents import Element, children, documentation, resolve
from bridge.contract.model import Scalar, Type

_BOUNDS = {"minInclusive": "minimum", "maxInclusive": "maximum", "minExclusive": "above", "maxExclusive": "below"}
_SUPERSEDED = {"above": "minimum", "below": "maximum", "minimum": "above", "maximum": "below"}
_COUNTS = {
    "length": ("min_length", "max_length"),
    "minLength": ("min_length",),
    "maxLength": ("max_length",),
    "totalDigits": ("total_digits",),
    "fractionDigits": ("fraction_digits",),
}
_MAX_EXPLAINED_CHOICES = 40


def restricted(base: Type, restriction: Element) -> Type:
    """`base` with the facets of `restriction` applied. Those that do not apply to its kind are ignored."""
    changes: dict[str, Any] = {}
    for facet, attribute in _BOUNDS.items():
        for value in _values(restriction, facet):
            changes |= {attribute: value.strip(), _SUPERSEDED[attribute]: None}
    for facet, attributes in _COUNTS.items():
        for value in _values(restriction, facet):
            if value.strip().isdecimal():
                changes |= dict.fromkeys(attributes, int(value))
    for value in _values(restriction, "whiteSpace"):
        changes["whitespace"] = value
    if choices := _values(restriction, "enumeration"):
        if isinstance(base, Scalar) and base.kind == "QName":
            choices = [resolve(restriction, each) for each in choices]
        changes["choices"] = tuple(dict.fromkeys(choices))
    if patterns := _values(restriction, "pattern"):
        changes["patterns"] = (*getattr(base, "patterns", ()), "|".join(patterns))
    known = {each.name for each in fields(base)}
    changes = {name: value for name, value in changes.items() if name in known}
    return replace(base, **changes) if changes else base


def explained_choices(restriction: Element) -> str:
    """The documentation of the enumerated values, as `A: active; C: closed`."""
    facets = children(restriction, "enumeration")[:_MAX_EXPLAINED_CHOICES]
    notes = [(facet.get("value"), documentation(facet).rstrip(".")) for facet in facets if len(facet)]
    return "; ".join(f"{value}: {note[:200]}" for value, note in notes if note and note != value)


def _values(restriction: Element, facet: str) -> list[str]:
    values = [node.get("value") for node in children(restriction, facet)]
    return [value for value in values if value is not None]
