"""Read what a local declaration says by itself: its name, how often it occurs, and what a wildcard allows."""

from bridge.backends.soap.wsdl.documents import Element
from bridge.backends.soap.xsd.declarations import Declaration
from bridge.contract.model import Wildcard

_OTHER_NAMESPACE = "urn:legacy-bridge:extra"


def name_by_form(declaration: Declaration, default_form: str) -> str:
    """The name of a local element or attribute, qualified if its form says so."""
    form = declaration.node.get("form") or declaration.schema.root.get(default_form)
    return declaration.global_name if form == "qualified" else declaration.node.get("name", "").strip()


def occurs(node: Element) -> tuple[int, int | None]:
    """`minOccurs` and `maxOccurs`, with None for unbounded."""
    low, high = (node.get(name, "1").strip() for name in ("minOccurs", "maxOccurs"))
    min_occurs = int(low) if low.isdecimal() else 1
    max_occurs = int(high) if high.isdecimal() else None
    return (0, 0) if max_occurs == 0 else (min_occurs, max_occurs and max(min_occurs, max_occurs))


def wildcard_of(declaration: Declaration) -> Wildcard:
    own, words = declaration.schema.namespace, declaration.node.get("namespace", "").split() or ["##any"]
    strict = declaration.node.get("processContents", "strict") == "strict"
    if "##any" in words:
        qualified = declaration.schema.root.get("elementFormDefault") == "qualified"
        return Wildcard(own if qualified else "", strict=strict)
    if "##other" in words:
        return Wildcard(_OTHER_NAMESPACE, never=("", own), strict=strict)
    only = tuple({"##targetNamespace": own, "##local": ""}.get(word, word) for word in words)
    return Wildcard(only[0], only, strict=strict)
