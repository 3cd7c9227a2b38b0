from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge import Codes, Field, PackedDate, Procedure
from bridge.dictionary.codec import decode, encode
from bridge.dictionary.date_forms import DATE_FORMS


@pytest.mark.parametrize("form", DATE_FORMS)
@settings(derandomize=True, max_examples=15)
@given(st.datetimes(datetime(1950, 1, 1), datetime(2049, 12, 31)))
def test_each_form_is_exact_both_ways_as_text_and_as_a_number(form, moment):
    moment = moment.replace(second=0, microsecond=0, tzinfo=UTC if "epoch" in form else None)
    value, kind = moment if DATE_FORMS[form].has_time else moment.date(), PackedDate(form)
    text = kind.to_wire(value)
    assert kind.from_wire(text) == value
    if text.isdigit():
        assert kind.from_wire(int(text)) == value


@pytest.mark.parametrize(
    ("kind", "value", "problem"),
    [
        (PackedDate("YYMMDD"), date(1949, 12, 31), "holds exactly"),
        (PackedDate("YYYYMMDDhhmm"), datetime(2031, 1, 1, 0, 0, 5), "holds exactly"),
        (PackedDate("YYYYMMDDhhmm"), date(2031, 1, 1), "date and time"),
        (PackedDate("YYYYMMDDhhmm"), datetime(2031, 1, 1, tzinfo=UTC), "without a zone"),
        (PackedDate("epoch seconds"), datetime(2031, 1, 1), "needs a time zone"),
        (PackedDate(none=[99991231]), date.max, "as no date"),
    ],
)
def test_a_date_that_would_come_back_as_another_is_refused(kind, value, problem):
    with pytest.raises(ValueError, match=problem):
        kind.to_wire(value)


@pytest.mark.parametrize("raw", [0, "0000000", "  ", 9999999])
def test_no_date_is_none_however_it_is_padded(raw):
    warnings, field = [], Field("day", "", PackedDate("CYYMMDD", none=[0, "", "9999999"]))
    assert (decode({"D": field}, {"D": raw}, warnings), warnings) == ({"day": None}, [])


@pytest.mark.parametrize(("form", "raw"), [("YYYYMMDD", 240131), ("CYYMMDD", 1240230), ("YYDDD", ""), ("YYDDD", 23366)])
def test_digits_that_are_no_date_in_the_form_are_not_read_as_one(form, raw):
    with pytest.raises(ValueError, match=f"not a date as {form}"):
        PackedDate(form).from_wire(raw)


@pytest.mark.parametrize("arguments", [{"form": "yyyymmdd"}, {"none": "00000000"}, {"none": 0}])
def test_a_wrong_declaration_is_refused(arguments):
    with pytest.raises(ValueError, match=r"not a form|needs a list"):
        PackedDate(**arguments)


def test_codes_may_be_numbers():
    kind = Codes({10: "open", "07": "held"})
    assert [kind.from_wire(raw) for raw in (10, "10", 7, "07")] == ["open", "open", "held", "held"]
    assert [kind.to_wire("open"), kind.to_wire("held")] == [10, "07"]
    with pytest.raises(ValueError, match="does not know"):
        kind.from_wire("7")


def test_a_default_is_sent_only_in_place_of_no_value():
    takes = {"Q/Since": Field("since", "", PackedDate(none=[0]))}
    search = Procedure("Search", "", writes=False, takes=takes, defaults={"Q/Since": 0})
    assert encode(search, {}) == encode(search, {"since": None}) == {"Q": {"Since": 0}}
    assert encode(search, {"since": date(2031, 1, 2)}) == {"Q": {"Since": "20310102"}}
    with pytest.raises(ValueError, match="takes nothing"):
        Procedure("Search", "", writes=False, defaults={"Q": 0})


def test_the_manual_names_every_form():
    manual = (Path(__file__).parents[2] / "docs/reference/toolset-api.md").read_text("utf-8")
    assert [form for form in DATE_FORMS if f"`{form}`" not in manual] == []
