"""The benchmark's service on paper: its WSDL and its replies."""

import re
from datetime import date, timedelta
from random import Random

from lxml import etree

SPACE = "urn:benchmark"
ROW = {
    "Id": "int",
    "Number": "string",
    "Customer": "string",
    "City": "string",
    "Status": "string",
    "Quantity": "int",
    "Amount": "decimal",
    "Placed": "date",
    "Changed": "dateTime",
    "Paid": "boolean",
}

_CITIES = ("Zürich", "Malmö", "São Paulo", "Leeds", "Kraków", "Lyon", "Cork", "Graz")
_GET_ORDER = {"Id": "int", "DelayMs": "int"}, '<xs:element name="Order" type="t:Order"/>'
_LIST_ORDERS = {"Count": "int"}, '<xs:element name="Order" type="t:Order" minOccurs="0" maxOccurs="unbounded"/>'


def wsdl(endpoint: str, operations: int = 2) -> bytes:
    """`GetOrder` and `ListOrders`, and as many more like the first as make up `operations`."""
    declared = {"GetOrder": _GET_ORDER, "ListOrders": _LIST_ORDERS}
    declared |= {f"GetOrderOfKind{number}": _GET_ORDER for number in range(operations - len(declared))}
    elements, messages, abstract, bound = [], [], [], []
    for name, (arguments, result) in declared.items():
        for element, content in ((name, _fields(arguments)), (f"{name}Response", result)):
            elements.append(f'<xs:element name="{element}">{_record("", content)}</xs:element>')
            messages.append(f'<message name="{element}"><part name="parameters" element="t:{element}"/></message>')
        abstract.append(
            f'<operation name="{name}"><input message="t:{name}"/><output message="t:{name}Response"/></operation>'
        )
        bound.append(
            f'<operation name="{name}"><soap:operation soapAction="{SPACE}/{name}"/>'
            '<input><soap:body use="literal"/></input><output><soap:body use="literal"/></output></operation>'
        )
    order = _record(' name="Order"', _fields(ROW))
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
 xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="{SPACE}" targetNamespace="{SPACE}">
<types><xs:schema targetNamespace="{SPACE}" elementFormDefault="qualified">
{order}{"".join(elements)}</xs:schema></types>
{"".join(messages)}<portType name="Orders">{"".join(abstract)}</portType>
<binding name="Orders" type="t:Orders"><soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
{"".join(bound)}</binding>
<service name="Orders"><port name="Orders" binding="t:Orders"><soap:address location="{endpoint}"/></port></service>
</definitions>""".encode()


def on_loopback(document: bytes, endpoint: str) -> bytes:
    """Someone else's WSDL with every address replaced. Raises `ValueError` if it would make a reader fetch more."""
    root = etree.fromstring(document, etree.XMLParser(resolve_entities=False, no_network=True))
    for element in root.iter(etree.Element):
        if etree.QName(element).localname == "address":
            element.set("location", endpoint)
        elif re.fullmatch("import|include|redefine", etree.QName(element).localname):
            raise ValueError("it imports other documents, which a peer would fetch")
    return etree.tostring(root)


def order_number(identity: int) -> str:
    """What shows that an answer holds this row."""
    return f"SO-{identity:08d}"


def reply(operation: str, identities: range) -> bytes:
    """Numbers, customers, amounts and times all but never repeat, so no reader gains from remembering them."""
    rows = "".join(map(_row, identities))
    return envelope(f'<{operation}Response xmlns="{SPACE}">{rows}</{operation}Response>')


def envelope(content: str) -> bytes:
    return (
        '<?xml version="1.0" encoding="utf-8"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        f"<s:Body>{content}</s:Body></s:Envelope>"
    ).encode()


def _row(identity: int) -> str:
    pick = Random(identity).randrange
    day = date(2019, 1, 1) + timedelta(pick(2500))
    values = (
        identity,
        order_number(identity),
        f"Customer {pick(10**6)} &amp; Sons",
        _CITIES[pick(len(_CITIES))],
        "OSCX"[pick(4)],
        1 + pick(500),
        f"{pick(10**5)}.{pick(100):02d}",
        day,
        f"{day}T{pick(24):02d}:{pick(60):02d}:{pick(60):02d}Z",
        ("true", "false")[pick(2)],
    )
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in zip(ROW, values, strict=True))
    return f"<Order>{fields}</Order>"


def _fields(kinds: dict[str, str]) -> str:
    return "".join(f'<xs:element name="{name}" type="xs:{kind}"/>' for name, kind in kinds.items())


def _record(attributes: str, content: str) -> str:
    return f"<xs:complexType{attributes}><xs:sequence>{content}</xs:sequence></xs:complexType>"
