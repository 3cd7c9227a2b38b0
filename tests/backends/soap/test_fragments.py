"""XML text under `_any`, and other arguments that put many attributes or namespaces on one element."""

import pytest

from bridge.errors import InvalidArguments
from tests.backends.soap.canned import document, sequence

SOURCE = document(
    sequence('<xs:element name="names" type="t:Names" minOccurs="0"/><xs:any minOccurs="0" maxOccurs="unbounded"/>'),
    declarations='<xs:simpleType name="Names"><xs:list itemType="xs:QName"/></xs:simpleType>',
)


def repeated(template, count):
    return [template.replace("#", str(number)) for number in range(count)]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"_any": "<a><b {}/></a>".format(" ".join(repeated('a#="1"', 1001)))}, "1,000 attributes"),
        ({"_any": "<a {0}><b {0}/></a>".format(" ".join(repeated('xmlns:p#="urn:#"', 501)))}, "1,000 namespace"),
        ({"names": repeated("{urn:#}a", 1001)}, "1,000 namespaces"),
    ],
)
def test_too_many_on_one_element_are_refused(desk, arguments, says):
    with pytest.raises(InvalidArguments, match=says):
        desk.send(SOURCE, arguments)


def test_siblings_may_each_declare_a_namespace(desk):
    (sent,) = desk.send(SOURCE, {"_any": "".join(repeated('<a xmlns="urn:#"/>', 1500))})
    assert [each.tag for each in sent] == repeated("{urn:#}a", 1500)


def test_a_fragment_keeps_its_prefixes_and_its_empty_default_namespace(desk):
    fragment = '<a xmlns="urn:a" xmlns:p="urn:p" xmlns:q="urn:p"><q:b kind="p:T"><c xmlns=""/></q:b></a>'
    outer, middle, inner = desk.send(SOURCE, {"_any": fragment})[0][0].iter()
    assert (outer.tag, middle.prefix, middle.nsmap["p"], inner.tag) == ("{urn:a}a", "q", "urn:p", "c")
