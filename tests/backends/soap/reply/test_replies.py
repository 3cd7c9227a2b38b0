"""What real stacks send, and what becomes of it."""

import base64

import pytest

from bridge.backends.interface import BadReply, CutOff, Fault, ReplyTooLarge
from bridge.settings import LimitSettings
from tests.backends.soap.canned import XML, document, encoded, envelope, sequence
from tests.backends.soap.test_requests import SHAPES, array

TEXT = document(reply=sequence(v="string"))
OPEN = document(reply=sequence(v="anyType"), declarations=SHAPES)
NEXT = '<xs:element name="next" type="t:Node" minOccurs="0"/>'
NODE = f'<xs:complexType name="Node">{sequence(NEXT, n="int")}</xs:complexType>'
LINKED = encoded(reply='<part name="return" type="t:Node"/>', declarations=NODE)
ANY_RETURN = encoded(reply='<part name="return" type="xs:anyType"/>')
MAP = 'xmlns:m="http://xml.apache.org/xml-soap" xsi:type="m:Map"'


def out(text):
    return f"<t:Out><v>{text}</v></t:Out>"


def rpc(content, after=""):
    return f"<t:DoResponse>{content}</t:DoResponse>{after}"


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("int", " +007\n", 7),
        ("long", "-9007199254740993", "-9007199254740993"),
        ("decimal", "1.500", "1.500"),
        ("double", "1.5E3", 1500.0),
        ("double", "0.1234567890123456789", "0.1234567890123456789"),
        ("double", "1e999", "1e999"),
        ("float", "-INF", "-INF"),
        ("boolean", "0", False),
        ("dateTime", "2024-02-29T24:00:00", "2024-02-29T24:00:00"),
        ("base64Binary", "dGV4\r\n dA==", "dGV4dA=="),
        ("string", " a <![CDATA[<b>]]><!-- c --> ", " a <b> "),
    ],
)
def test_valid_values_are_exact(desk, kind, text, value):
    reply = desk.receive(document(reply=sequence(v=kind)), out(text))
    assert (repr(reply.result["v"]), reply.warnings) == (repr(value), [])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("int", "12.0"), ("int", "1_000"), ("int", "٣"), ("int", "3000000000"), ("boolean", "Y"),
        ("decimal", "12,50"), ("decimal", "12.50-"), ("date", "2023-02-29"), ("dateTime", "2024-01-31 09:30:00"),
        ("double", "inf"), ("base64Binary", "not base64!"),
    ],
)  # fmt: skip
def test_a_value_that_does_not_fit_stays_as_text_with_a_warning(desk, kind, text):
    reply = desk.receive(document(reply=sequence(v=kind)), out(text))
    assert reply.result == {"v": text}
    assert len(reply.warnings) == 1 and reply.warnings[0].startswith("v: ") and text in reply.warnings[0]


@pytest.mark.parametrize(
    ("content", "result", "warning"),
    [
        ("<v>a</v><v>b</v><v>c</v>", {"v": ["a", "b", "c"]}, "should occur once"),
        ("<t:v>a</t:v>", {"v": "a"}, "another namespace"),
        ('<v unit="kg">a</v>', {"v": {"unit": "kg", "value": "a"}}, "attribute unit"),
        ("<v>a <b>bold</b> c</v>", {"v": "a <b>bold</b> c"}, "holds elements"),
        ("<v><a>1</a></v>", {"v": {"a": "1"}}, "holds elements"),
        ("stray<v>a</v>", {"v": "a", "value": "stray"}, "holds text"),
        ('<v xsi:nil="true">a</v>', {"v": "a"}, "marked nil"),
        ("<v>a</v><_type>x</_type>", {"v": "a", "_type_field": "x"}, "not in the contract"),
        ("", {}, "lacks the required v"),
    ],
)
def test_what_breaks_the_contract_is_kept_with_a_warning(desk, content, result, warning):
    reply = desk.receive(TEXT, f"<t:Out>{content}</t:Out>")
    assert reply.result == result
    assert len(reply.warnings) == 1 and warning in reply.warnings[0]


@pytest.mark.parametrize(
    ("body", "result", "warning"),
    [
        ("<t:Other><v>a</v></t:Other>", {"v": "a"}, "where the contract says"),
        (f"<Note>n</Note>{out('a')}", {"v": "a", "Note": "n"}, "more elements"),
        ("", {}, "empty"),
    ],
)
def test_an_unexpected_body_is_kept_with_a_warning(desk, body, result, warning):
    reply = desk.receive(TEXT, body)
    assert reply.result == result and warning in reply.warnings[0]


def test_an_unknown_subtype_is_named(desk):
    source = document(reply=sequence(v="t:Shape"), declarations=SHAPES)
    reply = desk.receive(source, '<t:Out><v xsi:type="t:Cube"><side>2</side></v></t:Out>')
    assert reply.result == {"v": {"_type": "Cube", "side": "2"}} and "Cube" in reply.warnings[0]


def test_repeated_warnings_are_summed_up(desk):
    rows = document(reply=sequence('<xs:element name="v" type="xs:int" maxOccurs="unbounded"/>'))
    (warning,) = desk.receive(rows, f"<t:Out>{'<v>x</v>' * 1200}</t:Out>").warnings
    assert warning.endswith("(1,200 times)")


def test_uneven_lists_of_one_repeated_group_are_flagged(desk):
    pairs = sequence('<xs:element name="k" type="xs:int"/><xs:element name="v" type="xs:int" minOccurs="0"/>')
    source = document(reply=pairs.replace("<xs:sequence>", '<xs:sequence maxOccurs="9">'))
    assert "do not match by position" in desk.receive(source, "<t:Out><k>1</k><k>2</k><v>3</v></t:Out>").warnings[0]


def test_salesforce_gives_an_id_twice(desk):
    source = document(reply=sequence('<xs:element name="Id" type="xs:string"/><xs:any maxOccurs="9"/>'))
    reply = desk.receive(source, "<t:Out><Id>1</Id><Id>1</Id><Name>n</Name></t:Out>")
    assert (reply.result, reply.warnings) == ({"Id": "1", "Name": "n"}, [])


def test_wcf_references_are_resolved(desk):
    source = document(reply=sequence(a="t:Node", b="t:Node"), declarations=NODE)
    z = 'xmlns:z="http://schemas.microsoft.com/2003/10/Serialization/"'
    reply = desk.receive(source, f'<t:Out {z}><a z:Id="i1"><n>1</n></a><b z:Ref="i1" xsi:nil="true"/></t:Out>')
    assert (reply.result, reply.warnings) == ({"a": {"n": 1}, "b": {"n": 1}}, [])


@pytest.mark.parametrize(
    "body",
    [
        rpc('<t:Node id="1" xsi:type="t:Node"><n>4</n></t:Node><return href="#1"/>'),
        '<multiRef id="a" enc:root="0"><n>4</n></multiRef>' + rpc('<return href="#a"/>'),
        rpc('<r:result xmlns:r="http://www.w3.org/2003/05/soap-rpc">return</r:result><return><n>4</n></return>'),
        rpc('<return xsi:type="enc:Struct"><t:n xsi:type="xs:string">4</t:n></return>'),
    ],
    ids=["delphi", "target first", "soap 1.2", "php"],
)
def test_encoded_dialects_give_one_result(desk, body):
    reply = desk.receive(LINKED, body)
    assert (reply.result, reply.warnings) == ({"return": {"n": 4}}, [])


def test_a_return_value_may_have_any_name(desk):
    reply = desk.receive(LINKED, rpc("<DoResult><n>4</n></DoResult>"))
    assert reply.result == {"return": {"n": 4}} and "DoResult" in reply.warnings[0]


def test_a_cycle_ends_in_an_href(desk):
    reply = desk.receive(LINKED, rpc('<return href="#a"/>', '<multiRef id="a"><next href="#a"/><n>1</n></multiRef>'))
    assert reply.result == {"return": {"next": {"href": "#a"}, "n": 1}} and "contains it" in reply.warnings[0]


def test_a_dangling_reference_is_flagged(desk):
    reply = desk.receive(LINKED, rpc('<return href="#gone"/>'))
    assert reply.result == {"return": {"href": "#gone"}} and reply.warnings


@pytest.mark.parametrize(
    ("attributes", "content", "value"),
    [
        ('enc:arrayType="xs:int[2,2]"', "<i>1</i><i>2</i><i>3</i><i>4</i>", [[1, 2], [3, 4]]),
        ('xsi:type="enc:Array" enc:arrayType="xs:ur-type[0]"', "", []),
        (MAP, '<item><key xsi:type="xs:int">1</key><value xsi:nil="1"/></item>', {"1": None}),
        (MAP, "<item><key>a</key><value>1</value></item>" * 2, [{"key": "a", "value": "1"}] * 2),
        ('xmlns:old="http://www.w3.org/1999/XMLSchema-instance" old:null="1"', "", None),
        ('a="1"', "<a>2</a><b/><b>3</b>", {"a_attr": "1", "a": "2", "b": ["", "3"]}),
    ],
)
def test_untyped_values_become_plain_json(desk, attributes, content, value):
    reply = desk.receive(ANY_RETURN, rpc(f"<return {attributes}>{content}</return>"))
    assert (reply.result, reply.warnings) == ({"return": value}, [])


def dataset(rows):
    table = f'<xs:element name="T"><xs:complexType>{sequence(n="int")}</xs:complexType></xs:element>'
    return f"""<t:Out xmlns:d="urn:schemas-microsoft-com:xml-diffgram-v1"
xmlns:m="urn:schemas-microsoft-com:xml-msdata">
<xs:schema><xs:element name="Set" m:IsDataSet="true"><xs:complexType><xs:choice maxOccurs="unbounded">{table}
</xs:choice></xs:complexType></xs:element></xs:schema><d:diffgram><DocumentElement>
{"".join(f'<T d:id="T{n}" m:rowOrder="{n}"><n>{n}</n></T>' for n in range(rows))}
</DocumentElement></d:diffgram></t:Out>"""


@pytest.mark.parametrize("rows", [1, 5000])
def test_a_dataset_is_typed_by_its_own_schema(desk, rows):
    reply = desk.receive(document(reply=sequence('<xs:element ref="xs:schema"/><xs:any/>')), dataset(rows))
    assert (reply.result, reply.warnings) == (
        {"diffgram": {"DocumentElement": {"T": [{"n": n} for n in range(rows)]}}},
        [],
    )


@pytest.mark.parametrize("name", ["return", "other"])
def test_a_large_array_is_decoded_while_it_is_parsed(desk, name):
    source = encoded(reply='<part name="return" type="t:Nodes"/>', declarations=NODE + array("Nodes", "t:Node[]"))
    items = "".join(f'<item xsi:type="t:Node"><n xsi:type="xs:int">{n}</n></item>' for n in range(5000))
    reply = desk.receive(source, rpc(f'<{name} enc:arrayType="t:Node[5000]">{items}</{name}>'))
    assert (reply.result, len(reply.warnings)) == ({"return": [{"n": n} for n in range(5000)]}, name == "other")


def test_a_text_beyond_the_parsers_default_limit_is_whole(desk):
    assert len(desk.receive(TEXT, out("x" * 11_000_000)).result["v"]) == 11_000_000


@pytest.mark.parametrize(
    ("declaration", "charset", "encoding", "text", "warns"),
    [
        ("ISO-8859-1", "", "latin-1", "Café", False),
        ("", "; charset=Shift_JIS", "shift_jis", "注文", False),
        ("utf-16", "; charset=utf-16", "utf-16", "Café", False),
        ("", "", "utf-16-be", "Café", False),
        ("utf-16", "; charset=utf-8", "utf-8", "Café", True),
        ("utf-16", "", "utf-8", "plain", True),
        ("ISO-8859-1", "", "utf-8", "Café", True),
        ("ISO-8859-1", "", "cp1252", "€ 5", True),
        ("windows-1251", "; charset=utf-8", "cp1251", "Заказ", True),
        ("windows-1250", "", "cp1250", "Łódź", False),
        ("", "; charset=GBK", "gbk", "元", False),  # its bytes are valid UTF-8 too
        ("", "; charset=Shift_JIS", "utf-8", "注文€", True),
        ("windows-1251", "", "utf-8-sig", "Заказ", True),
        ("windows-1252", "", "utf-8", "β$", True),  # as Windows-1252 it looks more like ordinary text
        ("", "; charset=nonsense", "utf-8", "Café", True),
    ],
)
def test_encodings(desk, declaration, charset, encoding, text, warns):
    xml = f'<?xml version="1.0" encoding="{declaration}"?>' * bool(declaration) + envelope(out(text)).decode()
    reply = desk.receive(TEXT, xml.encode(encoding), headers={"Content-Type": f"text/xml{charset}"})
    assert (reply.result["v"], bool(reply.warnings)) == (text, warns)


@pytest.mark.parametrize(
    ("body", "text", "warning"),
    [
        (envelope(out("R&D &amp; <![CDATA[a&b]]> 1 < 2&nbsp;")), "R&D & a&b 1 < 2\xa0", "unescaped"),
        (envelope(out("&#55357;&#56832;&#65;")), "\U0001f600A", "halves"),
        (envelope(out("a\x00b&#27;")), "a\u2400b\u241b", "forbids"),
        (envelope(out("é@")).replace(b"@", b"\xe9"), "éé", "Windows-1252"),
        (
            envelope('<t:Out><v xsd:x="1" xsi:type="xsd:string">a</v></t:Out>')
            .replace(b' xsd:x="1"', b"")
            .replace(b"xmlns:xsi", b"xmlns:z"),
            "a",
            "prefix xsi",
        ),
        (b"<br /><b>Warning</b>: Undefined index<?xml version='1.0'?>" + envelope(out("a")), "a", "Undefined index"),
        (envelope(out("a")) + b"\x00\x00done", "a", "after the envelope"),
    ],
)
def test_broken_xml_is_mended_with_a_warning(desk, body, text, warning):
    reply = desk.receive(TEXT, body)
    assert reply.result == {"v": text} and warning in " ".join(reply.warnings)


def test_a_reply_that_is_cut_anywhere_is_an_error(desk):
    whole = envelope(out("1234.56"))
    for length in (3, 40, whole.index(b"34.56"), len(whole) - 14, len(whole) - 1):
        with pytest.raises(CutOff):
            desk.receive(TEXT, whole[:length])


@pytest.mark.parametrize(
    ("status", "headers", "body", "said"),
    [
        (
            503,
            XML,
            b"<!DOCTYPE html><HTML><TITLE>Down &amp; out</TITLE><p>later",
            '503 with an HTML page titled "Down & out"',
        ),
        (200, XML, b"<html><title>Echo</title>" + envelope(out("a")), "HTML page"),
        (200, XML, b'{"error": "no"}', "not with SOAP"),
        (200, XML, b"", "empty body"),
        (500, XML, envelope(out("a")), "holds no fault"),
        (200, XML, envelope("<t:Out><v></t:Out>"), "not well-formed"),
        (200, XML, b'<!DOCTYPE x [<!ENTITY e SYSTEM "file:///none">]>' + envelope(out("&e;")), "DTD"),
        (307, {"Location": "/elsewhere?token=1"}, b"", "redirect to /elsewhere."),
    ],
)
def test_what_is_no_reply_says_what_it_is(desk, status, headers, body, said):
    with pytest.raises(BadReply) as caught:
        desk.receive(TEXT, body, status=status, headers=headers)
    assert said in str(caught.value) and caught.value.status == status
    assert len(desk.endpoint.requests) == 1


@pytest.mark.parametrize(
    ("content", "code", "blame", "detail"),
    [
        ("<faultcode>s:Client.Auth</faultcode><faultstring>no</faultstring>", "Client.Auth", "client", None),
        (
            "<s:faultcode>Server</s:faultcode><s:faultstring>no</s:faultstring><detail>why</detail>",
            "Server",
            "server",
            "why",
        ),
        (
            "<faultcode>w:FailedAuthentication</faultcode><faultstring>no</faultstring>",
            "FailedAuthentication",
            "client",
            None,
        ),
        (
            "<faultcode>404</faultcode><faultstring>no</faultstring><faultactor>gate</faultactor><detail/>",
            "404",
            "server",
            {"faultactor": "gate"},
        ),
        (
            "<faultstring>no</faultstring><detail><t:Out><v>1</v></t:Out></detail>",
            "Server",
            "server",
            {"Out": {"v": 1}},
        ),
        (
            "<Code><Value>s:Receiver</Value></Code>"
            '<Reason><Text xml:lang="de">nein</Text><Text xml:lang="en">no</Text></Reason>',
            "Receiver",
            "server",
            None,
        ),
    ],
)
def test_faults(desk, content, code, blame, detail):
    with pytest.raises(Fault) as caught:
        desk.receive(document(reply=sequence(v="int")), f"<s:Fault>{content}</s:Fault>", status=403)
    fault = caught.value
    assert (fault.code, fault.text, fault.blame, fault.detail) == (code, "no", blame, detail)


def test_reply_headers_come_apart_from_the_result(desk):
    header = '<Action xmlns="http://www.w3.org/2005/08/addressing">a</Action><t:Left s:mustUnderstand="0">9</t:Left>'
    reply = desk.receive(TEXT, envelope(out("a"), header))
    assert (reply.result, reply.headers, reply.warnings) == ({"v": "a"}, {"Left": "9"}, [])


def multipart(content, data, end=b"--\r\n"):
    attachment = b"--b\r\nContent-ID: <f@x>\r\nContent-Type: image/png\r\n\r\n" + data
    return (
        attachment + b"\r\n--b\r\nContent-ID: <root>\r\n\r\n" + envelope(f"<t:Out>{content}</t:Out>") + b"\r\n--b" + end
    )


MULTIPART = {"Content-Type": 'Multipart/Related; boundary=b; start="<root>"'}
BINARY = document(reply=sequence(v="base64Binary"))
INCLUDE = '<v><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:f%40x"/></v>'
SWA = document(
    reply=sequence('<xs:element name="v" xmlns:w="http://ws-i.org/profiles/basic/1.1/xsd" type="w:swaRef"/>')
)


@pytest.mark.parametrize("data", [b"", b"\r\n\x00\r\n--bb\r", b"\n", b"a\r--b\rz"])
@pytest.mark.parametrize(
    ("source", "content"),
    [(BINARY, INCLUDE), (BINARY, '<v href="cid:f@x"/>'), (SWA, "<v>cid:f@x</v>")],
    ids=["mtom", "href", "swaRef"],
)
def test_an_attachment_keeps_every_byte(desk, source, content, data):
    reply = desk.receive(source, multipart(content, data), headers=MULTIPART)
    assert (base64.b64decode(reply.result["v"]), reply.warnings) == (data, [])


def test_an_attachment_that_nothing_refers_to_is_kept(desk):
    reply = desk.receive(TEXT, multipart("<v>a</v>", b"text"), headers=MULTIPART)
    assert reply.result["_attachments"] == [{"content_id": "f@x", "content_type": "image/png", "data": "dGV4dA=="}]


def test_a_missing_or_cut_attachment_is_an_error(desk):
    with pytest.raises(BadReply, match="attachment"):
        desk.receive(BINARY, multipart(INCLUDE.replace("f%40", "g"), b"x"), headers=MULTIPART)
    with pytest.raises(CutOff):
        desk.receive(BINARY, multipart(INCLUDE, b"x", b"\r\nContent-ID: <g>\r\n\r\nhalf"), headers=MULTIPART)


def test_nesting_is_read_up_to_its_limit(desk):
    def nested(levels):
        return out('<a xsi:type="enc:Struct">' * levels + "x" + "</a>" * levels)

    assert str(desk.receive(OPEN, nested(198)).result).count("'a'") == 198
    for levels in (200, 100_000):
        with pytest.raises(ReplyTooLarge, match="nest"):
            desk.receive(OPEN, nested(levels))


def test_a_list_counts_as_a_level_of_nesting(desk):
    source = document(reply=sequence(v="t:Node"), declarations=NODE.replace('minOccurs="0"', 'maxOccurs="2"'))
    with pytest.raises(ReplyTooLarge, match="nest"):
        desk.receive(source, out("<next>" * 110 + "</next>" * 110))


def test_references_that_double_are_refused_at_once(desk):
    levels = "".join(f'<m id="i{n}"><a href="#i{n + 1}"/><b href="#i{n + 1}"/></m>' for n in range(60))
    with pytest.raises(ReplyTooLarge, match="reference_expansion"):
        desk.receive(ANY_RETURN, rpc('<return href="#i0"/>', f'{levels}<m id="i60">x</m>'))


def test_shared_values_count_towards_nesting(desk):
    chain = "".join(f'<m id="i{n}"><a href="#i{n - 1}"/></m>' for n in range(1, 300))
    uses = "".join(f'<u href="#i{n}"/>' for n in range(300))
    with pytest.raises(ReplyTooLarge, match="nest"):
        desk.receive(ANY_RETURN, rpc(f"<return>{uses}</return>", f'<m id="i0">x</m>{chain}'))


def test_a_reply_past_its_size_limit_is_refused(desk):
    with pytest.raises(ReplyTooLarge):
        desk.receive(TEXT, out("x" * 2000), limits=LimitSettings(reply_bytes=1000))
