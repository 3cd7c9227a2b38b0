"""Random schemas and values: a request is valid for libxml2, and decodes to the values that made it."""

import asyncio
import itertools
import json
import string

import jsonschema
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

from bridge.backends.interface import CallError
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.reply.type_lookup import TypeLookups
from bridge.backends.soap.wire.messages import Response, SoapCall
from bridge.backends.soap.wire.zeep_client import ZeepClient
from bridge.backends.soap.wsdl.operations import read_service
from bridge.backends.soap.wsdl.sources import SourceFile, Sources
from bridge.contract.examples import example
from bridge.contract.json_schema import json_schema
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments
from bridge.settings import LimitSettings
from tests.backends.soap.canned import XML, element, envelope, schema, sequence, wsdl
from tests.contract.profile import assert_fits_profile

SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
TEXT = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]) | st.sampled_from("\r\n\t<&]>"), max_size=8
)


def restriction(base, **facets):
    parts = [f'<xs:{name} value="{each}"/>' for name, value in facets.items() for each in str(value).split("¦")]
    return f'<xs:restriction base="xs:{base}">{"".join(parts)}</xs:restriction>'


SIMPLE = {
    "Text": (restriction("string"), TEXT),
    "Short": (restriction("string", minLength=5, maxLength=6), st.text(string.ascii_letters, min_size=5, max_size=6)),
    "Code": (
        restriction("string", pattern=r"[A-Z-[IO]]{2}-\d+"),
        st.from_regex(r"[A-H]{2}-[0-9]{1,4}", fullmatch=True),
    ),
    "Level": (restriction("token", enumeration="low¦very high"), st.sampled_from(["low", "very high"])),
    "Flag": (restriction("boolean"), st.booleans()),
    "Big": (restriction("long"), st.integers(-(2**63), 2**63 - 1).map(lambda n: n if abs(n) <= 2**53 else str(n))),
    "Range": (restriction("int", minExclusive=5, maxInclusive=9), st.integers(6, 9)),
    "Money": (
        restriction("decimal", totalDigits=20, fractionDigits=2),
        st.from_regex(r"-?[0-9]{1,18}\.[0-9]{2}", fullmatch=True),
    ),
    "Real": (restriction("double"), st.floats(allow_nan=False, allow_infinity=False)),
    "Day": (restriction("date"), st.dates().map(lambda day: f"{day.isoformat()}+02:00")),
    "Moment": (restriction("dateTime"), st.datetimes().map(lambda moment: moment.isoformat())),
    "Bytes": (restriction("hexBinary"), st.binary(max_size=4).map(bytes.hex)),
    "Numbers": ('<xs:list itemType="xs:byte"/>', st.lists(st.integers(-128, 127), max_size=3)),
    "Either": ('<xs:union memberTypes="xs:int xs:date"/>', st.integers(-9, 9) | st.just("2024-01-31")),
}
DECLARED = "".join(f'<xs:simpleType name="{name}">{body}</xs:simpleType>' for name, (body, _) in SIMPLE.items())
OCCURS = st.sampled_from([(1, 1), (1, 1), (0, 1), (0, "unbounded"), (2, 3)])


class Invention:
    """Draws a schema. Each part comes as its XSD and a function that draws a value for it."""

    def __init__(self, draw):
        self.draw = draw
        self.names = (f"n{number}" for number in itertools.count())
        self.types = []

    def simple(self):
        name = self.draw(st.sampled_from(sorted(SIMPLE)))
        return f"t:{name}", lambda: self.draw(SIMPLE[name][1])

    def complex(self, depth):
        name, attribute, (kind, attribute_value) = next(self.names), next(self.names), self.simple()
        group, members = self.group(depth)
        self.types.append(
            f'<xs:complexType name="{name}">{group}<xs:attribute name="{attribute}" type="{kind}"/></xs:complexType>'
        )
        sub, (extra, extra_members) = next(self.names), self.group(0)
        extension = f'<xs:complexContent><xs:extension base="t:{name}">{extra}</xs:extension></xs:complexContent>'
        self.types.append(f'<xs:complexType name="{sub}">{extension}</xs:complexType>')

        def value():
            own = members() | ({attribute: attribute_value()} if self.draw(st.booleans()) else {})
            return own | ({"_type": sub, **extra_members()} if self.draw(st.booleans()) else {})

        return f"t:{name}", value

    def element(self, depth, occurs=OCCURS):
        name, (least, most), nillable = next(self.names), self.draw(occurs), self.draw(st.booleans())
        kind, value = self.complex(depth - 1) if depth and self.draw(st.booleans()) else self.simple()
        form = self.draw(st.sampled_from(["qualified", "unqualified"]))

        def members():
            count = self.draw(st.integers(least, 3 if most == "unbounded" else most))
            values = [None if nillable and self.draw(st.booleans()) else value() for _ in range(count)]
            return {name: values[0] if most == 1 else values} if values else {}

        bounds = f'minOccurs="{least}" maxOccurs="{most}" nillable="{str(nillable).lower()}"'
        return f'<xs:element name="{name}" type="{kind}" form="{form}" {bounds}/>', members

    def group(self, depth):
        kind = self.draw(st.sampled_from(["sequence", "choice"]))
        if self.draw(st.integers(0, 4)) == 0:
            return self.repeated_group(kind)
        nested = st.booleans() if depth else st.just(False)
        parts = [
            self.group(depth - 1) if self.draw(nested) else self.element(depth)
            for _ in range(self.draw(st.integers(1, 3)))
        ]
        least = self.draw(st.integers(0, 1))

        def members():
            chosen = parts if kind == "sequence" else [self.draw(st.sampled_from(parts))]
            return {k: v for _, part in chosen for k, v in part().items()} if least or self.draw(st.booleans()) else {}

        return f'<xs:{kind} minOccurs="{least}">{"".join(xsd for xsd, _ in parts)}</xs:{kind}>', members

    def repeated_group(self, kind):
        parts = [self.element(0, st.just((1, 1))) for _ in range(2)]

        def members():
            lists = {}
            for _ in range(self.draw(st.integers(2, 4))):
                for _, part in parts if kind == "sequence" else [self.draw(st.sampled_from(parts))]:
                    for key, value in part().items():
                        lists.setdefault(key, []).append(value)
            return lists

        return f'<xs:{kind} minOccurs="2" maxOccurs="4">{"".join(xsd for xsd, _ in parts)}</xs:{kind}>', members


class Echo:
    """An operation whose reply is of the same element as its request."""

    def __init__(self, declarations):
        url, text = "http://127.0.0.1:1/", wsdl(declarations, reply='<part name="body" element="t:In"/>')
        service = read_service(url, Sources(None, LimitSettings(), 1, {url: SourceFile(text.encode(), url)}))
        self.contract, self.binding = service.contract, service.bindings["Do"]
        self.operation = self.contract.operations["Do"]
        self.zeep = ZeepClient(service)
        self.judge = etree.XMLSchema(etree.fromstring(schema(declarations)))

    def check(self, value):
        return Checker(self.contract, 200).check(self.operation.input, value)

    def send(self, checked):
        async def echo(sent, _):
            return Response(200, XML, sent, "")

        body = asyncio.run(self.zeep.send(SoapCall("Do", checked, "", echo, {}))).body
        self.judge.assertValid(etree.fromstring(body)[0][0])
        return self.receive(body)

    def receive(self, body):
        response, lookups = Response(200, XML, body, ""), TypeLookups(self.contract)
        return read_reply(response, self.operation.output, self.binding.output, lookups, LimitSettings())


def invent(data):
    invention = Invention(data.draw)
    kind, value = invention.complex(2)
    return Echo(f'{DECLARED}{"".join(invention.types)}<xs:element name="In" type="{kind}"/>'), value


@SEEDED
@given(st.data())
def test_valid_values_make_valid_requests_that_decode_to_themselves(data):
    echo, draw_value = invent(data)
    value = draw_value()
    checked = echo.check(value)
    reply = echo.send(checked)
    assert json.dumps(checked, sort_keys=True) == json.dumps(value, sort_keys=True)
    assert (json.dumps(reply.result, sort_keys=True), reply.warnings) == (json.dumps(value, sort_keys=True), [])


@settings(SEEDED, max_examples=60)
@given(st.data())
def test_examples_fit_both_the_schema_and_libxml2(data):
    echo, _ = invent(data)
    published = json_schema(echo.contract, echo.operation.input).json
    assert_fits_profile(published)
    for full in (False, True):
        value = example(echo.contract, echo.operation.input, full=full)
        jsonschema.validate(value, published)
        assert echo.send(echo.check(value)).warnings == []


@SEEDED
@given(st.data())
def test_whatever_passes_the_check_is_valid(data):
    echo, draw_value = invent(data)
    mixed = draw_value() | draw_value()
    for key in data.draw(st.lists(st.sampled_from(sorted(mixed) or ["x"]), max_size=2)):
        mixed[key] = data.draw(st.recursive(st.none() | st.integers() | st.floats() | TEXT, st.lists, max_leaves=3))
    try:
        checked = echo.check(mixed)
    except InvalidArguments as error:
        assert error.problems
    else:
        assert echo.send(checked).result == checked


ECHO = Echo(element("In", sequence(a="int", b="string", c="anyType")))
SOUND = envelope(
    '<t:In><a>1</a><b>x</b><c xsi:type="enc:Array" enc:arrayType="xs:int[1]" id="c"><i href="#c"/></c></t:In>'
)


@settings(SEEDED, max_examples=500)
@given(
    st.integers(150, len(SOUND)),
    st.integers(0, 12),
    st.binary(max_size=4) | st.sampled_from([b"<a>", b"&#", b"]]>", b'"']),
)
def test_a_damaged_reply_is_json_or_a_call_error(start, length, noise):
    try:
        reply = ECHO.receive(SOUND[:start] + noise + SOUND[start + length :])
    except CallError as error:
        assert str(error)
    else:
        assert json.loads(json.dumps(reply.result, allow_nan=False, ensure_ascii=False).encode()) == reply.result


def test_a_strict_wildcard_is_filled_with_a_declared_element():
    """.NET declares a parameter of type XmlNode so."""
    node = element("In", sequence("<xs:any/>"))
    echo = Echo(node + node.replace('"In"', '"Result" nillable="true"'))
    assert echo.send(echo.check(example(echo.contract, echo.operation.input))).result == {"Result": None}
