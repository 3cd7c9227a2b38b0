import re
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.contract.model import ContractField, ListOf, OneOf, RecordType, Scalar
from bridge.contract.values import patterns
from bridge.contract.values.patterns import PatternBudget, PatternTooCostly, matches, samples
from bridge.errors import InvalidArguments
from tests.contract.built import check, contract

QUANTIFIERS = st.sampled_from(["", "?", "*", "+", "{2}", "{1,4}", "{2,}"])
ATOMS = st.sampled_from(["a", "b", "[ab]", r"\.", "."])


def joined(atoms):
    branch = st.lists(st.tuples(atoms, QUANTIFIERS).map("".join), min_size=1, max_size=2).map("".join)
    return st.lists(branch, min_size=1, max_size=2).map("|".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(joined(ATOMS | joined(ATOMS).map("({})".format)), st.text("ab.", max_size=6))
def test_matching_and_sampling_agree_with_python(pattern, text):
    assert matches(pattern, text) == bool(re.fullmatch(pattern, text))
    assert matches(pattern, next(samples(pattern, 0)))


def test_a_pattern_that_would_backtrack_for_ever_ends():
    name = "a" * 200
    assert matches(r"([a-z]+ ?)*", name) and not matches(r"([a-z]+ ?)*", f"{name}!")


def test_a_match_that_runs_out_of_time_gives_no_verdict():
    with pytest.raises(PatternTooCostly, match="in time"):
        matches("(a|aa)+", "a" * 200 + "!")


def test_a_long_text_passes_a_pattern_that_does_not_backtrack():
    assert matches("([a-z]+ ?)*", "lorem ipsum " * 100_000)


def test_a_pattern_too_large_to_compile_gives_no_verdict_and_no_sample():
    pattern = "(a{100000}){100000}"
    with pytest.raises(PatternTooCostly, match="too many repeats"):
        matches(pattern, "a")
    assert not list(samples(pattern, 0))


def test_xsd_has_no_anchors():
    assert matches("^a$", "^a$") and not matches("^a$", "a")


@pytest.fixture
def slow_patterns(monkeypatch):
    """Each match seems to take 0.15 s."""
    monkeypatch.setattr(patterns, "time", SimpleNamespace(thread_time=partial(next, count(step=0.15))))


CODES = contract(RecordType((ContractField("codes", "Code", max=None),)), Code=Scalar("string", patterns=("a+",)))


@pytest.mark.usefixtures("slow_patterns")
def test_the_values_of_one_call_share_one_time_out():
    with pytest.raises(InvalidArguments, match=r"codes\[2\]: could not be checked against a\+ in time"):
        check(CODES, {"codes": ["a"] * 50})
    assert check(CODES, {"codes": ["a"]}) == {"codes": ["a"]}


@pytest.mark.usefixtures("slow_patterns")
def test_long_texts_earn_more_time_up_to_a_limit():
    with pytest.raises(InvalidArguments, match=r"codes\[7\]: could not be checked"):
        check(CODES, {"codes": ["a" * 200_000] * 50})


@pytest.mark.parametrize(
    "limited",
    [
        Scalar("string", max_length=5, patterns=("x",)),
        Scalar("boolean", patterns=("x",)),
        OneOf(("Short",), patterns=("x",)),
        ListOf("string", packed=True, max_length=2, patterns=("x",)),
        ListOf("Short", packed=True, patterns=("x",)),
    ],
)
def test_a_text_that_is_too_long_never_reaches_the_pattern(limited, monkeypatch):
    monkeypatch.setattr(PatternBudget, "matches", lambda *_: pytest.fail("the pattern was tried"))
    built = contract(
        RecordType((ContractField("v", "Limited"),)), Limited=limited, Short=Scalar("string", max_length=5)
    )
    with pytest.raises(InvalidArguments, match="must be"):
        check(built, {"v": "several longish words"})
