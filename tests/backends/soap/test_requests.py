"""What goes on the wire, with each way in which stock zeep would get it wrong."""

import asyncio
import threading

import pytest
from lxml import etree
from zeep.wsse.username import UsernameToken

from bridge.backends.interface import Deadline
from bridge.errors import InvalidArguments
from tests.backends.soap.canned import XML, call, document, element, encoded, envelope, schema, sequence, wsdl

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
ENC = "{http://schemas.xmlsoap.org/soap/encoding/}"
WSA = "{http://www.w3.org/2005/08/addressing}"
WSAW = 'xmlns:wsaw="http://www.w3.org/2006/05/addressing/wsdl"'
RPC_REPLY = (200, XML, envelope("<t:DoResponse/>"))
SHAPES = f"""<xs:complexType name="Shape"><xs:attribute name="colour" type="xs:string"/></xs:complexType>
<xs:complexType name="Disc"><xs:complexContent><xs:extension base="t:Shape">{sequence(radius="int")}
</xs:extension></xs:complexContent></xs:complexType>"""


def array(name, item):
    restriction = f'<xs:restriction base="enc:Array"><xs:attribute ref="enc:arrayType" wsdl:arrayType="{item}"/>'
    content = f"<xs:complexContent>{restriction}</xs:restriction></xs:complexContent>"
    return f'<xs:complexType name="{name}">{content}</xs:complexType>'


def name_in(node, text):
    prefix, _, name = text.partition(":")
    return f"{{{node.nsmap[prefix]}}}{name}"


def texts(parent):
    return [(etree.QName(each).localname, each.text) for each in parent]


def test_values_keep_their_meaning(desk):
    source = document(sequence(flag="boolean", price="decimal", code="string", note="string"))
    body = desk.send(source, {"flag": "False", "price": 1e22, "code": "007", "note": "a\r\n<b> & ]]>"})
    assert texts(body[0]) == [("flag", "false"), ("price", "1" + "0" * 22), ("code", "007"), ("note", "a\r\n<b> & ]]>")]


def test_an_inherited_attribute_is_sent_only_if_given(desk):
    source = document(sequence(a="t:Disc", b="t:Disc"), declarations=SHAPES)
    a, b = desk.send(source, {"a": {"radius": 1}, "b": {"radius": 2, "colour": "red"}})[0]
    assert (dict(a.attrib), dict(b.attrib)) == ({}, {"colour": "red"})


def test_repeated_groups_are_interleaved(desk):
    pairs = sequence(k="string", v="int").replace("<xs:sequence>", '<xs:sequence maxOccurs="unbounded">')
    body = desk.send(document(pairs), {"v": [1, 2], "k": ["a", "b"]})
    assert texts(body[0]) == [("k", "a"), ("v", "1"), ("k", "b"), ("v", "2")]


@pytest.mark.parametrize(
    ("declared", "value", "shape", "items"),
    [
        ("xs:int[]", [1, 2], "xsd:int[2]", 2),
        ("xs:int[]", [], "xsd:int[0]", 0),
        ("xs:int[,]", [[1, 2, 3], [4, 5, 6]], "xsd:int[2,3]", 6),
        ("xs:int[][]", [[1], [2, 3]], "xsd:int[][2]", 2),
    ],
)
def test_encoded_arrays_state_their_type_and_size(desk, declared, value, shape, items):
    desk.endpoint.reply = RPC_REPLY
    call_ = desk.send(encoded('<part name="n" type="t:N"/>', declarations=array("N", declared)), {"n": value})[0]
    assert (call_[0].get(f"{ENC}arrayType"), len(call_[0])) == (shape, items)
    assert call_.get("{http://schemas.xmlsoap.org/soap/envelope/}encodingStyle") == ENC.strip("{}")


def test_soap_12_encoding_uses_its_own_attributes(desk):
    desk.endpoint.reply = RPC_REPLY
    source = encoded('<part name="n" type="t:N"/>', declarations=array("N", "xs:int[]"), soap="soap12")
    source = source.replace(ENC.strip("{}"), "http://www.w3.org/2003/05/soap-encoding")
    sent = desk.send(source, {"n": [5]})[0][0]
    assert sent.get("{http://www.w3.org/2003/05/soap-encoding}arraySize") == "1"


def test_soap_12_without_an_action_names_none(desk):
    desk.send(document(soap="soap12", action=""), {})
    headers = desk.endpoint.requests[0][0]
    assert (headers["Content-Type"], headers["SOAPAction"]) == ("application/soap+xml; charset=utf-8", None)


def test_an_action_cannot_break_out_of_its_header(desk):
    desk.send(document(action='soapAction="a&quot;&#13;&#10;X-Evil: 1"'), {})
    headers = desk.endpoint.requests[0][0]
    assert (headers["SOAPAction"], headers["X-Evil"]) == ('"a%22%0D%0AX-Evil: 1"', None)


def test_only_the_listed_parts_go_in_the_body(desk):
    parts = '<part name="body" element="t:In"/><part name="spare" element="t:Out"/>'
    body = desk.send(
        document(sequence(n="int"), body='use="literal" parts="body"').replace(
            '<part name="body" element="t:In"/>', parts
        ),
        {"n": 1},
    )
    assert [each.tag for each in body] == ["{urn:test}In"]


def test_several_document_parts_get_a_key_each(desk):
    parts = '<part name="one" element="t:A"/><part name="two" element="t:B"/>'
    source = wsdl('<xs:element name="A" type="xs:int"/><xs:element name="B" type="xs:date"/>', request=parts, reply="")
    desk.endpoint.reply = (200, XML, envelope(""))
    assert texts(desk.send(source, {"B": "2024-01-31", "A": 1})) == [("A", "1"), ("B", "2024-01-31")]


def test_a_simple_document_goes_under_value(desk):
    source = wsdl('<xs:element name="In" type="xs:int"/><xs:element name="Out" type="xs:int"/>')
    desk.endpoint.reply = (200, XML, envelope("<t:Out>8</t:Out>"))
    assert call(desk.open(source), "Do", {"value": 7}).result == 8
    assert texts(desk.endpoint.sent[0]) == [("In", "7")]


def test_addressing_leaves_the_prefix_that_a_header_type_needs(desk):
    other = schema(SHAPES.replace("t:Shape", "o:Shape")).replace(
        'targetNamespace="urn:test"', 'xmlns:o="urn:o" targetNamespace="urn:o"'
    )
    source = document(
        declarations='<xs:element name="Pen" xmlns:o="urn:o" type="o:Shape"/>',
        types=other,
        on_input=f'{WSAW} wsaw:Action="urn:act"',
        in_input='<soap:header message="t:H" part="h" use="literal"/>',
        more='<message name="H"><part name="h" element="t:Pen"/></message>',
    )
    desk.send(source, {"_headers": {"Pen": {"_type": "Disc", "radius": 2}}})
    header = desk.endpoint.sent[0]
    assert (header.findtext(f"{WSA}Action"), header.findtext(f"{WSA}To")) == ("urn:act", desk.endpoint.url)
    assert name_in(header[-1], header[-1].get(f"{XSI}type")) == "{urn:o}Disc"


@pytest.mark.parametrize(
    ("assertion", "action", "namespace", "expected"),
    [
        (f"<wsaw:UsingAddressing {WSAW}/>", 'soapAction="urn:a"', WSA, "urn:a"),
        (f"<wsaw:UsingAddressing {WSAW}/>", "", WSA, "urn:test:Desk:DoRequest"),
        (
            '<UsingAddressing xmlns="http://schemas.xmlsoap.org/ws/2004/08/addressing/policy"/>',
            'soapAction="urn:a"',
            "{http://schemas.xmlsoap.org/ws/2004/08/addressing}",
            "urn:a",
        ),
    ],
)
def test_a_policy_turns_addressing_on(desk, assertion, action, namespace, expected):
    policy = f'<Policy xmlns="urn:policy" Id="p">{assertion}</Policy>'
    desk.send(document(in_binding='<PolicyReference xmlns="urn:policy" URI="#p"/>', more=policy, action=action), {})
    assert desk.endpoint.sent[0].findtext(f"{namespace}Action") == expected


def test_ws_security_is_applied_to_the_filled_envelope(desk):
    call(desk.open(document(sequence(n="int")), wsse=UsernameToken("ann", "pw")), "Do", {"n": 1})
    assert (desk.endpoint.sent.findtext(".//{*}Username"), desk.endpoint.sent.findtext(".//n")) == ("ann", "1")


def test_a_wildcard_takes_keys_and_xml(desk):
    source = document(
        sequence(
            '<xs:element name="type" type="xs:string"/>',
            '<xs:any namespace="##targetNamespace" minOccurs="0" maxOccurs="9"/>',
        )
    )
    body = desk.send(source, {"Type": "Shop", "type": "Account", "Tag": ["a", "b"], "_any": "<x xmlns='urn:x'>1</x>"})
    assert [(each.tag, each.text) for each in body[0]] == [
        ("type", "Account"), ("{urn:test}Type", "Shop"), ("{urn:test}Tag", "a"), ("{urn:test}Tag", "b"),
        ("{urn:x}x", "1"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "extra", [{"_any": "<a>"}, {"_any": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}, {"a b": 1}, {"a": {"<": 1}}]
)
def test_a_wildcard_refuses_what_is_not_xml(desk, extra):
    with pytest.raises(InvalidArguments):
        desk.send(document(sequence('<xs:any minOccurs="0"/>')), extra)
    assert desk.endpoint.requests == []


@pytest.mark.parametrize(
    ("value", "stated", "text"),
    [
        ("x", "string", "x"),
        (2**40, "long", "1099511627776"),
        (True, "boolean", "true"),
        ({"_type": "decimal", "value": "1.50"}, "decimal", "1.50"),
        ({"_type": "Disc", "radius": 3}, "Disc", "3"),
    ],
)
def test_an_open_type_is_stated(desk, value, stated, text):
    sent = desk.send(document(sequence(v="anyType"), declarations=SHAPES), {"v": value})[0][0]
    assert (name_in(sent, sent.get(f"{XSI}type")).partition("}")[2], "".join(sent.itertext())) == (stated, text)


def test_a_qname_gets_a_prefix(desk):
    sent = desk.send(document(sequence(q="QName")), {"q": "{urn:far}name"})[0][0]
    assert name_in(sent, sent.text) == "{urn:far}name"


def test_a_nil_value_keeps_its_attributes(desk):
    money = '<xs:simpleContent><xs:extension base="xs:decimal"><xs:attribute name="unit"/>'
    money += "</xs:extension></xs:simpleContent>"
    source = document(sequence(element("m", money).replace('"m"', '"m" nillable="true"')))
    assert dict(desk.send(source, {"m": {"unit": "EUR", "value": None}})[0][0].attrib) == {
        "unit": "EUR",
        f"{XSI}nil": "true",
    }


def test_the_observer_sees_both_envelopes(desk):
    backend, seen = desk.open(document()), []
    backend.observer = lambda direction, body: seen.append((direction, body))
    call(backend, "Do", {})
    assert seen == [("request", desk.endpoint.requests[0][1]), ("reply", desk.endpoint.reply[2])]


def test_64_calls_overlap_and_each_gets_its_own_reply(desk):
    backend, all_there = desk.open(document(sequence(n="int"), sequence(n="int"))), threading.Barrier(64)

    def echo(request):
        all_there.wait(20)
        return 200, XML, request.replace(b":In", b":Out")

    async def together():
        return await asyncio.gather(*(backend.call("Do", {"n": n}, Deadline(30)) for n in range(64)))

    desk.endpoint.reply = echo
    assert [reply.result["n"] for reply in asyncio.run(together())] == list(range(64))
