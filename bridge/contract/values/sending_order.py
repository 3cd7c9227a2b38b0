"""The order in which a record's elements are sent: the one that its lists imply, or the one that `_order` gives.

Each function returns the key of each element, or None if the values make no valid content or leave the order in doubt.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import zip_longest
from typing import TypeAlias

from bridge.contract.model import Group, Slot
from bridge.contract.values.content_model import arrange, may_be_empty
from bridge.contract.values.rounds import member_keys, one_round, repeated_groups, repeated_sequences, split_rounds

Columns: TypeAlias = Mapping[str, Sequence[bool]]
"""For each key, whether each item of its list is an element, and not a null that only holds the place of one."""

_MAX_CACHED_ELEMENTS = 200


def sending_order(content: Group, columns: Columns, given: Sequence[str] | None = None) -> list[str] | None:
    """`given` is the caller's own order for the members of the repeated groups."""
    if given is not None:
        return _around_groups(content, columns, lambda group: _if_valid(group, among(group, given)))
    if sum(map(len, columns.values())) > _MAX_CACHED_ELEMENTS:
        return _around_groups(content, columns, partial(implied_order, columns=columns))
    order = _cached_order(content, tuple((key, tuple(column)) for key, column in columns.items()))
    return None if order is None else list(order)


def implied_order(group: Group, columns: Columns, branches_as_given: bool = False) -> list[str] | None:
    """The order within one of `repeated_groups`: round by round for a sequence, and branch by branch for a choice.

    Branches follow the contract's order or, with `branches_as_given`, that of the keys in `columns`.
    """
    members = set(member_keys(group))
    columns = {key: column for key, column in columns.items() if key in members and any(column)}
    if not columns:
        return []
    inner = partial(implied_order, columns=columns, branches_as_given=branches_as_given)
    if group.kind == "choice":
        return _by_branch(group, columns, inner, branches_as_given) or _arranged(group, columns)
    order = None
    if group.max != 1:
        order = _by_position(group, columns)
        if order is None and (group.min <= 1 or may_be_empty(group)):
            order = _around_groups(one_round(group), columns, inner)
    return order or _only_order(group, columns)


def among(group: Group, order: Sequence[str]) -> list[str]:
    """Those keys of `order` that are members of the group."""
    members = set(member_keys(group))
    return [key for key in order if key in members]


@lru_cache(maxsize=1000)
def _cached_order(content: Group, pairs: tuple[tuple[str, tuple[bool, ...]], ...]) -> list[str] | None:
    """The rows of a request mostly share a few shapes, and the writer asks again for each that the checker did."""
    columns = dict(pairs)
    return _around_groups(content, columns, partial(implied_order, columns=columns))


def _around_groups(content: Group, columns: Columns, order_of: Callable[[Group], list[str] | None]) -> list[str] | None:
    """Arrange the content with each repeated group as one element, then put the group's own order in its place."""
    groups = repeated_groups(content)
    stand_ins: dict[Slot | Group, Slot] = {}
    orders: dict[str, list[str]] = {}
    for number, group in enumerate(groups):
        order = order_of(group)
        if order is None:
            return None
        stand_ins[group] = Slot(f"#{number}", int(not may_be_empty(group)))
        orders[f"#{number}"] = order

    def substituted(particle: Slot | Group) -> Slot | Group:
        if particle in stand_ins or isinstance(particle, Slot):
            return stand_ins.get(particle, particle)
        return replace(particle, items=tuple(map(substituted, particle.items)))

    grouped = {key for group in groups for key in member_keys(group)}
    others = {key: column for key, column in columns.items() if key not in grouped}
    others |= {name: [True] for name, order in orders.items() if order}
    outer = _arranged(Group("sequence", (substituted(content),)) if groups else content, others)
    return None if outer is None else [key for name in outer for key in orders.get(name, [name])]


def _by_position(group: Group, columns: Columns) -> list[str] | None:
    """The first item of each list is the first round, and so on. A list that ends early is absent from the rest."""

    @cache
    def order_of_round(present: tuple[bool, ...]) -> list[str] | None:
        return _arranged(one_round(group), {key: [True] for key, has in zip(columns, present, strict=True) if has})

    rounds = [order_of_round(present) for present in zip_longest(*columns.values(), fillvalue=False)]
    count = sum(map(bool, rounds))
    if None in rounds or count > (group.max or count) or (count < group.min and not may_be_empty(group)):
        return None
    return [key for order in rounds for key in order or ()]


def _by_branch(
    choice: Group, columns: Columns, order_of: Callable[[Group], list[str] | None], as_given: bool
) -> list[str] | None:
    orders = []
    for branch in choice.items:
        if isinstance(branch, Group):
            order = order_of(replace(branch, min=1, max=None))
        else:
            order = _arranged(
                Group("sequence", (Slot(branch.key, 0, None),)), {branch.key: columns.get(branch.key, ())}
            )
        if order is None:
            return None
        if order:
            orders.append(order)
    if as_given:
        ranks = {key: rank for rank, key in enumerate(columns)}
        orders.sort(key=lambda order: ranks[order[0]])
    joined = [key for order in orders for key in order]
    return _if_valid(choice, joined) if len(joined) == sum(map(sum, columns.values())) else None


def _only_order(group: Group, columns: Columns) -> list[str] | None:
    """The order, if filling the rounds from the first gives the same as filling them from the last."""
    order = _arranged(group, columns)
    if order is None or not any(repeated_sequences(group)):
        return order
    return order if _arranged(_mirrored(group), columns) == order[::-1] else None


def _mirrored(group: Group) -> Group:
    items = tuple(item if isinstance(item, Slot) else _mirrored(item) for item in group.items)
    return replace(group, items=items[::-1] if group.kind == "sequence" else items)


def _arranged(group: Group, columns: Columns) -> list[str] | None:
    """The order by the number of values alone, which would slide a value into any gap before it."""
    counts = {key: sum(column) for key, column in columns.items()}
    if not all(all(column[: counts[key]]) for key, column in columns.items()):
        return None
    layout = arrange(group, counts)
    return None if layout.left or layout.unmet else layout.order


def _if_valid(group: Group, order: list[str]) -> list[str] | None:
    rounds = split_rounds(group, order)
    return order if not order or (rounds.is_whole and not rounds.missing) else None
