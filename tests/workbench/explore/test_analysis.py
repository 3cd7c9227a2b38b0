"""What recorded calls alone show, and what only looks like it."""

from datetime import UTC, date, datetime, timedelta
from random import Random

import pytest

from bridge.contract.model import Contract
from bridge.dictionary.date_forms import DATE_FORMS, Count
from bridge.workbench.explore.discover import discover
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed import corpus as corpus_module
from bridge.workbench.explore.observed.corpus import Corpus
from bridge.workbench.explore.observed.fault_codes import fault_code
from bridge.workbench.explore.observed.names import Names, are_alike
from bridge.workbench.recording.call import RecordedCall, RecordedFault

TODAY = date(2031, 5, 17)
SEEDS = range(3)


def analysed(calls):
    corpus = Corpus(Names(Contract({}, {})))
    corpus.add_recording(calls)
    return discover(corpus, {}, TODAY)[0]


def found(calls, kind):
    return {" ".join(map(str, each.places)): each for each in analysed(calls).findings if each.kind == kind}


def listing(name="L", **columns):
    rows = [
        {"K": f"K{n:03}", **dict(zip(columns, row, strict=True))}
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return RecordedCall(name, {}, {"R": rows})


def days(random, count=40):
    return [TODAY - timedelta(random.randrange(900)) for _ in range(count)]


@pytest.mark.parametrize(
    "form", [form for form in DATE_FORMS if not form.startswith(("days since 1900", "days since 1899"))]
)
def test_each_form_of_date_is_told_from_the_others(form):
    rule = DATE_FORMS[form]
    for random in map(Random, SEEDS):
        moments = days(random)
        if rule.has_time:
            zone = UTC if isinstance(rule, Count) else None
            moments = [
                datetime(*day.timetuple()[:3], random.randrange(24), random.randrange(60), tzinfo=zone)
                for day in moments
            ]
        texts = [rule.format(each) for each in moments]
        as_numbers = all(map(str.isdigit, texts)) and random.random() < 0.5
        values = [*map(int, texts), 0, 0] if as_numbers else [*texts, "0", "0"]
        finding = found([listing(V=values)], "date")["L.out.R.V"]
        assert (finding.form, finding.none) == (form, (values[-1],))


@pytest.mark.parametrize(
    "values",
    [
        [f"{day:02}/{month:02}/2030" for day in (1, 5, 9, 12) for month in (1, 5, 9, 12)],
        [(day - date(1899, 12, 30)).days for day in days(Random(1))],
    ],
)
def test_a_date_that_fits_two_forms_is_not_converted_but_asked_about(values):
    discoveries = analysed([listing(V=values)])
    assert [each.form for each in discoveries.findings if each.kind == "date"] == [None]
    assert any(" or " in each.text for each in discoveries.questions)


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.randint(20_100_000, 20_309_999),  # an article number
        lambda random: random.randint(1_000_000_000, 1_999_999_999),  # a phone number
        lambda random: random.randint(10_000, 99_999),  # a postcode
        lambda random: random.randint(110_000, 131_999),  # a ledger account
        lambda random: random.randint(1, 12),  # a quantity
        lambda random: random.randint(1, 40) * 250,  # grams
        lambda random: random.choice(["Leeds", "York", "Hull"]),
    ],
)
def test_ordinary_values_give_no_finding(draw):
    for random in map(Random, SEEDS):
        assert analysed([listing(V=[draw(random) for _ in range(60)])]).findings == []


def test_a_rare_code_is_in_the_set_and_a_line_number_is_no_code():
    lines = [
        RecordedCall("N", {"P": f"K{n}"}, {"R": [{"A": line, "B": n * 77 + line} for line in range(1, 2 + n % 3)]})
        for n in range(20)
    ]
    codes = found([listing(V=["A"] * 30 + ["H"] * 5 + ["X"], W=[10, 20, 90] * 12), *lines], "code")
    assert {place: each.values for place, each in codes.items()} == {
        "L.out.R.V": ("A", "H", "X"),
        "L.out.R.W": (10, 20, 90),
    }


def test_the_price_is_the_factor_that_the_catalogue_holds_even_if_quantities_are_larger():
    random = Random(1)
    prices = [random.randint(51, 400) for _ in range(20)]
    items = [random.randrange(20) for _ in range(60)]
    quantities = [random.randint(500, 9000) for _ in items]
    amounts = [prices[item] * quantity for item, quantity in zip(items, quantities, strict=True)]
    lines = RecordedCall(
        "N", {}, {"R": [{"I": f"K{i:03}", "Q": q, "A": a} for i, q, a in zip(items, quantities, amounts, strict=True)]}
    )
    assert found([listing(P=prices), lines], "money").keys() == {"L.out.R.P", "N.out.R.A"}


def test_a_sum_alone_shows_money_only_if_its_parts_are_large():
    random = Random(4)
    start = [random.randint(1000, 9000) for _ in range(40)]
    for largest, expected in ((140, 0), (5000, 3)):  # what a meter has counted, and a payment
        added = [random.randint(6, largest) for _ in start]
        calls = [listing(A=start, B=added, C=list(map(sum, zip(start, added, strict=True))))]
        assert len(found(calls, "money")) == expected


@pytest.mark.parametrize(("scale", "decimals"), [(1, 2), (10, 3), (100, 4)])
def test_endings_show_money_and_its_decimals(scale, decimals):
    random = Random(2)
    prices = [(random.randint(2, 90) * 100 + random.choice((99, 95, 50, 0))) * scale for _ in range(30)]
    assert found([listing(P=prices)], "money")["L.out.R.P"].decimals == decimals


def test_a_key_is_found_although_the_backend_also_takes_it_as_a_decimal():
    calls = [
        RecordedCall("G", {"P": spelt}, {"K": n, "T": f"name {n}", "U": f"town {n}"})
        for n in range(1, 9)
        for spelt in (str(n), f"{n}.0")
    ]
    assert found(calls, "link").keys() == {"G.out.K G.in.P"}


def test_lines_that_repeat_their_documents_key_refer_to_it():
    def document(n):
        lines = [{"D": n, "T": f"line {n} {line}"} for line in range(2)]
        return RecordedCall("G", {"P": n}, {"K": n, **{name: f"{name} of {n}" for name in "ABCEFHI"}, "R": lines})

    [link] = found([document(n) for n in range(1, 30)], "link").values()
    assert ({*map(str, link.places)}, [*map(str, link.keys)]) == ({"G.in.P", "G.out.K", "G.out.R.D"}, ["G.out.K"])


def test_a_small_number_refers_to_the_table_that_it_runs_as_far_as():
    random = Random(3)
    tables = [
        RecordedCall(name, {}, {"R": [{"K": n, "T": f"{name} no {n}"} for n in range(1, size + 1)]})
        for name, size in (("A", 30), ("B", 70))
    ]
    columns = {
        name: [random.randint(1, highest) for _ in range(200)] for name, highest in (("X", 30), ("Y", 70), ("Q", 12))
    }
    assert found([*tables, listing(**columns)], "link").keys() == {"A.out.R.K L.out.R.X", "B.out.R.K L.out.R.Y"}


ROWS = [{"K": 3 * n + n % 2, "T": f"row {n}"} for n in range(1, 24)]


def pages(cursor, beside):
    """A client reads all the rows, five at a time."""
    starts = range(0, len(ROWS), 5)
    return [
        RecordedCall("L", {"P": cursor(at)} if at else {}, {"R": ROWS[at : at + 5], **beside(at + 5)}) for at in starts
    ]


@pytest.mark.parametrize(
    ("cursor", "beside", "style", "sign"),
    [
        (lambda at: ROWS[at - 1]["K"], lambda end: {"M": "YN"[end >= 23]}, "key", "flag"),
        (lambda at: at, lambda end: {"M": 23}, "offset", "total"),
        (lambda at: at // 5 + 1, lambda end: {}, "page", "full_page"),
        (lambda at: at // 5 + 1, lambda end: {"M": 5}, "page", "full_page"),  # a count of pages, not of rows
        (lambda at: f"T{at * 991}", lambda end: {"M": f"T{end * 991}" if end < 23 else "*END"}, "token", "token"),
    ],
)
def test_paging_is_found_in_a_clients_calls(cursor, beside, style, sign):
    finding = found(pages(cursor, beside), "paging")["L.in.P"]
    assert (finding.style, finding.more.by, finding.page_size) == (style, sign, 5)


def test_the_lines_of_orders_1_2_and_3_are_not_pages():
    calls = [
        RecordedCall("N", {"P": n}, {"R": [{"A": line, "B": n * 77 + line} for line in range(1, 5)]})
        for n in range(1, 9)
    ]
    assert not found(calls, "paging")


def test_a_list_that_may_be_cut_off_is_asked_about():
    [question] = analysed([RecordedCall("L", {}, {"R": ROWS[:20]})]).questions
    assert "cut off at 20 rows" in question.text


def test_a_failure_inside_a_normal_reply_is_a_fault_and_its_status_no_code():
    calls = [
        RecordedCall("G", {"P": row["K"]}, {"S": "00", **row, "U": row["K"] * 77, "V": f"v {row['K']}"}) for row in ROWS
    ]
    calls += [RecordedCall("G", {"P": key}, {"S": "12", "W": "KEY NOT ON FILE"}) for key in (500, 501)]
    discoveries = analysed([RecordedCall("L", {}, {"R": ROWS}), *calls])
    assert [(str(each.place), each.success) for each in discoveries.statuses if each.place.operation == "G"] == [
        ("G.out.S", "00")
    ]
    assert [each.summary for each in discoveries.findings if each.kind != "link"] == [
        "G gives 12 when G.in.P names no record."
    ]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (RecordedFault("Client.E404", "No"), "Client.E404"),
        (RecordedFault("Server", "ERR-1002 RECORD NOT FOUND SEGMENT 1"), "ERR-1002"),
        (RecordedFault("Server", "Part AB-77 is unknown (ORA-01403)"), "ORA-01403"),
        (RecordedFault("Server", "Run-time error 3021: No current record."), "3021"),
        (RecordedFault("Client", "-1^601^No entry"), "601"),
        (RecordedFault("AppError", "Sorry", detail={"info": {"errorCode": "x9"}}), "x9"),
        (RecordedFault("AppError", "Sorry"), "AppError"),
        (RecordedFault("Server", "Only 4500 left of AB-77."), "Only * left of"),
    ],
)
def test_a_faults_code_is_found_wherever_it_stands_and_never_in_what_it_quotes(fault, code):
    assert fault_code(fault, ["AB-77"]) == code


def test_a_sequence_shows_in_a_clients_writes_without_any_read():
    calls = []
    for number, key in enumerate(range(7001, 7021)):
        calls.append(RecordedCall("OPEN", {"C": f"C{number % 3}"}, {"ID": key}))
        calls += [RecordedCall("ADD", {"ID": key, "Q": line}, {}) for line in range(1 + number % 3)]
        calls.append(RecordedCall("DROP" if number % 6 == 5 else "POST", {"ID": key}, {}))
    assert list(found(calls, "sequence")) == ["OPEN ADD POST DROP"]
    assert list(found(calls, "link")) == ["OPEN.out.ID ADD.in.ID POST.in.ID DROP.in.ID"]


def test_a_long_recording_is_sampled_and_still_gives_up_its_last_code(monkeypatch):
    monkeypatch.setattr(corpus_module, "VALUES_KEPT_IN_ORDER", 500)
    monkeypatch.setattr(corpus_module, "VALUES_KEPT", 1000)
    calls = [
        RecordedCall("G", {"P": n}, {"K": n, "T": f"t {n}", "S": "Z" if n == 2999 else "AB"[n % 2]})
        for n in range(1, 3000)
    ]
    corpus = Corpus(Names(Contract({}, {})))
    corpus.add_recording(calls)
    assert (corpus.count, len(corpus.observations)) == (2999, 200)
    assert [each.values for each in discover(corpus, {}, TODAY)[0].findings if each.kind == "code"] == [("A", "B", "Z")]


def odd_value(random, depth=0):
    if depth < 3 and random.random() < 0.35:
        items = [odd_value(random, depth + 1) for _ in range(random.randrange(5))]
        return items if random.random() < 0.5 else dict(zip(random.sample("ABCDE", len(items)), items, strict=True))
    return random.choice(
        [None, "", " ", 0, 1, 2, 3, -1, 7, 10**30, 1.5, True, "007", "A", "20300101", "x y", "²", "9" * 5000]
    )


@pytest.mark.parametrize("seed", range(40))
def test_calls_of_any_shape_are_analysed(seed):
    random, calls = Random(seed), []
    for _ in range(60):
        arguments = {key: odd_value(random, 2) for key in random.sample("PQ", random.randrange(3))}
        result = odd_value(random) if seed % 2 else {key: odd_value(random, 1 + seed % 3) for key in "ABCD"}
        fault = RecordedFault("Server", random.choice(["E11", "no", ""])) if random.random() < 0.15 else None
        calls.append(RecordedCall(random.choice("GHW"), arguments, None if fault else result, fault))
    assert all(each.evidence and each.places for each in analysed(calls).findings)


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("getOrder.customerId", "getCustomer.id", True),
        ("getOrder.thirdparty_id", "getListOfThirdParties.id", True),
        ("getOrder.product_type", "getProduct.id", False),
        ("getOrder.product_ref", "getProduct.id", False),
        ("ZX10.V4", "ZX11.V4", False),
    ],
)
def test_names_are_alike_only_if_they_mean_the_same_key(first, second, alike):
    places = [Place(name.split(".")[0], "out", (name.split(".")[1],)) for name in (first, second)]
    assert are_alike(*places) == alike
