"""A reply with status 200 that is not the operation's own, such as a gateway's error."""

import pytest

from bridge.backends.interface import BadReply
from tests.backends.soap.auth import shop
from tests.backends.soap.canned import document, encoded, sequence, wsdl

REJECTION = '<p:Rejected xmlns:p="urn:proxy"><p:Why>No route</p:Why>{}</p:Rejected>'
SEVERAL_PARTS = '<part name="one" element="t:In"/><part name="two" element="t:Out"/>'
CONTRACTS = {
    "document": document(reply=sequence(n="int")),
    "nothing declared": document(),
    "rpc": encoded(reply='<part name="n" type="xs:int"/>'),
    "rpc without parts": encoded(),
    "several parts": document(reply=sequence(n="int")).replace('<part name="body" element="t:Out"/>', SEVERAL_PARTS),
    "one value": wsdl('<xs:element name="In"><xs:complexType/></xs:element><xs:element name="Out" type="xs:int"/>'),
}


@pytest.mark.parametrize("padding", [0, 9000], ids=["small", "read in chunks"])
@pytest.mark.parametrize("style", CONTRACTS)
def test_content_with_neither_the_name_nor_a_field_of_the_reply_is_no_answer(desk, style, padding):
    with pytest.raises(BadReply, match=r"not this operation's: it holds .Rejected.*No route"):
        desk.receive(CONTRACTS[style], REJECTION.format("<p:Hop>1</p:Hop>" * padding))


@pytest.mark.parametrize(
    ("content", "result"), [("<t:Other><n>1</n></t:Other>", {"n": 1}), ("<t:OutResult/>", {}), ("<return/>", {})]
)
def test_a_misnamed_reply_is_still_read_with_a_warning(desk, content, result):
    reply = desk.receive(CONTRACTS["document"], content)
    assert reply.result == result
    assert "where the contract says" in reply.warnings[0]


@pytest.mark.parametrize(
    ("content", "standing"), [(REJECTION.format(""), ("unknown", None)), ("", ("applied", "assumed"))]
)
def test_a_write_is_not_proved_by_a_foreign_or_empty_reply(bench, content, standing):
    service = bench.shop(lambda *_: shop.envelope(content))
    answer = bench.bridge(service)("put")
    assert ((answer["outcome"], answer.get("evidence")), service.arrivals("Put")) == (standing, 1)


def test_a_one_way_write_is_not_proved_by_a_foreign_reply(bench):
    one_way = shop.contract().replace('<output message="t:PutReply"/>', "")
    service = bench.shop(lambda *_: shop.envelope(REJECTION.format("")))
    answer = bench.bridge(service, wsdl=one_way)("put")
    assert (answer["outcome"], answer["evidence"]) == ("applied", "assumed")
