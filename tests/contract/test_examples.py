import json

import pytest

from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.model import ContractField, Group, RecordType, Scalar, Slot
from tests.contract.built import ROOT, check, contract


@pytest.mark.parametrize(
    "scalar",
    [
        Scalar("string", patterns=(r"[A-Z]{2}\d{2}[a-zA-Z0-9]{1,30}",), min_length=20),
        Scalar("string", patterns=(r"(\+|-)?\p{Lu}[^\s\d]+@\i\c*\.(com|org)",), max_length=12),
        Scalar("string", patterns=(r"[a-z-[a-y]]{3}|", r".{3,}")),
        Scalar("string", patterns=(r"\p{IsCyrillic}+$",)),
        Scalar("string", patterns=("[unclosed",)),
        Scalar("string", choices=("too long", "ok"), max_length=2),
        Scalar("string", max_length=0),
        Scalar("integer", above="99", total_digits=3),
        Scalar("integer", patterns=(r"0\d{4}",), minimum="100"),
        Scalar("decimal", above="0", below="0.1", fraction_digits=2),
        Scalar("float", below="-5"),
        Scalar("date", above="2030-01-01"),
        Scalar("dateTime", patterns=(".+T[^Z+-]+",)),
        Scalar("base64Binary", min_length=16, max_length=16),
        Scalar("hexBinary", max_length=1),
    ],
)
def test_an_example_meets_all_facets(scalar):
    built = contract(RecordType((ContractField("v", "T"),)), T=scalar)
    value = example(built, ROOT)
    assert check(built, value).keys() == {"v"}


def test_minimal_has_what_is_required_and_full_the_rest():
    built = contract(
        RecordType(
            (
                ContractField("a-b", "integer", min=2, max=5),
                ContractField("c", "date", min=0),
                ContractField("d", "Root", min=0),
            )
        )
    )
    assert example(built, ROOT) == {"a_b": [1, 1]}
    assert example(built, ROOT, full=True) == {"a_b": [1, 1], "c": "2024-01-31", "d": {"a_b": [1, 1]}}


def test_a_recursive_choice_takes_the_way_out():
    fields = (ContractField("not", "Root", min=0), ContractField("leaf", "boolean", min=0))
    content = Group("sequence", (Group("choice", (Slot("not"), Slot("leaf"))),))
    assert example(contract(RecordType(fields, content=content)), ROOT) == {"leaf": True}


def test_identifiers_differ():
    first, second = example(contract(RecordType((ContractField("v", "T", min=2, max=2),)), T=Scalar("ID")), ROOT)["v"]
    assert first != second


def test_a_full_example_goes_as_deep_as_fits():
    levels = {
        f"L{n}": RecordType(tuple(ContractField(f"f{k}", f"L{n + 1}", min=0) for k in range(10))) for n in range(9)
    }
    value = example(contract(levels["L0"], **levels, L9=RecordType()), ROOT, full=True, size=2000)
    assert len(json.dumps(value)) <= 2000 and value["f0"]["f9"] == {}


@pytest.mark.parametrize("type_", ["Root", "Never"])
def test_an_impossible_type_says_so(type_):
    with pytest.raises(Unsatisfiable):
        example(
            contract(RecordType((ContractField("v", type_),)), Never=Scalar("integer", minimum="2", maximum="1")), ROOT
        )
