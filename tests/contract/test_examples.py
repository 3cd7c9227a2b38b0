import json
import random

import pytest

from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.illustration import illustration
from bridge.contract.model import ContractField, Group, RecordType, Scalar, Slot, Undefined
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


def optional(key, type_="string", **more):
    return ContractField(key, type_, min=0, **more)


def illustrated(root, **types):
    built = contract(root, **types)
    value = illustration(built, ROOT)
    check(built, value)
    return value


def test_an_illustration_fills_only_what_would_be_empty():
    handle = RecordType((optional("Number", "integer"),))
    assert illustrated(RecordType((optional("debtor", "Handle"),)), Handle=handle) == {"debtor": {"Number": 1}}
    root = RecordType((ContractField("debtor", "Handle"), optional("note")))
    assert illustrated(root, Handle=handle) == {"debtor": {"Number": 1}}
    assert example(contract(root, Handle=handle), ROOT) == {"debtor": {}}


def test_an_illustration_shows_identifiers_before_other_fields_and_flags_last():
    fields = (optional("Purge", "boolean"), *(optional(f"Text{n}") for n in range(30)), optional("CustomerId"))
    assert list(illustrated(RecordType(fields))) == [*(f"Text{n}" for n in range(7)), "CustomerId"]


def test_an_illustration_shows_fewer_optional_fields_at_each_level():
    texts = tuple(optional(f"Text{n}") for n in range(30))
    root, middle = (RecordType((optional("Id", inner), *texts)) for inner in ("Middle", "Leaf"))
    shown = illustrated(root, Middle=middle, Leaf=RecordType(texts))
    assert [len(shown), len(shown["Id"]), len(shown["Id"]["Id"])] == [8, 3, 2]


def test_an_optional_record_shows_more_than_the_flags_that_it_requires():
    data = RecordType((optional("Name"), ContractField("IsActive", "boolean")))
    assert illustrated(RecordType((optional("data", "D"),)), D=data) == {"data": {"Name": "text", "IsActive": True}}


def test_an_illustration_takes_one_branch_of_a_choice_whole():
    fields = (optional("all", "boolean"), optional("id"), optional("kind"), optional("page", "integer"))
    choice = Group("choice", (Slot("all"), Group("sequence", (Slot("id"), Slot("kind")))), min=0)
    root = RecordType(fields, content=Group("sequence", (choice, Slot("page", min=0))))
    assert illustrated(root) == {"id": "text", "kind": "text", "page": 1}


def test_an_illustration_leaves_out_what_recurs_or_has_no_value():
    root = RecordType((optional("parent", "Root"), optional("lost", "Lost"), optional("day", "date")))
    assert illustrated(root, Lost=Undefined("it is not defined")) == {"day": "2024-01-31"}


def random_record(dice, names):
    keys = [f"field{n}" for n in range(dice.randint(1, 12))]
    fields = tuple(optional(key, dice.choice(names), max=dice.choice([1, 1, 3])) for key in keys)
    particles = [Slot(member.key, dice.randint(0, 1), member.max) for member in fields]
    groups = [
        Group(dice.choice(["choice", "sequence"]), tuple(particles[n : n + 3]), 0) for n in range(0, len(keys), 3)
    ]
    return RecordType(fields, content=Group("sequence", tuple(groups)))


@pytest.mark.parametrize("seed", range(40))
def test_an_illustration_of_any_tangle_of_optional_types_is_valid_and_small(seed):
    dice, records = random.Random(seed), ["Root", "A", "B", "C", "D"]
    types = {name: random_record(dice, [*records, "string", "integer", "boolean", "date"]) for name in records}
    assert 2 < len(json.dumps(illustrated(types.pop("Root"), **types))) <= 1002
