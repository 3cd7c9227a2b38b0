"""Long lists of rows, which are decoded while the reply is still being parsed."""

import datetime
import gc
import itertools
from random import Random

import pytest

from bridge.backends.interface import ReplyTooLarge
from bridge.backends.soap.reply import reader
from bridge.backends.soap.reply.decoder import Decoder
from bridge.contract.values.lexical import InvalidValue, lexical_matcher, parser
from tests.backends.soap.canned import document, sequence

NOTE = '<xs:element name="note" type="xs:string" minOccurs="0" nillable="true"/>'
PLACE = f'<xs:element name="place" minOccurs="0"><xs:complexType>{sequence(x="int")}</xs:complexType></xs:element>'
ROW = f"<xs:complexType>{sequence(NOTE + PLACE, n='int', paid='boolean', div='string', day='date')}</xs:complexType>"
ROWS = document(reply=sequence(f'<xs:element name="row" maxOccurs="unbounded">{ROW}</xs:element>'))
PLAIN = "<row><n>{n}</n><paid>1</paid><div>a &amp; {n}<![CDATA[<b>]]>é<!-- -->z</div><day>2024-02-29</day></row>"
HABITS = {
    "plain": ("", ""),
    "optional": ("<n>", "<note>hello</note><n>"),
    "empty": ("<n>", "<note/><n>"),
    "nil": ("<n>", '<note xsi:nil="true"/><n>'),
    "nested": ("<n>", "<place><x>4</x></place><n>"),
    "misfit": ("<paid>1", "<paid>Y"),
    "blank": ("<paid>1", "<paid>"),
    "indented": ("<paid>", "\n  <paid> "),
    "attribute": ("<n>", '<n unit="kg">'),
    "markup": ("</div>", "<i>x</i>y</div>"),
    "reordered": ("</row>", "<note>last</note></row>"),
}
BREACHES = {
    "missing": ("<paid>1</paid>", ""),
    "twice": ("<paid>", "<paid>0</paid><paid>"),
    "one for another": ("<n>", "<note>a</note><note>b</note><n>"),
    "unknown": ("<n>", "<extra>1</extra><n>"),
    "other namespace": ("<paid>1</paid>", "<t:paid>1</t:paid>"),
    "row attribute": ("<row>", '<row id="7">'),
    "text in a row": ("<paid>", "loose<paid>"),
    "text between rows": ("</row>", "</row>loose"),
    "other row": ("</row>", "</row><total>3</total>"),
}


@pytest.mark.parametrize(("kind", "time"), [("date", ""), ("dateTime", "T10:00:00Z")])
def test_a_date_fits_exactly_when_the_calendar_has_it(kind, time):
    for year, month, day in itertools.product((999, 1900, 2000, 2023, 2024), range(14), range(33)):
        text = f"{year:04}-{month:02}-{day:02}{time}"
        try:
            datetime.date(year, month, day)
        except ValueError:
            with pytest.raises(InvalidValue):
                parser(kind)(text)
        else:
            assert parser(kind)(text) == text


def test_a_decimal_fits_exactly_when_it_has_the_lexical_form():
    random = Random(0)
    for _ in range(3000):
        text = "".join(random.choices("019..+- e_\u0663\u00b2", k=random.randrange(5)))
        if lexical_matcher("decimal")(text.strip()):
            assert parser("decimal")(text) == text.strip()
        else:
            with pytest.raises(InvalidValue):
                parser("decimal")(text)


def both_ways(desk, monkeypatch, habits, seed):
    """A reply that was decoded chunk by chunk, once it has been compared with the same reply decoded whole."""
    random, drain, freed = Random(seed), Decoder.drain, []
    rows = [
        PLAIN.format(n=n).replace(*(random.choice(habits) if n != 200 and random.random() < 0.1 else ("", "")))
        for n in range(400)
    ]
    monkeypatch.setattr(Decoder, "drain", lambda *args: freed.append(drain(*args)) or freed[-1])
    whole = desk.receive(ROWS, f"<t:Out>{''.join(rows)}</t:Out>")
    assert not freed
    monkeypatch.setattr(reader, "_CHUNK", random.randrange(4000, 9000))
    chunked = desk.receive(ROWS, f"<t:Out>{''.join(rows)}</t:Out>")
    assert (chunked.result, sorted(chunked.warnings)) == (whole.result, sorted(whole.warnings))
    return chunked, sum(freed)


@pytest.mark.parametrize("habit", HABITS)
def test_rows_decoded_during_parsing_give_the_same_result(desk, monkeypatch, habit):
    reply, freed = both_ways(desk, monkeypatch, [HABITS[habit]], habit)
    assert freed > 300
    assert reply.result["row"][200] == {"n": 200, "paid": True, "div": "a & 200<b>éz", "day": "2024-02-29"}


@pytest.mark.parametrize("breach", BREACHES)
def test_rows_that_break_the_contract_lose_nothing_and_warn(desk, monkeypatch, breach):
    assert both_ways(desk, monkeypatch, [BREACHES[breach]], breach)[0].warnings


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_habits_reads_the_same(desk, monkeypatch, seed):
    assert both_ways(desk, monkeypatch, list(HABITS.values()), seed)[1] > 300


def test_full_collections_wait_for_a_large_reply_and_resume_even_if_it_is_refused(desk, monkeypatch):
    usual, seen = gc.get_threshold(), []

    def refuse(*_):
        seen.append(gc.get_threshold())
        raise ReplyTooLarge("too large")

    monkeypatch.setattr(Decoder, "drain", refuse)
    with pytest.raises(ReplyTooLarge):
        desk.receive(ROWS, f"<t:Out>{PLAIN * 1000}</t:Out>")
    [(young, middle, old)] = seen
    assert (young, middle) == usual[:2]
    assert old > usual[2]
    assert gc.get_threshold() == usual


@pytest.mark.parametrize("stated", ["xs:int", "xs:string", "t:NoSuchType", "int"])
def test_a_simple_value_is_read_by_its_declared_type_whatever_simple_type_it_states(desk, stated):
    row = PLAIN.format(n=7).replace("<n>", f'<n xsi:type="{stated}">')
    reply = desk.receive(ROWS, f"<t:Out>{row}</t:Out>")
    assert (reply.result["row"][0]["n"], reply.warnings) == (7, [])
