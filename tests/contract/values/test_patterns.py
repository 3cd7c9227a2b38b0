import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.contract.values.patterns import PatternTooCostly, matches, samples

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
