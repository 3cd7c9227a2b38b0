"""How the limits on a simple value have changed, and whether each change narrows what is valid."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from bridge.contract.model import Type

_LOWER = {"minimum": "minimum", "above": "lower bound", "min_length": "least length"}
_UPPER = {
    "maximum": "maximum",
    "below": "upper bound",
    "max_length": "greatest length",
    "total_digits": "number of digits",
    "fraction_digits": "number of decimals",
}
_CHOICES_SHOWN = 10


def changed_facets(old: Type, new: Type) -> Iterator[tuple[str, bool]]:
    for facet, words in (_LOWER | _UPPER).items():
        before, after = getattr(old, facet, None), getattr(new, facet, None)
        if before == after:
            continue
        if after is None or before is None:
            yield (f"no longer has a {words}", False) if after is None else (f"now has a {words} of {after}", True)
        elif order := _order(str(before), str(after)):
            yield f"has a {words} of {after}, not {before}", (order > 0) == (facet in _LOWER)
    yield from _choices(getattr(old, "choices", ()), getattr(new, "choices", ()))
    patterns, earlier = getattr(new, "patterns", ()), getattr(old, "patterns", ())
    # Whether one pattern takes all that another does is not worked out, so any new one counts as narrower.
    yield from ((f"must now match {pattern}", True) for pattern in patterns if pattern not in earlier)
    if set(patterns) < set(earlier):
        yield "has a pattern fewer to match", False


def _choices(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    if bool(old) != bool(new):
        yield (f"must now be one of {_listed(new)}", True) if new else ("is no longer limited to a list", False)
        return
    if gone := tuple(sorted(set(old) - set(new))):
        yield f"can no longer be {_listed(gone)}", True
    if added := tuple(sorted(set(new) - set(old))):
        yield f"can now be {_listed(added)}", False


def _listed(choices: tuple[str, ...]) -> str:
    more = len(choices) - _CHOICES_SHOWN
    return ", ".join(choices[:_CHOICES_SHOWN]) + f" or {more} more" * (more > 0)


def _order(before: str, after: str) -> int:
    """Positive if the bound went up. Dates and times of one form sort as text."""
    with suppress(InvalidOperation, ValueError):
        return int(Decimal(after).compare(Decimal(before)))
    return 1 if after > before else -1
