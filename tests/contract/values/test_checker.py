import pytest

from bridge.contract.model import ContractField, Group, ListOf, MapOf, OneOf, RecordType, Scalar, Slot
from bridge.errors import InvalidArguments
from tests.contract.built import check, contract

POINT = RecordType((ContractField("x", "integer"),))


def one(type_, **options):
    return contract(RecordType((ContractField("v", "T", **options),)), T=type_)


def problems(built, value):
    with pytest.raises(InvalidArguments) as caught:
        check(built, value)
    return caught.value.problems


@pytest.mark.parametrize(
    ("type_", "given", "normal"),
    [
        (Scalar("integer"), "3", 3),
        (Scalar("integer"), 3.0, 3),
        (Scalar("integer"), 2**60, str(2**60)),
        (Scalar("integer", patterns=(r"\d{3}",)), "007", "007"),
        (Scalar("decimal"), 12.5, "12.5"),
        (Scalar("decimal"), 2.5e-7, "0.00000025"),
        (Scalar("decimal", fraction_digits=1), "1.500", "1.500"),
        (Scalar("boolean"), "False", False),
        (Scalar("boolean", patterns=("0|1",)), True, "1"),
        (Scalar("string"), 417, "417"),
        (Scalar("string"), '{"a": 1}', '{"a": 1}'),
        (Scalar("float"), "INF", "INF"),
        (Scalar("date", above="2024-01-30"), " 2024-01-31 ", "2024-01-31"),
        (OneOf(("integer", "string")), "007", "007"),
        (POINT, '{"x": "1"}', {"x": 1}),
        (ListOf("decimal"), "[0.1000000000000000000001]", ["0.1000000000000000000001"]),
        (ListOf("integer"), 1, [1]),
        (ListOf("string"), "[1]", ["[1]"]),
        (ListOf("integer", packed=True), "1 2", [1, 2]),
        (MapOf("integer"), {"a b": "1"}, {"a b": 1}),
        (RecordType((ContractField("item", "integer", max=None),)), [1], {"item": [1]}),
        (RecordType((ContractField("value", "integer", place="text"),)), 1, {"value": 1}),
    ],
)
def test_unambiguous_forms_are_taken_and_have_one_normal_form(type_, given, normal):
    assert repr(check(one(type_), {"v": given})) == repr({"v": normal})
    assert repr(check(one(type_), {"v": normal})) == repr({"v": normal})


@pytest.mark.parametrize(
    ("type_", "given", "said"),
    [
        (Scalar("integer"), True, "an integer"),
        (Scalar("integer"), 1.5, "an integer"),
        (Scalar("integer"), 9007199254740993.0, "send a string"),
        (Scalar("integer", minimum="1", maximum="9"), 0, "at least 1, at most 9"),
        (Scalar("decimal"), 12345678901234567.89, "send a string"),
        (Scalar("decimal"), "1,50", "a decimal"),
        (Scalar("decimal", total_digits=3), "12.34", "up to 3 digits"),
        (Scalar("float"), float("nan"), "a number"),
        (Scalar("boolean"), "yes", "true or false"),
        (Scalar("date"), "2023-02-29", "YYYY-MM-DD"),
        (Scalar("dateTime"), "2024-01-31", "T09:30"),
        (Scalar("duration", maximum="PT1H"), "PT61M", "at most PT1H"),
        (Scalar("string"), 1.5, "text"),
        (Scalar("string"), None, "cannot be null"),
        (Scalar("string"), "a\x00", "U+0000"),
        (Scalar("string"), "\ud800", "U+D800"),
        (Scalar("string", choices=("A", "B")), "a", "one of A, B"),
        (Scalar("string", patterns=("[a-z]+",)), "abc\n", "matching [a-z]+"),
        (Scalar("string", max_length=2), "abc", "at most 2 characters"),
        (Scalar("base64Binary", max_length=2), "AAAA", "at most 2 bytes"),
        (Scalar("QName"), "p:name", "{namespace}local"),
        (ListOf("string", packed=True), ["a b"], "space"),
        (ListOf("string", packed=True, choices=("a", "b")), ["a", "b"], "one of a, b"),
        (POINT, 1, "an object"),
    ],
)
def test_a_refusal_names_the_field_and_the_form(type_, given, said):
    (problem,) = problems(one(type_), {"v": given})
    assert problem.startswith("v: ") and said in problem


@pytest.mark.parametrize("item", ["Slow", "Either", "Packed"])
def test_a_pattern_that_runs_out_of_time_ends_the_check_with_a_refusal(item):
    built = contract(
        RecordType((ContractField("v", item, max=None),)),
        Slow=Scalar("string", patterns=("(a|aa)+",)),
        Either=OneOf(("Slow", "integer")),
        Packed=ListOf("string", packed=True, patterns=("(a|aa)+",)),
    )
    assert problems(built, {"v": ["a" * 200 + "!"] * 50}) == [
        "v[0]: could not be checked against (a|aa)+ in time; send shorter or fewer texts"
    ]


def test_a_text_past_its_length_limit_is_refused_before_its_pattern_is_tried():
    (problem,) = problems(one(Scalar("string", max_length=80, patterns=("(a|aa)+",))), {"v": "a" * 200 + "!"})
    assert "at most 80 characters" in problem


def test_every_wrong_field_is_reported_once():
    built = contract(
        RecordType((ContractField("points", "Point", max=2), ContractField("name", "string"))), Point=POINT
    )
    assert problems(built, {"points": [{"x": "a"}, {}, {"x": 1}], "nmae": "n"}) == [
        "points: must be a list of 1 to 2 items; got 3",
        'points[0].x: must be an integer; got "a"',
        "points[1].x: is required: an integer",
        "nmae: unknown field; did you mean name?",
        "name: is required: text",
    ]


def test_a_name_is_taken_in_either_spelling_but_not_in_both():
    built = contract(
        RecordType((ContractField("max-stops", "integer", min=0), ContractField("max_stops", "integer", min=0)))
    )
    assert check(built, {"max_stops_2": 1, "max_stops": 2}) == {"max-stops": 1, "max_stops": 2}
    assert "twice" in problems(built, {"max_stops_2": 1, "max-stops": 1})[0]


def test_a_fixed_value_is_filled_in_and_cannot_be_changed():
    built = one(Scalar("integer"), fixed="7")
    assert (check(built, {}), problems(built, {"v": 8})) == ({"v": 7}, ["v: must be 7"])


@pytest.mark.parametrize(
    ("given", "valid"),
    [("a", True), ("bc", True), ("bd", True), ("", False), ("b", False), ("ab", False), ("bcd", False)],
)
def test_a_choice_takes_exactly_one_whole_branch(given, valid):
    branches = (Slot("a"), Group("sequence", (Slot("b"), Slot("c"))), Group("sequence", (Slot("b"), Slot("d"))))
    fields = tuple(ContractField(key, "integer", min=0) for key in "abcd")
    built, value = (
        contract(RecordType(fields, content=Group("sequence", (Group("choice", branches),)))),
        dict.fromkeys(given, 0),
    )
    if valid:
        assert check(built, value) == value
    else:
        assert "give exactly one of a | (b + c) | (b + d)" in problems(built, value)[0]


def test_an_abstract_type_needs_a_concrete_subtype():
    types = {"{n}Pet": RecordType(name="{n}Pet", abstract=True), "{n}Dog": RecordType(POINT.fields, name="{n}Dog")}
    built = contract(RecordType(abstract=True, subtypes=tuple(types)), **types)
    assert check(built, {"_type": "{n}Dog", "x": 1}) == {"_type": "Dog", "x": 1}
    assert problems(built, {}) == problems(built, {"_type": "Pet"}) == ["_type: must be one of Dog"]


def test_nesting_is_limited():
    built, value = contract(RecordType((ContractField("in", "Root", min=0, max=None),))), {}
    for _ in range(200):
        value = {"in": [value]}
    assert check(built, value) == value
    assert "more than 200 levels" in problems(built, {"in": [value]})[0]
