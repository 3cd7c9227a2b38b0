"""Read an element's attributes in linear time, and tell SOAP's own from data."""

from typing import cast

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Element

PROTOCOL_ATTRIBUTES = (
    *(f"{{{space}}}" for space in (*ns.INSTANCES, *ns.ENVELOPES, *ns.ENCODINGS)),
    f"{{{ns.XML}}}space",
)
"""How the names of the attributes start that belong to SOAP or XML, and are no data."""
ONLY_XSI_TYPE = [ns.qualified(ns.XSI, "type")]
"""The `keys()` of nearly every element in an encoded reply."""

_MAX_SEARCHED = 50
_VALUES = etree.XPath("@*", smart_strings=False)


def attributes_of(element: Element, names: list[str]) -> dict[str, str]:
    """The attributes, given the element's `keys()`.

    lxml's `items` searches for each value by name: quickest for a few attributes, but quadratic for many.
    """
    if len(names) == 1:
        return {names[0]: element.values()[0]}
    if len(names) <= _MAX_SEARCHED:
        return dict(element.items())
    return dict(zip(names, cast(list[str], _VALUES(element)), strict=True))
