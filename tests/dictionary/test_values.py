from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bridge import Codes, Dictionary, Exchange, Field, Money, PackedDate, Probe, Procedure, Table
from bridge.dictionary.codec import decode, encode
from bridge.dictionary.markdown import render
from bridge.errors import InvalidArguments
from bridge.json_values import to_json_result, to_json_value

PAY = Procedure(
    "Pay",
    "Pays.",
    writes=True,
    takes={"Sum/Cents": Field("amount", "", Money()), "Sum/Kind": Field("kind", "", Codes({"C": "cash"}))},
)


@given(st.integers(-(10**40), 10**40), st.integers(0, 9))
def test_money_is_exact_both_ways_at_any_size(units, places):
    amount = Money(places).from_wire(units)
    assert Money(places).to_wire(amount) == units
    assert int(to_json_value(amount).replace(".", "")) == units


@given(st.dates())
def test_a_date_comes_back_as_it_went(day):
    assert PackedDate().from_wire(PackedDate().to_wire(day)) == day


@pytest.mark.parametrize("amount", [Decimal("0.001"), Decimal("NaN"), 0.1, True, "1", Decimal(f"1{'0' * 30}.001")])
def test_an_amount_is_refused_rather_than_rounded(amount):
    with pytest.raises(InvalidArguments, match="amount needs"):
        encode(PAY, {"amount": amount})


def test_a_time_of_day_is_not_dropped_silently():
    with pytest.raises(ValueError, match="needs a date"):
        PackedDate().to_wire(datetime(2031, 1, 1, 12))


def test_fields_find_their_nested_places_and_none_is_left_out():
    assert encode(PAY, {"amount": Decimal("12.5"), "kind": "cash"}) == {"Sum": {"Cents": 1250, "Kind": "C"}}
    assert encode(PAY, {"amount": 0, "kind": None}) == {"Sum": {"Cents": 0}}
    assert decode(PAY.takes, {"Sum": {"Cents": "-5"}}, []) == {"amount": Decimal("-0.05"), "kind": None}


@pytest.mark.parametrize(
    ("kind", "raw", "kept"),
    [
        (Money(), "12.50", "12.50"),
        (Money(), True, "True"),
        (PackedDate(), 0, "0"),
        (Codes({"A": "active"}), "a", "unknown (a)"),
    ],
)
def test_a_value_that_does_not_fit_is_kept_with_a_warning(kind, raw, kept):
    warnings = []
    assert decode({"F": Field("value", "", kind)}, {"F": raw}, warnings) == {"value": kept}
    assert repr(raw) in warnings[0]


def test_plain_json_loses_no_digit():
    values = [2**53, 2**53 + 1, Decimal("1E-7"), date(2031, 3, 5)]
    assert to_json_value(values) == [2**53, "9007199254740993", "0.0000001", "2031-03-05"]


@pytest.mark.parametrize(
    ("own", "merged"),
    [
        (["low stock", "odd date"], ["low stock", "odd date"]),
        ("low stock", ["low stock", "odd date"]),
        ([{"code": 7}], [{"code": 7}, "odd date"]),
        (0, [0, "odd date"]),
        (None, ["odd date"]),
    ],
)
def test_a_tools_own_warnings_are_kept_whole_beside_the_bridges(own, merged):
    assert to_json_result({"warnings": own}, ["odd date"] * 2) == {"warnings": merged}


@given(
    st.lists(st.sampled_from(["<script>", "|", "\n# ", "[x](y)", "`", "``", "\\", "*", "&lt;", "a", " "])).map("".join)
)
def test_hostile_words_stay_text_on_the_page(words):
    probe = Probe("p", words, [Exchange(words, {words: words}, words)])
    table = Table("t", words, {words: Field(words, words, probe=probe)})
    html = MarkdownIt("commonmark").enable("table").render(render(Dictionary("d", words, tables=[table])))
    assert ("<script" in html, html.count("<h1"), html.count("<a "), html.count("<td")) == (False, 1, 1, 5)
