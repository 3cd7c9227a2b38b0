"""Spellings of one value share a canonical form, and different values never do."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from bridge.contract.model import ContractField, ListOf, MapOf, OneOf, RecordType, Scalar
from bridge.contract.values.canonical import canonical_arguments, canonical_value
from tests.backends.python.repositories import settings_for
from tests.backends.soap.auth import shop
from tests.contract.built import ROOT, check, contract
from tests.in_process import calling

QUICK = settings(max_examples=50)
DECIMALS = st.builds(
    "{}{}.{}".format,
    st.sampled_from(["", "+", "-"]),
    st.text("0015", min_size=1, max_size=40),
    st.text("005", max_size=40),
)
ZONES = st.integers(-14 * 4, 14 * 4).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))
DECIMAL_OR_BLANK = OneOf(("decimal", "Blank"))


def canonical(type_, value, **options):
    built = contract(RecordType((ContractField("v", "T", **options),)), T=type_, Blank=Scalar("string", choices=("",)))
    return canonical_arguments(built, ROOT, check(built, {"v": value}))["v"]


@QUICK
@given(DECIMALS, st.integers(0, 3), st.integers(0, 3))
@example("-0.0", 0, 0)
@example("1." + "0" * 35 + "1", 1, 1)
def test_a_decimal_has_one_form_and_that_keeps_its_exact_value(text, leading, trailing):
    sign = "-" if Fraction(text) < 0 else "+"
    respelt = sign + "0" * leading + text.lstrip("+-") + "0" * trailing
    forms = {canonical(Scalar("decimal"), each) for each in (text, respelt, respelt.rstrip("."))}
    (form,) = forms | {canonical_value(Decimal(respelt))}
    assert Fraction(form) == Fraction(text)


@QUICK
@given(MOMENTS, ZONES, st.sampled_from([timedelta(microseconds=10), timedelta(seconds=1), timedelta(hours=1)]))
def test_a_moment_is_the_same_in_every_zone_and_differs_from_the_next(moment, zone, step):
    spellings = moment.isoformat(), moment.astimezone(zone).isoformat(timespec="microseconds")
    first, second, later = (canonical(Scalar("dateTime"), each) for each in (*spellings, (moment + step).isoformat()))
    assert first == second != later
    assert canonical_value(moment) == canonical_value(moment.astimezone(zone)) != canonical_value(moment + step)


@pytest.mark.parametrize(
    ("type_", "one", "other"),
    [
        (Scalar("decimal"), 100, "100.00"),
        (Scalar("integer", patterns=(r"\d+",)), "007", 7),
        (Scalar("integer"), 2**60, f"+0{2**60}"),
        (Scalar("float", patterns=(r"\d\.\d+",)), "1.50", "1.5"),
        (Scalar("boolean"), "1", True),
        (Scalar("hexBinary"), "0aff", "0AFF"),
        (Scalar("time"), "09:30:00.0+00:00", "09:30:00Z"),
        (Scalar("string", whitespace="collapse"), " a  b", "a b"),
        (DECIMAL_OR_BLANK, "12.50", 12.5),
        (OneOf(("integer", "date")), "07", 7),
        (ListOf("decimal"), ["1.0", "2"], [1, "2.00"]),
        (MapOf("decimal"), {"a": "1.0"}, {"a": 1}),
        (RecordType((ContractField("x", "decimal", max=None),)), {"x": ["1.0"]}, {"x": 1}),
    ],
)
def test_spellings_of_one_value_are_the_same_at_any_depth(type_, one, other):
    assert repr(canonical(type_, one)) == repr(canonical(type_, other))


@pytest.mark.parametrize(
    ("type_", "one", "other"),
    [
        (Scalar("string"), "12.50", "12.5"),
        (Scalar("string"), "a  b", "a b"),
        (Scalar("string", whitespace="collapse"), "a\u00a0b", "a b"),
        (Scalar("dateTime"), "2024-01-31T09:30:00", "2024-01-31T09:30:00Z"),
        (OneOf(("integer", "string")), "007", "7"),
        (DECIMAL_OR_BLANK, "", 0),
        (ListOf("decimal"), [1, 2], [2, 1]),
    ],
)
def test_texts_that_may_mean_different_things_stay_apart(type_, one, other):
    assert canonical(type_, one) != canonical(type_, other)


def test_a_curated_value_counts_with_the_fields_that_its_dump_leaves_out():
    @dataclass
    class Line:
        price: Decimal

    class Payment(BaseModel):
        lines: list[Line]
        account: str = Field(exclude=True)

    payment = Payment(lines=[Line(Decimal("1.0E+2"))], account="A1")
    assert canonical_value(payment) == {"lines": [{"price": "100"}], "account": "A1"}


def test_a_write_in_another_spelling_is_the_same_write_and_is_sent_as_first_spelt(bench):
    service = bench.shop()
    call = bench.bridge(service, wsdl=shop.contract({"Get": "", "Put": shop.field("price", "xs:decimal")}))
    call("put", price="7.10", idempotency_key="k")
    assert call("put", price=7.1, idempotency_key="k")["replayed"]
    assert call("put", price="+07.1")["error"] == "possible_duplicate"
    assert [shop.text_at(request, "Body/Put/price") for request in service.requests] == ["7.10"]


def test_so_is_a_call_of_a_python_function(tmp_path):
    code = "from decimal import Decimal\ndef post(price: Decimal, rate: float): return 1"
    with calling(settings_for(tmp_path, code, {"tools": {"write": ["post"]}})) as call:
        assert call("post", price="7.10", rate=2)["outcome"] == "applied"
        assert call("post", price=7.1, rate=2.0)["error"] == "possible_duplicate"
