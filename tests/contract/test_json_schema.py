import re

import pytest

from bridge.contract.json_schema import json_schema
from bridge.contract.model import ContractField, RecordType, Scalar
from bridge.errors import InvalidArguments
from tests.contract.built import ROOT, contract
from tests.contract.profile import assert_fits_profile


def everything_reachable(built):
    """The keys and enumerated values that an agent finds by following every path that a schema names."""
    found, paths = set(), [""]
    for path in paths:
        schema = json_schema(built, ROOT, path).json
        assert_fits_profile(schema)
        nodes = [schema]
        for node in nodes:
            found |= {*node.get("properties", ()), *node.get("enum", ())}
            nodes += [node["items"]] if "items" in node else node.get("properties", {}).values()
            paths += [each for each in re.findall(r'path "(.*?)"', node.get("description", "")) if each not in paths]
    return found


def test_a_small_record_is_whole_with_its_documentation():
    fields = (
        ContractField("größe", "Size", documentation="How large", nillable=True),
        ContractField("tags", "string", min=0, max=3),
        ContractField("price", "decimal", default="0"),
    )
    schema = json_schema(contract(RecordType(fields), Size=Scalar("integer", minimum="1", maximum="2147483647")), ROOT)
    assert schema.complete
    assert schema.json == {
        "type": "object",
        "properties": {
            "gro_e": {
                "type": "integer",
                "minimum": 1,
                "description": "How large. An integer, at least 1. May be null.",
            },
            "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 3},
            "price": {"type": "string", "description": 'A decimal in a string, like "12.50". Default: 0.'},
        },
        "required": ["gro_e", "price"],
    }


def test_recursion_is_cut_without_calling_the_schema_abridged():
    schema = json_schema(contract(RecordType((ContractField("child", "Root", min=0),), name="Node")), ROOT)
    assert schema.complete and "same form as the Node" in schema.json["properties"]["child"]["description"]


def test_every_part_of_a_huge_type_can_be_reached():
    wide = RecordType(
        tuple(ContractField(f"field_{n}", "string", min=n % 2, documentation="Größe 注文 " * 200) for n in range(400))
    )
    codes = Scalar("string", choices=tuple(f"code_{n}" for n in range(2000)))
    built = contract(
        RecordType((ContractField("a.b", "Inner", max=None),)),
        Inner=RecordType((ContractField("wide", "Wide"), ContractField("code", "Codes"))),
        Wide=wide,
        Codes=codes,
    )
    assert not json_schema(built, ROOT).complete
    assert everything_reachable(built) == {"a_b", "wide", "code", *wide.by_key, *codes.choices}


def test_subtypes_are_merged_while_few_and_opened_by_path_when_many():
    for count, merged in ((2, True), (30, False)):
        subtypes = {f"S{n}": RecordType((ContractField(f"own{n}", "string"),), name=f"S{n}") for n in range(count)}
        built = contract(RecordType(abstract=True, subtypes=tuple(subtypes)), **subtypes)
        properties = json_schema(built, ROOT).json["properties"]
        assert (properties["_type"]["enum"], "own1" in properties) == (list(subtypes), merged)
        assert json_schema(built, ROOT, "S1").json["required"] == ["own1"]


def test_a_wrong_path_lists_the_right_ones():
    with pytest.raises(InvalidArguments, match="no b in the top level, which has a"):
        json_schema(contract(RecordType((ContractField("a", "string"),))), ROOT, "b")
