"""How one type differs from its successor, one level deep.

A change to an input breaks tools if it refuses a value that was valid. One to an output breaks them if a field that
they may read is gone, or has another form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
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
from bridge.workbench.doctor.drift.facet_changes import changed_facets

_WIDER = {("integer", "decimal"), ("integer", "float"), ("decimal", "float")}
_NOUNS = {RecordType: "an object", ListOf: "a list", MapOf: "a map", OneOf: "a union", Anything: "anything"}


@dataclass(frozen=True, slots=True)
class Pair:
    old: str
    new: str
    going_out: bool
    inherited: frozenset[str] = frozenset()
    """For subtypes, the fields that were compared in their base."""


@dataclass(frozen=True, slots=True)
class Difference:
    what: str
    breaks: bool
    is_general: bool = False
    """Whether it is a whole sentence, which many fields would repeat."""


Step: TypeAlias = tuple[str, Difference | Pair]
"""A key, or nothing for the type itself, with what differs there or is to be compared next."""


@dataclass(frozen=True, slots=True)
class TypeComparison:
    old: Contract
    new: Contract

    def compare(self, pair: Pair) -> Iterator[Step]:
        old, new, out = self.old.types[pair.old], self.new.types[pair.new], pair.going_out
        if isinstance(old, RecordType) and isinstance(new, RecordType):
            yield from _records(old, new, pair)
        elif _form(old) != _form(new):
            yield "", Difference(f"changed from {_form(old)} to {_form(new)}", not (out and _is_wider(old, new)))
        elif isinstance(old, Scalar | OneOf | ListOf):
            yield from (("", Difference(what, out and narrows)) for what, narrows in changed_facets(old, new))
        if isinstance(old, ListOf | MapOf) and isinstance(new, ListOf | MapOf) and type(old) is type(new):
            yield "", Pair(old.item, new.item, out)
        if isinstance(old, OneOf) and isinstance(new, OneOf):
            yield from self._unions(old, new, out)

    def _unions(self, old: OneOf, new: OneOf, going_out: bool) -> Iterator[Step]:
        """Members have no keys, so each is matched with the next one of its form."""
        unmatched = list(new.members)
        for member in old.members:
            form = _form(self.old.types[member])
            if (twin := next((key for key in unmatched if _form(self.new.types[key]) == form), None)) is None:
                yield "", Difference(f"can no longer be {form}", going_out)
            else:
                unmatched.remove(twin)
                yield "", Pair(member, twin, going_out)
        yield from (("", Difference(f"can now be {_form(self.new.types[key])}", not going_out)) for key in unmatched)


def renaming(old: str, new: str) -> Difference | None:
    if keys.local_name(old) != keys.local_name(new):
        return Difference(f"was renamed from {keys.local_name(old)} to {keys.local_name(new)}", True)
    before, after = (keys.namespace_of(name) or "none" for name in (old, new))
    return Difference(f"the namespace changed from {before} to {after}", True, True) if before != after else None


def _form(type_: Type) -> str:
    return type_.kind if isinstance(type_, Scalar) else _NOUNS.get(type(type_), "an undefined type")


def _is_wider(old: Type, new: Type) -> bool:
    if isinstance(old, Scalar) and isinstance(new, Scalar):
        is_free = not any(narrows for _, narrows in changed_facets(old, new))
        return is_free and (new.kind == "string" or (old.kind, new.kind) in _WIDER)
    return isinstance(new, Anything)


def _records(old: RecordType, new: RecordType, pair: Pair) -> Iterator[Step]:
    out, breaks = pair.going_out, False
    for key in dict.fromkeys([*old.by_key, *new.by_key]):
        found = list(_field(old.by_key.get(key), new.by_key.get(key), out))
        breaks |= any(isinstance(each, Difference) and each.breaks for each in found)
        yield from ((key, each) for each in found if key not in pair.inherited)
    if out and not breaks and (refused := _refused_combination(old, new)):
        yield "", Difference(refused, True)
    if out and old.wildcard and not new.wildcard:
        yield "", Difference("no longer takes extra fields", True)
    if out and new.abstract and not old.abstract:
        yield "", Difference(f"now needs {keys.TYPE}", True)
    if not pair.inherited:  # a base lists its subtypes however far down
        yield from _subtypes(old, new, out)


def _subtypes(old: RecordType, new: RecordType, going_out: bool) -> Iterator[Step]:
    before, after = subtype_labels(old), subtype_labels(new)
    inherited = frozenset([keys.TYPE, *old.by_key, *new.by_key])
    for label, key in before.items():
        if label in after:
            yield label, Pair(key, after[label], going_out, inherited)
        else:
            yield "", Difference(f"lost the subtype {label}", True)
    yield from (("", Difference(f"has the new subtype {label}", False)) for label in after if label not in before)


def _field(old: ContractField | None, new: ContractField | None, going_out: bool) -> Iterator[Difference | Pair]:
    if old is None or new is None:
        is_required = bool(new and new.min and going_out)
        yield Difference("was removed" if old else "is new" + " and required" * is_required, bool(old) or is_required)
        return
    if old.place != new.place:
        yield Difference(f"changed from {old.place} to {new.place}", True)
    elif change := renaming(old.name, new.name):
        yield change
    yield from _occurrence(old, new, going_out)
    if old.nillable != new.nillable:
        yield Difference("may now be null" if new.nillable else "may no longer be null", going_out and old.nillable)
    if old.fixed != new.fixed:
        is_fixed = new.fixed is not None
        yield Difference(f"must now be {new.fixed}" if is_fixed else "is no longer fixed", going_out and is_fixed)
    yield Pair(old.type, new.type, going_out)


def _occurrence(old: ContractField, new: ContractField, going_out: bool) -> Iterator[Difference]:
    if old.min != new.min:
        what = "is now optional" if not new.min else "is now required" if not old.min else f"now needs {new.min} items"
        yield Difference(what, going_out and new.min > old.min)
    if old.repeats != new.repeats:
        yield Difference("is now a list" if new.repeats else "is no longer a list", old.repeats or not going_out)
    elif old.max != new.max:
        is_lower = new.max is not None and (old.max is None or new.max < old.max)
        yield Difference(f"now has at most {new.max} items" if new.max else "now has no limit", going_out and is_lower)


def _refused_combination(old: RecordType, new: RecordType) -> str | None:
    """Tries on the new record the sets of fields that the old one took: the least, each one more, and the most."""
    if not (old.content or new.content):
        order = [key for key in _elements(new) if key in old.by_key]
        return None if order == _elements(old) else "has its fields in another order"
    before, after = _content(old), _content(new)
    everything = {slot.key for slot in slots(before)}
    for wanted in (set(), *({key} for key in sorted(everything)), everything):
        counts = _some_values(before, wanted)
        then, now = content_model.arrange(before, counts), content_model.arrange(after, counts)
        if then.left or then.unmet:
            continue
        if now.left or now.unmet:
            return f"no longer takes {' + '.join(counts) or 'an empty value'} as it stands"
        if now.order != then.order and before.max == after.max == 1:
            return "has its fields in another order"
    return None


def _elements(record: RecordType) -> list[str]:
    return [member.key for member in record.fields if member.place == "element"]


def _content(record: RecordType) -> Group:
    members = [Slot(key, record.by_key[key].min, record.by_key[key].max) for key in _elements(record)]
    return record.content or Group("sequence", (*members, *([Slot(keys.ANY, 0, None)] if record.wildcard else [])))


def _some_values(particle: Slot | Group, wanted: set[str]) -> dict[str, int]:
    """How many values of each key make a valid whole, with as many of the wanted keys as go together."""

    def is_wanted(part: Slot | Group) -> bool:
        return any(slot.key in wanted for slot in slots(part))

    if not particle.min and not is_wanted(particle):
        return {}
    if isinstance(particle, Slot):
        return {particle.key: max(particle.min, 1)}
    items = particle.items
    if particle.kind == "choice":
        items = (*filter(is_wanted, items), *items)[:1]
    return {key: count for item in items for key, count in _some_values(item, wanted).items()}
