"""Compare the facets of two simple types, such as bounds, lengths, patterns and enumerations."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from bridge.contract.model import Type

_LOWER_BOUNDS = {"minimum": "minimum", "above": "lower bound", "min_length": "least length"}
_UPPER_BOUNDS = {
    "maximum": "maximum",
    "below": "upper bound",
    "max_length": "greatest length",
    "total_digits": "number of digits",
    "fraction_digits": "number of decimals",
}
_CHOICES_SHOWN = 10


def changed_facets(old: Type, new: Type) -> Iterator[tuple[str, bool]]:
    """Each change in words, and whether it makes a value invalid that was valid before."""
    for facet, words in (_LOWER_BOUNDS | _UPPER_BOUNDS).items():
        before, after = getattr(old, facet, None), getattr(new, facet, None)
        if before == after:
            continue
        if after is None:
            yield f"no longer has a {words}", False
        elif before is None:
            yield f"now has a {words} of {after}", True
        elif direction := _direction(str(before), str(after)):
            yield f"has a {words} of {after}, not {before}", (direction > 0) == (facet in _LOWER_BOUNDS)
    yield from _choice_changes(getattr(old, "choices", ()), getattr(new, "choices", ()))
    patterns, earlier = getattr(new, "patterns", ()), getattr(old, "patterns", ())
    # Patterns are not compared by what they match, so any new one counts as narrower.
    yield from ((f"must now match {pattern}", True) for pattern in patterns if pattern not in earlier)
    if set(patterns) < set(earlier):
        yield "has a pattern fewer to match", False


def _choice_changes(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    if bool(old) != bool(new):
        yield (f"must now be one of {_listed(new)}", True) if new else ("is no longer limited to a list", False)
        return
    if removed := tuple(sorted(set(old) - set(new))):
        yield f"can no longer be {_listed(removed)}", True
    if added := tuple(sorted(set(new) - set(old))):
        yield f"can now be {_listed(added)}", False


def _listed(choices: tuple[str, ...]) -> str:
    more = len(choices) - _CHOICES_SHOWN
    shown = ", ".join(choices[:_CHOICES_SHOWN])
    return f"{shown} or {more} more" if more > 0 else shown


def _direction(before: str, after: str) -> int:
    """Positive if the bound went up. Dates and times of one form sort as text."""
    with suppress(InvalidOperation, ValueError):
        return int(Decimal(after).compare(Decimal(before)))
    return 1 if after > before else -1
