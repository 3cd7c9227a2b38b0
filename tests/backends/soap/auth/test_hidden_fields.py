"""Fields that the bridge fills in from its settings."""

import json

import pytest
from lxml import etree

from bridge.contract.examples import example
from bridge.errors import InvalidArguments, UsageError
from tests.backends.soap.auth.shop import PASSWORD, call, contract, field, operation_of, text_at

SECRET = "{ env = 'SHOP_PASSWORD' }"
TYPES = f"""
<xs:complexType name="Who"><xs:sequence>{field("user")}{field("pass-word")}{field("branch", "xs:int", 0)}</xs:sequence>
</xs:complexType>
<xs:complexType name="Agent"><xs:complexContent><xs:extension base="t:Who"><xs:sequence>{field("firm")}</xs:sequence>
</xs:extension></xs:complexContent></xs:complexType>"""
WSDL = contract(
    {
        "Get": field("who", "t:Who", 0) + field("about", "t:Who", 0),
        "Put": field("who", "t:Who") + field("id"),
        "Pick": f"<xs:choice>{field('pin')}{field('card')}</xs:choice>{field('id')}",
        "Open": field("pin") + '<xs:any minOccurs="0" processContents="lax"/>',
        "Batch": field("many", "t:Who", most="unbounded"),
    },
    TYPES,
)
EVERYWHERE = f"[auth.hidden]\n'who.user' = 'clerk'\n'who.pass-word' = {SECRET}\npin = {SECRET}\n"


@pytest.fixture
def shop(bench):
    return bench.shop()


def fullest(backend, operation):
    return example(backend.contract, backend.contract.operations[operation].input, full=True)


def test_field_is_filled_in_every_operation_that_has_it_and_below_check(bench, shop):
    backend = bench.open(shop, EVERYWHERE, wsdl=WSDL)
    assert backend.check("Put", {"id": "7"}) == {"id": "7"}
    call(backend, "Get"), call(backend, "Put", {"id": "7", "who": {"branch": 3}})
    for request, operation in zip(shop.requests, ("Get", "Put"), strict=True):
        assert text_at(request, f"Body/{operation}/who/user") == "clerk"
        assert text_at(request, f"Body/{operation}/who/pass-word") == PASSWORD
    assert text_at(shop.requests[1], "Body/Put/who/branch") == "3"


def test_examples_lack_the_field_and_other_uses_of_its_type_keep_it(bench, shop):
    backend = bench.open(shop, EVERYWHERE, wsdl=WSDL)
    assert set(fullest(backend, "Get")["who"]) == {"branch"}
    assert "user" in fullest(backend, "Get")["about"]
    for operation in backend.contract.operations:
        call(backend, operation, fullest(backend, operation))
    assert len(shop.served) == 5


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("Get", {"who": {"pass-word": "guess"}}),
        ("Get", {"who": {"pass_word": "guess"}}),
        ("Get", {"who": json.dumps({"pass-word": "guess"})}),
        ("Get", {"who": {"_type": "Agent", "firm": "f", "pass-word": "guess"}}),
        ("Open", {"pin": "guess"}),
        ("Pick", {"id": "7", "card": "guess"}),
    ],
)
def test_caller_cannot_send_it_in_any_form(bench, shop, operation, arguments):
    with pytest.raises(InvalidArguments) as caught:
        bench.open(shop, EVERYWHERE, wsdl=WSDL).check(operation, arguments)
    assert "guess" not in str(caught.value)


def test_subtype_is_filled_too(bench, shop):
    call(bench.open(shop, EVERYWHERE, wsdl=WSDL), "Get", {"who": {"_type": "Agent", "firm": "f"}})
    assert text_at(shop.requests[0], "Body/Get/who/pass-word") == PASSWORD
    assert b':Agent"' in shop.requests[0].body


def test_setting_of_one_operation_leaves_the_others_and_asks_for_what_is_left(bench, shop):
    backend = bench.open(shop, f"[operations.Get]\nhidden = {{ 'who.pass_word' = {SECRET} }}", wsdl=WSDL)
    assert "user" in fullest(backend, "Put")["who"]
    assert len(fullest(backend, "Put")["who"]) == 1 + len(fullest(backend, "Get")["who"])
    with pytest.raises(InvalidArguments, match="who: is required"):
        backend.check("Get", {})


def test_declared_and_undeclared_headers(bench, shop):
    settings = f"[auth.hidden]\n'_headers.Session.id' = {SECRET}\n'_headers.{{urn:x}}Key.User' = 'clerk'\n"
    backend = bench.open(shop, settings + f"'_headers.{{urn:x}}Key.Word' = {SECRET}")
    call(backend)
    found = [text_at(shop.requests[0], f"Header/{path}") for path in ("Session/id", "Key/User", "Key/Word")]
    assert found == [PASSWORD, "clerk", PASSWORD]
    assert b">[masked]<" in backend.envelope("Get", {})


@pytest.mark.parametrize(
    ("path", "advice"),
    [("who.usr", "did you mean user"), ("many.user", "many is a list"), ("who.branch", "does not fit its type")],
)
def test_mistakes_are_named_at_the_start_without_the_value(bench, shop, path, advice):
    with pytest.raises(UsageError, match=advice) as caught:
        bench.open(shop, f"[auth.hidden]\n'{path}' = {SECRET}", wsdl=WSDL)
    assert "w0rd" not in str(caught.value)


def test_an_undeclared_header_takes_attributes(bench):
    shop, header = bench.shop(), "_headers.{urn:gate.example}Credentials"
    settings = f"""[auth.hidden]
    "{header}.@UserName" = "svc"
    "{header}.@Password" = {{ env = "SHOP_PASSWORD" }}
    "{header}.@{{http://schemas.xmlsoap.org/soap/envelope/}}mustUnderstand" = 1
    "{header}.Realm.@id" = "north"
    """
    backend = bench.open(shop, settings)
    call(backend)
    sent = etree.fromstring(shop.requests[0].body).find("{*}Header/{urn:gate.example}Credentials")
    must_understand = "{http://schemas.xmlsoap.org/soap/envelope/}mustUnderstand"
    assert sent.attrib == {"UserName": "svc", "Password": PASSWORD, must_understand: "1"}
    assert sent.find("{urn:gate.example}Realm").attrib == {"id": "north"}
    assert b'UserName="svc" Password="[masked]"' in backend.envelope("Get", {})


def test_a_declared_attribute_can_be_named_with_an_at_sign(bench):
    shop = bench.shop()
    login = '<xs:element name="login"><xs:complexType><xs:attribute name="user"/></xs:complexType></xs:element>'
    call(bench.open(shop, "[auth.hidden]\n'login.@user' = 'svc'", wsdl=contract({"Get": login})))
    assert etree.fromstring(shop.requests[0].body).find(".//{*}login").attrib == {"user": "svc"}


def test_plain_text_is_hidden_in_one_operation_and_tells_whose_a_write_is(bench):
    shop = bench.shop()
    for company in ("1000", "2000"):
        tool = bench.bridge(shop, f"[operations.Put]\nhidden = {{ ticket = '{company}' }}")
        assert tool("put", id="7")["outcome"] == "applied"
    tool("get")
    assert [text_at(request, f"Body/{operation_of(request)}/ticket") for request in shop.requests] == [
        "1000",
        "2000",
        None,
    ]


def test_a_dry_run_shows_no_hidden_field(bench):
    shop = bench.shop()
    tool = bench.bridge(shop, f"[operations.Put]\nhidden = {{ ticket = {SECRET} }}")
    assert (tool("put", id="7", dry_run=True)["preview"]["arguments"], shop.requests) == ({"id": "7"}, [])
