"""Compares the paths that settings and toolsets declare with the messages of the contract."""

from collections.abc import Collection, Iterator

from bridge.contract import keys
from bridge.contract.field_paths import MAX_NAMES_SHOWN, item_type, steps_from
from bridge.contract.model import (
    Anything,
    Contract,
    ContractField,
    ListOf,
    MapOf,
    Message,
    RecordType,
    Scalar,
    Undefined,
)
from bridge.errors import Json


def missing_value(contract: Contract, message: Message | None, path: str) -> str | None:
    """Why a decoded message can never have a single value at `path`, or None if it can. Lists are run through."""
    if message is None:
        return "the operation has no reply"
    key, rest, walked = message.type, path, "the reply"
    while rest:
        type_ = contract.types[item_type(contract, key)]
        if isinstance(type_, Anything | MapOf | Undefined):
            return None
        fields = {member.key: member for member in steps_from(contract, key)[0].values()}
        step = next((name for name in fields if f"{rest}.".startswith(f"{name}.")), None)  # a key may hold dots
        if step is None and isinstance(type_, RecordType) and (type_.wildcard or type_.open_attributes):
            return None
        if step is None:
            known = ", ".join(list(fields)[:MAX_NAMES_SHOWN]) or "no fields"
            return f"{walked} has no {rest.partition('.')[0]}; it has {known}"
        key, rest, walked = fields[step].type, rest[len(step) + 1 :], step
    end = contract.types[item_type(contract, key)]
    if isinstance(end, RecordType):
        return f"{walked} is no single value; it has {', '.join(list(end.by_key)[:MAX_NAMES_SHOWN]) or 'no fields'}"
    return None


def unfilled_fields(contract: Contract, message: Message, places: Collection[str]) -> list[str]:
    """The required fields that a request lacks if it has values only at `places`, such as `order/total`."""

    def unfilled(key: str, prefix: str) -> Iterator[str]:
        record = contract.types[key]
        if not isinstance(record, RecordType):
            return
        steps = {place.removeprefix(prefix).split("/")[0] for place in places if place.startswith(prefix)}
        given = {record.by_spelling[step].key: step for step in steps if step in record.by_spelling}
        for member in record.fields:
            if member.key in given and f"{prefix}{given[member.key]}" not in places:
                yield from unfilled(member.type, f"{prefix}{given[member.key]}/")
            elif member.key not in given and _needs_a_value(contract, member):
                yield f"{prefix}{member.key}"

    return list(unfilled(message.type, ""))


def unknown_places(contract: Contract, message: Message, places: Collection[str]) -> list[str]:
    """Those of `places` whose first step is no field of the request."""
    record = contract.record(message.type)
    if record.wildcard or record.subtypes:
        return []
    return [place for place in places if place.split("/")[0] not in (*record.by_spelling, *keys.RESERVED)]


def empty_table(contract: Contract, message: Message, path: str) -> dict[str, Json]:
    """An empty value under the first step of `path`, if the message has a table of that name. Otherwise nothing."""
    for member in contract.record(message.type).fields:
        if path.startswith(f"{member.key}.") and not member.repeats:
            type_ = contract.types[member.type]
            if isinstance(type_, ListOf) and not type_.packed:
                return {member.key: []}
            if isinstance(type_, RecordType) and [(row.repeats, row.min) for row in type_.fields] == [(True, 0)]:
                return {member.key: {}}
    return {}


def _needs_a_value(contract: Contract, member: ContractField) -> bool:
    has_stand_in = member.nillable or member.default is not None or member.fixed is not None
    return member.min > 0 and not has_stand_in and isinstance(contract.types[member.type], Scalar)
