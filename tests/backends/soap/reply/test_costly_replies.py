"""Replies that are small, but would take quadratic time or worse to decode naively."""

import pytest
from lxml import etree

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap.namespaces import MSDATA
from bridge.backends.soap.reply.attributes import attributes_of
from bridge.settings import LimitSettings
from tests.backends.soap.canned import document, sequence

OPEN = document(reply=sequence('<xs:any minOccurs="0" maxOccurs="unbounded"/>'))


def attributes(count):
    return "".join(f' a{number}="{number}"' for number in range(count))


def declarations(count):
    return "".join(f' xmlns:p{number}="urn:{number}"' for number in range(count))


def test_many_attributes_are_not_searched_for_one_by_one():
    class Unsearchable(etree.ElementBase):
        items = values = get = attrib = None

    parser = etree.XMLParser()
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=Unsearchable))
    element = etree.fromstring(f"<X{attributes(8000)}/>", parser)
    found = attributes_of(element, element.keys())
    assert found == {f"a{number}": str(number) for number in range(8000)}


def test_attributes_that_share_a_local_name_are_all_kept(desk):
    clashing = "".join(f' p{number}:a="{number}"' for number in range(2000))
    found = desk.receive(OPEN, f"<t:Out><X{declarations(2000)}{clashing}/></t:Out>").result["X"]
    assert (len(found), found["a"], found["a_attr"], found["a_attr1999"]) == (2000, "0", "1", "1999")


def test_markup_in_a_text_is_kept_under_many_namespace_declarations(desk):
    reply = f"<t:Out{declarations(2000)}><s>a<p7:b/>c</s></t:Out>"
    assert desk.receive(document(reply=sequence(s="string")), reply).result == {"s": "a<p7:b/>c"}


@pytest.mark.parametrize(
    "content",
    [
        '<X xsi:type="t:Twice"/>',
        f'<xs:schema xmlns:m="{MSDATA}"><xs:element name="D" m:IsDataSet="true"/></xs:schema>',
    ],
)
def test_types_are_not_resolved_among_too_many_namespaces(desk, content):
    twice = '<xs:complexType name="Twice"/>'
    other = f'<xs:schema targetNamespace="urn:other">{twice}</xs:schema>'
    source = document(reply=sequence("<xs:any/>"), declarations=twice, types=other)
    with pytest.raises(ReplyTooLarge, match="more than 1,000 namespaces"):
        desk.receive(source, f"<t:Out{declarations(1001)}>{content}</t:Out>")


@pytest.mark.parametrize(
    "target", [f'<X id="x"{attributes(100)}/>', f'<X id="x" a="{"y" * 10_000}"/>'], ids=["many", "long"]
)
def test_attributes_count_when_references_are_expanded(desk, target):
    reply = "<t:Out>" + '<r href="#x"/>' * 20 + f"{target}</t:Out>"
    with pytest.raises(ReplyTooLarge, match="reference_expansion"):
        desk.receive(OPEN, reply, limits=LimitSettings(reference_expansion=1000))


def test_once_patterns_run_out_of_time_the_other_values_pass_unchecked(desk):
    slow = '<xs:simpleType name="Slow"><xs:restriction base="xs:string"><xs:pattern value="(a|aa)+"/>'
    source = document(
        reply=sequence('<xs:element name="v" type="t:Slow" maxOccurs="unbounded"/>'),
        declarations=f"{slow}</xs:restriction></xs:simpleType>",
    )
    values = ["a" * 200 + "!", "plainly no match"]
    reply = desk.receive(source, f"<t:Out>{''.join(f'<v>{value}</v>' for value in values)}</t:Out>")
    assert reply.result == {"v": values}
    assert reply.warnings == [
        "A value was not checked against its pattern, because the patterns took too long. [unchecked_pattern] (2 times)"
    ]


def test_lists_of_undeclared_repeats_count_as_levels(desk):
    def nested(levels):
        return "<t:Out>" + "<a/><a>" * levels + "x" + "</a>" * levels + "</t:Out>"

    assert desk.receive(OPEN, nested(100)).result["a"][0] == ""
    with pytest.raises(ReplyTooLarge, match="more than 200 levels"):
        desk.receive(OPEN, nested(101))
