"""How well some values pass for the keys of an entity. Text and sparse numbers match plainly; small numbers do not."""

from bisect import bisect_left, bisect_right
from collections.abc import Set

from bridge.workbench.explore.analysis.entities import SURE, Entity
from bridge.workbench.explore.observed.observations import Value

LIKELY = 0.85
BY_RANGE = 0.7
"""Small numbers that are keys, and run as far as the keys do."""
PLAUSIBLE = 0.4
"""Enough for a question, and not for a finding."""

_BEYOND_CHANCE = 1e-6


def confidence_of_match(entity: Entity, values: Set[Value], rows: int, *, is_named: bool) -> float:
    """`rows` held the values, and `is_named` says that their field is named for the entity."""
    shared = values & entity.values
    if not shared or (entity.is_complete and len(shared) < 0.8 * len(values)):
        return 0.0
    if len(values & entity.refused) > 0.2 * len(shared):  # a few may refer to records that were deleted
        return 0.0
    if entity.numbers:
        return _of_numbers(entity, values, len(shared), rows, is_named)
    is_long = all(len(str(value)) >= 3 for value in shared)
    is_whole = len(shared) >= 0.8 * len(values)
    if (is_whole and len(shared) >= 2) or (is_long and len(shared) >= 3):
        return SURE
    return LIKELY if is_long and is_whole else 0.0


def _of_numbers(entity: Entity, values: Set[Value], shared: int, rows: int, is_named: bool) -> float:
    keys = entity.numbers
    margin = 0 if entity.is_complete else 2 * entity.width // len(keys)  # the first and last keys may be unseen
    inside = sorted(each for each in values if isinstance(each, int) and keys[0] - margin <= each <= keys[-1] + margin)
    # More keys may lie past those that were seen, unless one of these values was looked up in vain.
    may_run_on = not entity.is_complete and shared >= 0.5 * len(values) and values.isdisjoint(entity.refused)
    if len(inside) < (0.7 if may_run_on else 0.95) * len(values) or shared < min(2, len(values)):
        return 0.0
    density = (bisect_right(keys, inside[-1]) - bisect_left(keys, inside[0])) / (inside[-1] - inside[0] + 1)
    # Of keys that only lookups have shown, the density is that of the questions, and says nothing.
    if is_named or (entity.is_listed and shared >= 0.5 * len(values) and density**shared < _BEYOND_CHANCE):
        return SURE
    reach = min(1.0, (inside[-1] - keys[0] + 1) / entity.width)
    runs_as_far = reach >= 0.87 or reach ** max(rows, len(values)) >= 0.02
    if entity.starts_high:
        return LIKELY if shared >= 2 and (runs_as_far or shared >= 0.5 * len(values)) else PLAUSIBLE
    if not runs_as_far or shared < 0.5 * density * len(values):
        return 0.0
    is_varied = entity.width >= 8 and len(values) >= (3 if rows == len(values) else 5)
    if not entity.lookups and len(inside) < 0.95 * len(values):  # no read can say whether the others exist
        return PLAUSIBLE
    return BY_RANGE if is_varied or (len(values) >= 4 and values == entity.values) else PLAUSIBLE
