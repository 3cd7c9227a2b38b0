"""Parse the XML text that a caller may put under `_any`."""

from typing import TYPE_CHECKING

from bridge.contract.values.lexical import InvalidValue

if TYPE_CHECKING:
    from lxml.etree import _Element


def parse_fragment(text: str) -> "list[_Element]":
    """The elements in the text. Inside a wrapper, a DTD is a syntax error, so no entity can be declared."""
    from lxml import etree  # not needed to start and list tools

    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        wrapper = etree.fromstring(f"<fragment>{text}</fragment>".encode(), parser)
    except (etree.XMLSyntaxError, UnicodeError) as error:
        raise InvalidValue(str(error)) from None
    if any(loose and loose.strip() for loose in (wrapper.text, *(element.tail for element in wrapper))):
        raise InvalidValue("there is text outside any element")
    return list(wrapper)
