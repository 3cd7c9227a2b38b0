"""The forms in which WSDLs come, and a clear word on those that cannot be used."""

import pytest

from bridge.backends.interface import NotSent
from bridge.contract.examples import example
from bridge.errors import InvalidArguments, UsageError
from bridge.settings import LimitSettings
from tests.backends.soap.canned import XML, call, document, element, encoded, schema, sequence, wsdl

PLAIN = document(sequence(größe="int"))
TYPES = schema(element("In", sequence(n="int")) + element("Out", ""))
XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'


def importing(location):
    return wsdl(f'<xs:include schemaLocation="{location}"/>')


def doubling(n):
    twice = 2 * f'<xs:group ref="t:G{n + 1}"/>'
    return f'<xs:group name="G{n}">{sequence(twice)}</xs:group>'


def sample(backend, name="Do"):
    return example(backend.contract, backend.contract.operations[name].input, full=True)


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{PLAIN}'


@pytest.mark.parametrize(
    "data",
    [
        declared("utf-8").encode("utf-8-sig"),
        declared("utf-16").encode("utf-16"),
        declared("utf-8").encode("utf-16"),
        declared("utf-16").encode(),
        declared("utf-16").encode("utf-16-le"),
        declared("iso-8859-1").encode("latin-1"),
        declared("utf-8").encode("cp1252"),
        declared("utf-8").replace("\n", "\r\n").encode(),
        b"\r\n\n  " + declared("utf-8").encode(),
        b"<!-- saved from <html> -->\n" + declared("utf-8").encode(),
    ],
    ids=range(10),
)
def test_a_wsdl_loads_however_it_was_saved(desk, data):
    assert desk.send(data, {"größe": 1})[0][0].tag == "größe"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('<description xmlns="http://www.w3.org/ns/wsdl"/>', "WSDL 2.0"),
        ("<!DOCTYPE html><html><title>Sign in</title><form><input>", 'HTML page titled "Sign in"'),
        (importing("gone.xsd"), "the import gone.xsd could not be read"),
        (f'<!DOCTYPE d [<!ENTITY e SYSTEM "file:///none">]>{PLAIN}', "DTD"),
        (TYPES, "an XML schema, not a WSDL"),
        ("", "empty"),
        ("\n\n" + PLAIN[:-30], "not well-formed XML"),
        (PLAIN.replace("wsdl/soap/", "wsdl/http/"), "no operations with a SOAP binding"),
        (PLAIN.replace("soap/http", "soap/jms"), "only HTTP"),
    ],
    ids=range(9),
)
def test_what_cannot_be_used_says_why_in_one_line(desk, text, said):
    with pytest.raises(UsageError) as caught:
        desk.open(text)
    assert said in str(caught.value) and "\n" not in str(caught.value)


def test_a_missing_file_or_page_is_named(desk):
    with pytest.raises(UsageError, match=r"nothing\.wsdl"):
        desk.open(desk.folder / "nothing.wsdl")
    desk.endpoint.pages["/w"] = (401, {}, b"")
    with pytest.raises(UsageError, match="401, so it needs a login") as caught:
        desk.open(desk.endpoint.url.replace("//", "//ann:secret@") + "/w")
    assert "secret" not in str(caught.value)


def test_remote_imports_are_relative_to_where_redirects_end(desk):
    desk.endpoint.pages = {"/w": (302, {"Location": "/v2/w"}, b""), "/v2/w": importing("t.xsd"), "/v2/t.xsd": TYPES}
    assert sample(desk.open(f"{desk.endpoint.url}/w")) == {"n": 1}


@pytest.mark.parametrize("form", [lambda path: path.as_uri(), str], ids=["url", "path"])
def test_a_remote_wsdl_cannot_read_local_files(desk, form):
    (local := desk.folder / "types.xsd").write_text(TYPES)
    assert sample(desk.open(importing(form(local)))) == {"n": 1}
    desk.endpoint.pages["/w"] = importing(form(local))
    with pytest.raises(UsageError, match="could not be read"):
        desk.open(f"{desk.endpoint.url}/w")


def test_standard_schemas_are_not_fetched(desk):
    spaces = {"x": "http://www.w3.org/2005/05/xmlmime", "a": "http://www.w3.org/2005/08/addressing"}
    imports = [*spaces.values(), "http://www.w3.org/XML/1998/namespace", "http://schemas.xmlsoap.org/soap/encoding/"]
    links = "".join(f'<xs:import namespace="{each}" schemaLocation="{desk.endpoint.url}/s"/>' for each in imports)
    fields = sequence(file="x:base64Binary", to="a:EndpointReferenceType") + '<xs:attribute ref="xml:lang"/>'
    prefixes = " ".join(f'xmlns:{prefix}="{space}"' for prefix, space in spaces.items())
    found = sample(desk.open(document(fields, declarations=links).replace("<types>", f"<types {prefixes}>")))
    assert (found["lang"], found["to"]["Address"], found["file"]["value"]) == (
        "en",
        {"value": "urn:example"},
        "dGV4dA==",
    )
    assert desk.endpoint.fetched == []


def test_nested_includes_take_their_includers_namespace(desk):
    user, group = element("In", '<xs:group ref="G"/>'), f'<xs:group name="G">{sequence(n="int")}</xs:group>'
    (desk.folder / "a b").mkdir()
    (desk.folder / "a b" / "a.xsd").write_text(
        f'<xs:schema {XS}><xs:include schemaLocation="b.xsd"/>{user}</xs:schema>'
    )
    (desk.folder / "a b" / "b.xsd").write_text(
        f'<xs:schema {XS}><xs:include schemaLocation="a.xsd"/>{group}</xs:schema>'
    )
    assert desk.send(importing("a%20b\\a.xsd"), {"n": 1})[0].tag == "{urn:test}In"


def test_an_import_may_stand_directly_under_types(desk):
    (desk.folder / "t.xsd").write_text(TYPES)
    assert sample(desk.open(wsdl("", types='<xs:import namespace="urn:test" schemaLocation="t.xsd"/>'))) == {"n": 1}


def test_a_wsdl_may_be_split_and_import_itself(desk):
    start, end = PLAIN.index("<types>"), PLAIN.index("<binding")
    (desk.folder / "abstract.wsdl").write_text(f'{PLAIN[:end]}<import location="service.wsdl"/></definitions>', "utf-8")
    assert list(desk.open(f'{PLAIN[:start]}<import location="abstract.wsdl"/>{PLAIN[end:]}').contract.operations) == [
        "Do"
    ]


def test_a_redefinition_builds_on_the_original(desk):
    (desk.folder / "t.xsd").write_text(schema(f'<xs:complexType name="T">{sequence(a="int")}</xs:complexType>'))
    wider = f'<xs:complexContent><xs:extension base="t:T">{sequence(b="int")}</xs:extension></xs:complexContent>'
    redefine = f'<xs:redefine schemaLocation="t.xsd"><xs:complexType name="T">{wider}</xs:complexType></xs:redefine>'
    assert sample(desk.open(document(sequence(v="t:T"), declarations=redefine))) == {"v": {"a": 1, "b": 1}}


def test_sloppy_type_names_are_forgiven(desk):
    kinds = {"a": "string", "b": "xs:datetime", "c": "xs:struct", "d": "wsdl:T", "e": "enc:int"}
    parts = "".join(f'<part name="{name}" type="{kind}"/>' for name, kind in kinds.items())
    backend = desk.open(encoded(parts, declarations=f'<xs:complexType name="T">{sequence(n="int")}</xs:complexType>'))
    assert sample(backend) == {"a": "text", "b": "2024-01-31T09:30:00Z", "c": "text", "d": {"n": 1}, "e": 1}


def second(port_type, operation="Do", message="t:In", soap="soap"):
    port = f'<portType name="{port_type}"><operation name="{operation}"><input message="{message}"/>'
    port += "</operation></portType>"
    return f"""{port * (port_type != "Desk")}<binding name="B2" type="t:{port_type}"
xmlns:s="http://schemas.xmlsoap.org/wsdl/{soap}/">
<s:binding/><operation name="{operation}"><s:operation soapAction="second"/></operation></binding>
<service name="S2"><port name="Second" binding="t:B2"/></service>"""


def test_twin_bindings_are_one_operation_on_soap_11(desk):
    backend = desk.open(document(soap="soap12", more=second("Desk")))
    call(backend, "Do", {})
    assert (list(backend.contract.operations), desk.endpoint.requests[0][0]["SOAPAction"]) == (["Do"], '"second"')


def test_port_types_may_share_a_name_and_have_their_own_endpoints(desk):
    options = {"endpoint": "http://127.0.0.1:1/", "endpoints": {"Second": desk.endpoint.url}}
    backend = desk.open(document(more=second("Back")), **options)
    assert list(backend.contract.operations) == ["Do", "Back.Do"]
    call(backend, "Back.Do", {})
    assert desk.endpoint.requests[0][0]["SOAPAction"] == '"second"'
    with pytest.raises(UsageError, match="Main, Second"):
        desk.open(document(more=second("Back")), endpoints={"Secund": desk.endpoint.url})


def test_the_address_comes_from_the_wsdl_unless_it_has_none(desk):
    desk.endpoint.pages["/w"] = document(more=second("Back")).replace("http://127.0.0.1:1/", "/soap")
    backend = desk.open(f"{desk.endpoint.url}/w", endpoint=None)
    assert backend.endpoint == f"{desk.endpoint.url}/soap"
    with pytest.raises(NotSent, match="--endpoint"):
        call(backend, "Back.Do", {})


def test_overloads_get_a_number(desk):
    source = encoded('<part name="a" type="xs:int"/>', '<part name="b" type="xs:int"/>')
    source = source.replace("</portType>", '<operation name="Do"><input message="t:Out"/></operation></portType>')
    backend = desk.open(source.replace("</binding>", '<operation name="Do"/></binding>'))
    assert (sample(backend, "Do"), sample(backend, "Do_2")) == ({"a": 1}, {"b": 1})
    call(backend, "Do_2", {"b": 1})
    assert desk.endpoint.sent[0][0].tag == "{urn:test}Do"


@pytest.mark.parametrize(
    "declarations",
    [
        "",
        element("Bad", sequence(x="t:Gone")),
        element("Bad", '<xs:group ref="t:G"/>')
        + '<xs:group name="G"><xs:sequence><xs:group ref="t:G"/></xs:sequence></xs:group>',
        '<xs:element name="Bad" type="t:L"/><xs:simpleType name="L"><xs:restriction base="t:L"/></xs:simpleType>',
        element("Bad", '<xs:group ref="t:G0"/>')
        + "".join(doubling(n) for n in range(40))
        + f'<xs:group name="G40">{sequence(n="int")}</xs:group>',
    ],
    ids=["no element", "no type", "group loop", "type loop", "group bomb"],
)
def test_a_broken_operation_does_not_take_the_others_down(desk, declarations):
    more = '<message name="Bad"><part name="p" element="t:Bad"/></message>' + second("Back", "Break", "t:Bad")
    contract = desk.open(document(declarations=declarations, more=more)).contract
    assert (list(contract.operations), list(contract.broken)) == (["Do"], ["Break"])


def test_a_missing_import_spoils_only_what_needs_it(desk):
    optional = sequence('<xs:element name="x" xmlns:o="urn:o" type="o:X" minOccurs="0"/>')
    backend = desk.open(document(optional, optional, '<xs:import namespace="urn:o" schemaLocation="o.xsd"/>'))
    assert "o.xsd" in backend.contract.notes[0]
    with pytest.raises(InvalidArguments, match=r"o\.xsd"):
        backend.check("Do", {"x": 1})
    assert call(backend, "Do", {}).result == {}


def test_the_number_of_imports_is_limited(desk):
    desk.endpoint.pages = {f"/{n}": schema(f'<xs:include schemaLocation="{n + 1}"/>') for n in range(50)}
    with pytest.raises(UsageError, match="more than 5 documents"):
        desk.open(importing(f"{desk.endpoint.url}/0"), LimitSettings(imports=5))
    assert len(desk.endpoint.fetched) == 5


def test_the_size_of_all_documents_together_is_limited(desk):
    desk.endpoint.pages["/t"] = (200, XML, TYPES.encode() + b" " * 1000)
    source = importing(f"{desk.endpoint.url}/t")
    for limit in (100, len(source) + 1000):
        with pytest.raises(UsageError, match="wsdl_bytes"):
            desk.open(source, LimitSettings(wsdl_bytes=limit))


@pytest.mark.parametrize(("path", "hinted"), [("/service", True), ("/service?wsdl", False)])
def test_a_service_address_without_its_query_gets_a_hint(desk, path, hinted):
    desk.endpoint.pages[path] = (500, {}, b"")
    with pytest.raises(UsageError, match="HTTP 500") as caught:
        desk.open(desk.endpoint.url + path)
    assert ("with ?wsdl added" in str(caught.value)) == hinted
