from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field

from bridge.errors import InvalidArguments
from bridge.server.tools.signature import Signature


@dataclass
class Part:
    code: str
    count: int = 1


def tool(
    desk,
    parts: list[Part],
    price: Decimal | None = None,
    day: date | None = None,
    rush: bool = False,
    schema: Literal["a", "b"] = "a",
    weight: float = 1.0,
): ...


SIGNATURE = Signature(tool)


def test_the_schema_has_no_reference_union_or_default():
    assert SIGNATURE.schema == {
        "type": "object",
        "required": ["parts"],
        "properties": {
            "parts": {
                "type": "array",
                "items": {
                    "type": "object",
                    "required": ["code"],
                    "properties": {
                        "code": {"type": "string"},
                        "count": {"type": "integer", "description": "Default: 1."},
                    },
                },
            },
            "price": {"type": "string", "description": "A decimal number as a string, like 12.50."},
            "day": {"type": "string", "description": "A date as YYYY-MM-DD."},
            "rush": {"type": "boolean", "description": "Default: false."},
            "schema": {"type": "string", "enum": ["a", "b"], "description": 'Default: "a".'},
            "weight": {"type": "number", "description": "Default: 1.0."},
        },
    }


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("parts", '[{"code": 7, "count": "3"}]', [Part("7", 3)]),
        ("parts", ['{"code": "007", "count": 3.0}'], [Part("007", 3)]),
        ("price", 0.1, Decimal("0.1")),
        ("price", "12345678901234567.89", Decimal("12345678901234567.89")),
        ("day", "2031-03-05", date(2031, 3, 5)),
        ("rush", "False", False),
        ("rush", None, False),
        ("weight", "2.5", 2.5),
        ("parts", [{"code": "a", "count": "3.0"}, {"code": "b", "count": " +07 "}], [Part("a", 3), Part("b", 7)]),
    ],
)
def test_unambiguous_forms_are_taken(name, sent, meant):
    assert SIGNATURE.check({"parts": [], name: sent})[name] == meant


@pytest.mark.parametrize(
    ("name", "sent", "problem"),
    [
        ("parts", [{"code": "a", "count": True}], r"parts\[0\].count: "),
        ("parts", [{"code": "a", "count": 1.5}], r"parts\[0\].count: "),
        ("parts", [{"code": "a", "count": 1e22}], r"parts\[0\].count: "),
        ("parts", [{"code": "a", "cuont": 2}], r"parts\[0\].cuont: unknown field; did you mean count\?"),
        ("parts", [{"code": 1.5}], r"parts\[0\].code: "),
        ("parts", None, "parts: "),
        ("parts", '[{"code": "a", "count": 3.00000000000000000001}]', r"parts\[0\].count: "),
        pytest.param("parts", "[" * 100_000, "nested too deeply", id="deep"),
        ("weight", "1e400", "weight: needs a finite number"),
        ("price", 12345678901234567.89, "price: has more digits"),
        ("price", float("nan"), "price: "),
        ("weight", float("inf"), "weight: "),
        ("day", 20310305, "day: "),
        ("day", 86400, "day: "),
        ("day", "03/05/2031", "day: "),
        ("rush", "yes", "rush: "),
        ("rush", 1, "rush: "),
        ("schema", "A", "schema: input should be 'a' or 'b'"),
    ],
)
def test_anything_else_is_refused_by_name(name, sent, problem):
    with pytest.raises(InvalidArguments, match=problem):
        SIGNATURE.check({"parts": [], name: sent})


def test_long_numbers_in_json_text_are_kept_whole_or_refused():
    def pay(desk, amounts: list[Decimal], extra: dict[str, Any] | None = None): ...

    digits = "0.1000000000000000000001"
    assert Signature(pay).check({"amounts": f"[{digits}]"})["amounts"] == [Decimal(digits)]
    with pytest.raises(InvalidArguments, match=r"extra: holds .* would lose digits"):
        Signature(pay).check({"amounts": [], "extra": f'{{"amount": {digits}}}'})


def test_a_description_does_not_change_the_check():
    def note(desk, text: Annotated[str, Field(description="A date as YYYY-MM-DD. Or the word today.")]): ...

    assert Signature(note).check({"text": "today"}) == {"text": "today"}


def test_a_type_that_clients_cannot_take_is_refused_when_the_tool_is_made():
    def either(desk, value: int | str): ...

    with pytest.raises(TypeError, match="one plain type"):
        Signature(either)
