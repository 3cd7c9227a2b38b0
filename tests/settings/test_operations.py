"""Which tables under `[operations]` apply to an operation."""

import itertools

import pytest

from bridge.settings import Settings

RULE = {"path": "status", "values": ["E"]}


@pytest.mark.parametrize("order", list(itertools.permutations(["*", "BAPI_*_GET*", "BAPI_PO_GET"])))
def test_the_exact_name_wins_and_then_the_longer_glob_in_any_order(order):
    seconds = {"*": 1, "BAPI_*_GET*": 2, "BAPI_PO_GET": 3}
    settings = Settings(operations={name: {"cache": seconds[name]} for name in order})
    names = ["bapi_po_get", "BAPI_SO_GETLIST", "BAPI_PO_GET"]
    assert [settings.for_operation(name).cache for name in names] == [1, 2, 3]


def test_an_exact_table_keeps_what_it_does_not_set_from_a_glob():
    operations = {
        "Get*": {"failure_when": RULE, "hidden": {"pin": {"env": "A"}}},
        "GetOrder": {"cache": 5, "hidden": {"key": {"env": "B"}}},
    }
    merged = Settings(operations=operations).for_operation("GetOrder")
    assert (merged.cache, list(merged.reply_rules), list(merged.hidden)) == (5, ["failure_when"], ["pin", "key"])


def test_a_rule_of_its_own_replaces_either_rule_of_a_glob():
    settings = Settings(operations={"*": {"success_when": RULE}, "Ping": {"failure_when": RULE}})
    assert list(settings.for_operation("Ping").reply_rules) == ["failure_when"]


def test_a_rule_cannot_be_both_whole_and_each():
    with pytest.raises(ValueError, match="whole and each contradict"):
        Settings(operations={"Put": {"success_when": {**RULE, "whole": True, "each": True}}})
