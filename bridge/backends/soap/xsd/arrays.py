"""Read the `wsdl:arrayType` of a SOAP-encoded array, such as `xsd:int[][,]`."""

import re
from collections.abc import Callable

from bridge.backends.soap.wsdl.documents import Element
from bridge.contract.keys import local_name
from bridge.contract.model import ListOf, Type

_ARRAY_TYPE = re.compile(r"([^\[]+)((?:\[[\d, ]*\])*)")


def array_type(attribute: Element) -> str:
    """The text of the `arrayType` or `itemType` on an attribute's declaration. Empty if it has neither."""
    names = ("arrayType", "itemType")
    return next((str(value) for name, value in attribute.items() if local_name(str(name)) in names), "").strip()


def parse_array_type(text: str) -> tuple[str, list[int]] | None:
    """The name of the item type, and the number of dimensions of each array around it, the innermost first."""
    found = _ARRAY_TYPE.match(text)
    if found is None:
        return None
    brackets = re.findall(r"\[.*?\]", found[2]) or ["[]"]
    return found[1], [each.count(",") + 1 for each in brackets]


def array_of(item: str, ranks: list[int], add: Callable[[Type], str]) -> ListOf:
    """Lists of `item`, nested as `ranks` say. `add` registers each inner list, and returns its key."""
    *inner, rank = ranks
    for each in inner:
        item = add(array_of(item, [each], add))
    for _ in range(rank - 1):
        item = add(ListOf(item))
    return ListOf(item, rank=rank)
