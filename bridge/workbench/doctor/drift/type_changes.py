"""Compare the old and the new version of one type, one level deep.

A change to an input breaks tools if it refuses a value that was valid. One to an output breaks them if a field that
they may read is gone, or has another form.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import TypeAlias

from bridge.contract import keys
from bridge.contract.model import (
    Anything,
    Contract,
    ContractField,
    Group,
    ListOf,
    MapOf,
    OneOf,
    RecordType,
    Scalar,
    Slot,
    Type,
    slots,
    subtype_labels,
)
from bridge.contract.values import content_model
from bridge.contract.wording import listed

_WIDER = {("integer", "decimal"), ("integer", "float"), ("decimal", "float")}
_NOUNS = {RecordType: "an object", ListOf: "a list", MapOf: "a map", OneOf: "a union", Anything: "anything"}
_LOWER_BOUNDS = {"minimum": "minimum", "above": "lower bound", "min_length": "least length"}
_UPPER_BOUNDS = {
    "maximum": "maximum",
    "below": "upper bound",
    "max_length": "greatest length",
    "total_digits": "number of digits",
    "fraction_digits": "number of decimals",
}


@dataclass(frozen=True, slots=True)
class TypePair:
    """The keys of an old and a new type that are to be compared."""

    old: str
    new: str
    is_input: bool
    inherited: frozenset[str] = frozenset()
    """For subtypes, the fields that were compared in their base."""


@dataclass(frozen=True, slots=True)
class Difference:
    description: str
    breaks: bool
    omits_path: bool = False
    """Whether it is reported without a field path, since many fields share it."""


Step: TypeAlias = tuple[str, Difference | TypePair]
"""A field's key (empty for the type itself), with a difference there or a pair of types to compare next."""


def type_changes(pinned: Contract, live: Contract, pair: TypePair) -> Iterator[Step]:
    old, new, is_input = pinned.types[pair.old], live.types[pair.new], pair.is_input
    if isinstance(old, RecordType) and isinstance(new, RecordType):
        yield from _record_changes(old, new, pair)
    elif _kind_name(old) != _kind_name(new):
        is_harmless = is_input and _is_wider(old, new)
        yield "", Difference(f"changed from {_kind_name(old)} to {_kind_name(new)}", not is_harmless)
    elif isinstance(old, Scalar | OneOf | ListOf):
        for description, narrows in _facet_changes(old, new):
            yield "", Difference(description, is_input and narrows)
    if isinstance(old, ListOf | MapOf) and isinstance(new, ListOf | MapOf) and type(old) is type(new):
        yield "", TypePair(old.item, new.item, is_input)
    if isinstance(old, OneOf) and isinstance(new, OneOf):
        yield from _union_changes(pinned, live, old, new, is_input)


def _union_changes(pinned: Contract, live: Contract, old: OneOf, new: OneOf, is_input: bool) -> Iterator[Step]:
    """Compare two unions. Their members have no names, so each is matched with the next one of its kind."""
    unmatched = list(new.members)
    for member in old.members:
        kind = _kind_name(pinned.types[member])
        counterpart = next((key for key in unmatched if _kind_name(live.types[key]) == kind), None)
        if counterpart is None:
            yield "", Difference(f"can no longer be {kind}", is_input)
        else:
            unmatched.remove(counterpart)
            yield "", TypePair(member, counterpart, is_input)
    for key in unmatched:
        yield "", Difference(f"can now be {_kind_name(live.types[key])}", not is_input)


def name_change(old: str, new: str) -> Difference | None:
    """The difference between two qualified names, if any."""
    if keys.local_name(old) != keys.local_name(new):
        return Difference(f"was renamed from {keys.local_name(old)} to {keys.local_name(new)}", True)
    before, after = (keys.namespace_of(name) or "none" for name in (old, new))
    return Difference(f"the namespace changed from {before} to {after}", True, True) if before != after else None


def _kind_name(type_: Type) -> str:
    return type_.kind if isinstance(type_, Scalar) else _NOUNS.get(type(type_), "an undefined type")


def _is_wider(old: Type, new: Type) -> bool:
    if isinstance(old, Scalar) and isinstance(new, Scalar):
        is_no_narrower = not any(narrows for _, narrows in _facet_changes(old, new))
        return is_no_narrower and (new.kind == "string" or (old.kind, new.kind) in _WIDER)
    return isinstance(new, Anything)


def _record_changes(old: RecordType, new: RecordType, pair: TypePair) -> Iterator[Step]:
    is_input, breaks = pair.is_input, False
    for key in dict.fromkeys([*old.by_key, *new.by_key]):
        found = list(_field_changes(old.by_key.get(key), new.by_key.get(key), is_input))
        breaks |= any(isinstance(each, Difference) and each.breaks for each in found)
        yield from ((key, each) for each in found if key not in pair.inherited)
    refused = _refused_combination(old, new) if is_input and not breaks else None
    if refused:
        yield "", Difference(refused, True)
    if is_input and old.wildcard and not new.wildcard:
        yield "", Difference("no longer takes extra fields", True)
    if is_input and new.abstract and not old.abstract:
        yield "", Difference(f"now needs {keys.TYPE}", True)
    if not pair.inherited:  # the base type already lists its indirect subtypes
        yield from _subtype_changes(old, new, is_input)


def _subtype_changes(old: RecordType, new: RecordType, is_input: bool) -> Iterator[Step]:
    before, after = subtype_labels(old), subtype_labels(new)
    inherited = frozenset([keys.TYPE, *old.by_key, *new.by_key])
    for label, key in before.items():
        if label in after:
            yield label, TypePair(key, after[label], is_input, inherited)
        else:
            yield "", Difference(f"lost the subtype {label}", True)
    yield from (("", Difference(f"has the new subtype {label}", False)) for label in after if label not in before)


def _field_changes(
    old: ContractField | None, new: ContractField | None, is_input: bool
) -> Iterator[Difference | TypePair]:
    if new is None:
        yield Difference("was removed", True)
        return
    if old is None:
        is_required = bool(new.min and is_input)
        yield Difference("is new and required" if is_required else "is new", is_required)
        return
    if old.place != new.place:
        yield Difference(f"changed from {old.place} to {new.place}", True)
    elif change := name_change(old.name, new.name):
        yield change
    yield from _occurrence_changes(old, new, is_input)
    if old.nillable != new.nillable:
        yield Difference("may now be null" if new.nillable else "may no longer be null", is_input and old.nillable)
    if old.fixed != new.fixed:
        is_fixed = new.fixed is not None
        yield Difference(f"must now be {new.fixed}" if is_fixed else "is no longer fixed", is_input and is_fixed)
    yield TypePair(old.type, new.type, is_input)


def _occurrence_changes(old: ContractField, new: ContractField, is_input: bool) -> Iterator[Difference]:
    if old.min and not new.min:
        yield Difference("is now optional", False)
    elif old.min != new.min:
        description = f"now needs {new.min} items" if old.min else "is now required"
        yield Difference(description, is_input and new.min > old.min)
    if old.repeats != new.repeats:
        yield Difference("is now a list" if new.repeats else "is no longer a list", old.repeats or not is_input)
    elif old.max != new.max:
        is_lower = new.max is not None and (old.max is None or new.max < old.max)
        yield Difference(f"now has at most {new.max} items" if new.max else "now has no limit", is_input and is_lower)


def _refused_combination(old: RecordType, new: RecordType) -> str | None:
    """Find fields that the old record took together and the new one refuses, trying none, each one, and all."""
    if not (old.content or new.content):
        order = [key for key in _element_keys(new) if key in old.by_key]
        return None if order == _element_keys(old) else "has its fields in another order"
    before, after = _content_model(old), _content_model(new)
    everything = {slot.key for slot in slots(before)}
    for wanted in (set(), *({key} for key in sorted(everything)), everything):
        counts = _sample_counts(before, wanted)
        old_fit, new_fit = content_model.arrange(before, counts), content_model.arrange(after, counts)
        if old_fit.left or old_fit.unmet:
            continue
        if new_fit.left or new_fit.unmet:
            return f"no longer takes {' + '.join(counts) or 'an empty value'} as it stands"
        if new_fit.order != old_fit.order and before.max == after.max == 1:
            return "has its fields in another order"
    return None


def _element_keys(record: RecordType) -> list[str]:
    return [member.key for member in record.fields if member.place == "element"]


def _content_model(record: RecordType) -> Group:
    members = [Slot(key, record.by_key[key].min, record.by_key[key].max) for key in _element_keys(record)]
    return record.content or Group("sequence", (*members, *([Slot(keys.ANY, 0, None)] if record.wildcard else [])))


def _sample_counts(particle: Slot | Group, wanted: set[str]) -> dict[str, int]:
    """A valid number of values for each key, using as many of the wanted keys as can occur together."""

    def is_wanted(part: Slot | Group) -> bool:
        return any(slot.key in wanted for slot in slots(part))

    if not particle.min and not is_wanted(particle):
        return {}
    if isinstance(particle, Slot):
        return {particle.key: max(particle.min, 1)}
    items = particle.items
    if particle.kind == "choice":
        items = (*filter(is_wanted, items), *items)[:1]
    return {key: count for item in items for key, count in _sample_counts(item, wanted).items()}


def _facet_changes(old: Type, new: Type) -> Iterator[tuple[str, bool]]:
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
    shown = partial(listed, limit=10, conjunction="or")
    if bool(old) != bool(new):
        yield (f"must now be one of {shown(new)}", True) if new else ("is no longer limited to a list", False)
        return
    if removed := sorted(set(old) - set(new)):
        yield f"can no longer be {shown(removed)}", True
    if added := sorted(set(new) - set(old)):
        yield f"can now be {shown(added)}", False


def _direction(before: str, after: str) -> int:
    """Positive if the bound went up. Dates and times of one form sort as text."""
    with suppress(InvalidOperation, ValueError):
        return int(Decimal(after).compare(Decimal(before)))
    return 1 if after > before else -1
