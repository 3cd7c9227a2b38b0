"""The benchmark's service on paper: its WSDL and its replies."""

import re
from collections.abc import Callable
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

_NESTED_TYPES = """<xs:complexType name="Order"><xs:sequence>
<xs:element name="Number" type="xs:string"/><xs:element name="Customer" type="t:Customer"/>
<xs:element name="Placed" type="xs:dateTime"/><xs:element name="Shipped" type="xs:date" nillable="true"/>
<xs:element name="Note" type="xs:string" minOccurs="0"/><xs:element name="Total" type="t:Money"/>
<xs:element name="Line" type="t:Line" maxOccurs="unbounded"/>
</xs:sequence><xs:attribute name="id" type="xs:int" use="required"/></xs:complexType>
<xs:complexType name="Customer"><xs:sequence>
<xs:element name="Name" type="xs:string"/><xs:element name="City" type="xs:string"/>
<xs:element name="Phone" type="xs:string" minOccurs="0" nillable="true"/>
</xs:sequence></xs:complexType>
<xs:complexType name="Line"><xs:sequence>
<xs:element name="Item" type="xs:string"/><xs:element name="Quantity" type="xs:int"/>
<xs:element name="Price" type="xs:decimal"/>
</xs:sequence></xs:complexType>
<xs:complexType name="Money"><xs:simpleContent><xs:extension base="xs:decimal">
<xs:attribute name="currency" type="xs:string"/>
</xs:extension></xs:simpleContent></xs:complexType>"""
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_CITIES = ("Zürich", "Malmö", "São Paulo", "Leeds", "Kraków", "Lyon", "Cork", "Graz")
_GET_ORDER = {"Id": "int", "DelayMs": "int"}, '<xs:element name="Order" type="t:Order"/>'
_LIST_ORDERS = {"Count": "int"}, '<xs:element name="Order" type="t:Order" minOccurs="0" maxOccurs="unbounded"/>'


def wsdl(endpoint: str, operations: int = 2, *, nested: bool = False) -> bytes:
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
    order = _NESTED_TYPES if nested else _record(' name="Order"', _fields(ROW))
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


def reply(operation: str, identities: range, *, nested: bool = False) -> bytes:
    """Numbers, customers, amounts and times all but never repeat, so no reader gains from remembering them."""
    rows = "".join(map(_nested_row if nested else _row, identities))
    xsi = f' xmlns:xsi="{_XSI}"' if nested else ""
    return envelope(f'<{operation}Response xmlns="{SPACE}"{xsi}>{rows}</{operation}Response>')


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
        _amount(pick),
        day,
        _moment(day, pick),
        ("true", "false")[pick(2)],
    )
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in zip(ROW, values, strict=True))
    return f"<Order>{fields}</Order>"


def _nested_row(identity: int) -> str:
    """An order with attributes, a customer, one to three lines, and fields that may be absent or nil."""
    pick = Random(identity).randrange
    day = date(2019, 1, 1) + timedelta(pick(2500))
    phone = ("", '<Phone xsi:nil="true"/>', f"<Phone>+41 {pick(10**9)}</Phone>")[pick(3)]
    customer = f"<Name>Customer {pick(10**6)} &amp; Sons</Name><City>{_CITIES[pick(len(_CITIES))]}</City>{phone}"
    shipped = ('<Shipped xsi:nil="true"/>', f"<Shipped>{day + timedelta(3)}</Shipped>")[pick(2)]
    note = "" if pick(4) else f"<Note>Leave at gate {pick(100)}</Note>"
    total = f'<Total currency="{("EUR", "CHF")[pick(2)]}">{_amount(pick)}</Total>'
    lines = "".join(
        f"<Line><Item>A-{pick(10**5)}</Item><Quantity>{1 + pick(500)}</Quantity><Price>{_amount(pick)}</Price></Line>"
        for _ in range(1 + pick(3))
    )
    return (
        f'<Order id="{identity}"><Number>{order_number(identity)}</Number><Customer>{customer}</Customer>'
        f"<Placed>{_moment(day, pick)}</Placed>{shipped}{note}{total}{lines}</Order>"
    )


def _amount(pick: Callable[[int], int]) -> str:
    return f"{pick(10**5)}.{pick(100):02d}"


def _moment(day: date, pick: Callable[[int], int]) -> str:
    return f"{day}T{pick(24):02d}:{pick(60):02d}:{pick(60):02d}Z"


def _fields(kinds: dict[str, str]) -> str:
    return "".join(f'<xs:element name="{name}" type="xs:{kind}"/>' for name, kind in kinds.items())


def _record(attributes: str, content: str) -> str:
    return f"<xs:complexType{attributes}><xs:sequence>{content}</xs:sequence></xs:complexType>"
