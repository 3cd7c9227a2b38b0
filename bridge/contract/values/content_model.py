"""Whether a set of fields fits a record's choices and groups, and the order in which they then travel."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bridge.contract.model import Group, Slot, slots


@dataclass
class ContentModel:
    left: dict[str, int]
    """How many values of each key found no place."""
    order: list[str] = field(default_factory=list)
    """One key for each value."""
    unmet: list[Slot | Group] = field(default_factory=list)
    """Required parts that nothing filled."""


def arrange(content: Group, counts: Mapping[str, int]) -> ContentModel:
    layout = ContentModel({key: count for key, count in counts.items() if count})
    _place(content, layout, 0)
    return layout


def occurrences(particle: Slot | Group) -> dict[str, tuple[int, int | None]]:
    """For each key, the fewest and the most values that the particle can hold."""
    if isinstance(particle, Slot):
        return {particle.key: (particle.min, particle.max)}
    found: dict[str, list[tuple[int, int | None]]] = {}
    for item in particle.items:
        for key, bounds in occurrences(item).items():
            found.setdefault(key, []).append(bounds)
    totals: dict[str, tuple[int, int | None]] = {}
    for key, each in found.items():
        lows, highs = [low for low, _ in each], [high for _, high in each if high is not None]
        if particle.kind == "sequence":
            least, most = sum(lows), sum(highs)
        else:
            least, most = min(lows) if len(each) == len(particle.items) else 0, max(highs, default=0)
        bounded = particle.max is not None and len(highs) == len(each)
        totals[key] = least * particle.min, most * (particle.max or 0) if bounded else None
    return totals


def may_be_empty(particle: Slot | Group) -> bool:
    if isinstance(particle, Slot) or not particle.min:
        return not particle.min
    empties = [may_be_empty(item) for item in particle.items]
    return any(empties) if particle.kind == "choice" and empties else all(empties)


def rules(content: Group, names: Mapping[str, str]) -> Iterator[tuple[Group, str]]:
    """Each outermost group that says more than its fields do, with a sentence for it."""
    if content.kind == "sequence" and content.min == content.max == 1:
        for item in content.items:
            if isinstance(item, Group):
                yield from rules(item, names)
    elif len(content.items) > 1 or any(isinstance(item, Group) for item in content.items):
        yield content, rule(content, names)


def rule(group: Group, names: Mapping[str, str]) -> str:
    parts = [_spelled(item, names, group.kind == "sequence") for item in group.items]
    if group.kind == "sequence":
        return f"give {' + '.join(parts)} together" + (" or not at all" if group.max == 1 else ", matched by position")
    if group.max == 1:
        return f"give {'at most' if may_be_empty(group) else 'exactly'} one of {' | '.join(parts)}"
    most = "" if group.max is None else f" (at most {group.max} in all)"
    return f"give {'any' if may_be_empty(group) else f'at least {group.min}'} of {' | '.join(parts)}{most}"


def _spelled(particle: Slot | Group, names: Mapping[str, str], mark_optional: bool) -> str:
    mark = "?" if mark_optional and not particle.min else ""
    if isinstance(particle, Slot):
        return names.get(particle.key, particle.key) + mark
    in_sequence = particle.kind == "sequence"
    parts = [_spelled(item, names, in_sequence) for item in particle.items]
    return f"({(' + ' if in_sequence else ' | ').join(parts)}){mark}"


def _place(particle: Slot | Group, layout: ContentModel, later: int) -> None:
    """`later` counts the rounds of the enclosing group that are still to come, and need their share."""
    if isinstance(particle, Slot):
        _fill(particle, layout, later * particle.min)
        return
    done, planned = 0, _rounds(particle, layout)
    while (particle.max is None or done < particle.max) and _wanted(particle, layout):
        attempt = _round(particle, layout, max(planned - done - 1, 0))
        if not attempt.order or (attempt.unmet and done >= particle.min):
            break
        layout.left = attempt.left
        layout.order += attempt.order
        layout.unmet += attempt.unmet
        done += 1
        if later and done >= particle.min:
            break
    if done < particle.min and not may_be_empty(particle):
        in_sequence = particle.kind == "sequence"
        layout.unmet += [item for item in particle.items if not may_be_empty(item)] if in_sequence else [particle]


def _fill(slot: Slot, layout: ContentModel, reserved: int) -> None:
    given = layout.left.get(slot.key, 0)
    count = min(given, max(given - reserved, slot.min), given if slot.max is None else slot.max)
    if count < slot.min:
        layout.unmet.append(slot)
    layout.order += [slot.key] * count
    if count == given:
        layout.left.pop(slot.key, None)
    else:
        layout.left[slot.key] = given - count


def _wanted(particle: Slot | Group, layout: ContentModel) -> bool:
    return any(slot.key in layout.left for slot in slots(particle))


def _rounds(group: Group, layout: ContentModel) -> int:
    """The fewest rounds that can hold what is left."""
    if group.kind == "choice" or group.max == 1:
        return group.min
    once = occurrences(Group("sequence", group.items))
    needed = max((math.ceil(layout.left.get(key, 0) / most) for key, (_, most) in once.items() if most), default=0)
    return max(group.min, needed if group.max is None else min(needed, group.max))


def _round(group: Group, layout: ContentModel, later: int) -> ContentModel:
    if group.kind == "sequence":
        attempt = ContentModel(dict(layout.left))
        for position, item in enumerate(group.items):
            if isinstance(item, Slot) and item.key in attempt.left:
                twins = [
                    each for each in group.items[position + 1 :] if isinstance(each, Slot) and each.key == item.key
                ]
                _fill(item, attempt, later * item.min + sum(twin.min for twin in twins))
            else:
                _place(item, attempt, later)
        return attempt
    attempts = []
    for branch in group.items:
        if _wanted(branch, layout):
            attempts.append(ContentModel(dict(layout.left)))
            _place(branch, attempts[-1], later)
    return max(attempts, key=lambda attempt: (bool(attempt.order) and not attempt.unmet, len(attempt.order)))
