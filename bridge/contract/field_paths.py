"""Paths into a message: list them, or follow one. A path is keys and subtypes joined by dots, then `#2` for a page."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from bridge.contract import keys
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
    subtype_labels,
)
from bridge.errors import InvalidArguments, Json

_PAGE_STEP = re.compile(r"#[1-9]\d{0,5}")
_MAX_NAMES_SHOWN = 40


@dataclass(frozen=True)
class PathTarget:
    """The part of a message that a path leads to."""

    message: Message
    """The part as if it were a message. For a list, it is one item."""
    field: ContractField
    path: str
    page: int
    subtype: str
    """The `_type` that the last step chose, if it chose one."""


def locate(contract: Contract, message: Message, path: str) -> PathTarget:
    """Follow a path into a message. Raises `InvalidArguments` if it leads nowhere."""
    steps = [step for step in re.sub(r"\[\d*\]", "", path).strip().split(".") if step]
    page = int(steps.pop()[1:]) if steps and _PAGE_STEP.fullmatch(steps[-1]) else 1
    member, walked, subtype = ContractField("", message.type), list[str](), ""
    while steps:
        fields, subtypes = _children(contract, member.type)
        if message.headers and not walked:
            fields[keys.HEADERS] = ContractField(keys.HEADERS, message.headers)
        children = subtypes | fields
        # An XML name may hold dots itself.
        count = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in children), 0)
        if not count:
            where = ".".join(walked) or "the top level"
            known = ", ".join(list(children)[:_MAX_NAMES_SHOWN]) or "no fields"
            raise InvalidArguments([f"path: there is no {steps[0][:100]} in {where}, which has {known}"])
        step, steps = ".".join(steps[:count]), steps[count:]
        member = children[step]
        subtype = "" if step in fields else step
        walked.append(step)
    inner = Message(_item_type(contract, member.type)) if walked else message
    return PathTarget(inner, member, ".".join(walked), page, subtype)


def _children(contract: Contract, key: str) -> tuple[dict[str, ContractField], dict[str, ContractField]]:
    """The steps that a path may take from a type: its fields (those of subtypes too), and its subtypes."""
    record = contract.types[_item_type(contract, key)]
    if not isinstance(record, RecordType):
        return {}, {}
    subtypes = {label: ContractField(label, subtype) for label, subtype in subtype_labels(record).items()}
    fields: dict[str, ContractField] = {}
    for owner in (record, *map(contract.record, record.subtypes)):
        for spelling, member in owner.by_spelling.items():
            if owner is record or member.key not in subtypes:
                fields.setdefault(spelling, member)
    return fields, subtypes


def _item_type(contract: Contract, key: str) -> str:
    """The key of the type inside any number of lists."""
    seen = set()
    type_ = contract.types[key]
    while isinstance(type_, ListOf) and key not in seen:
        seen.add(key)
        key, type_ = type_.item, contract.types[type_.item]
    return key


def outline(contract: Contract, message: Message | None) -> Iterator[tuple[str, ContractField]]:
    """Each field with its path, such as `Orders[].Total`, the shallow ones first. A type is opened only once."""
    waiting = deque([("", message.type)] if message else [])
    seen = set()
    while waiting:
        path, key = waiting.popleft()
        type_ = contract.types[key]
        if key in seen or not isinstance(type_, RecordType | ListOf):
            continue
        seen.add(key)
        if isinstance(type_, ListOf):
            waiting.append((f"{path}[]", type_.item))
            continue
        for member in type_.fields:
            step = f"{member.key}[]" if member.repeats else member.key
            inner = f"{path}.{step}" if path else step
            waiting.append((inner, member.type))
            yield inner, member


def missing_value(contract: Contract, message: Message | None, path: str) -> str | None:
    """Why a decoded message can never have a single value at `path`, or None if it can. Lists are run through."""
    if message is None:
        return "the operation has no reply"
    key, rest, walked = message.type, path, "the reply"
    while rest:
        type_ = contract.types[_item_type(contract, key)]
        if isinstance(type_, Anything | MapOf | Undefined):
            return None
        fields = {member.key: member for member in _children(contract, key)[0].values()}
        step = next((name for name in fields if f"{rest}.".startswith(f"{name}.")), None)  # a key may hold dots
        if step is None and isinstance(type_, RecordType) and (type_.wildcard or type_.open_attributes):
            return None
        if step is None:
            known = ", ".join(list(fields)[:_MAX_NAMES_SHOWN]) or "no fields"
            return f"{walked} has no {rest.partition('.')[0]}; it has {known}"
        key, rest, walked = fields[step].type, rest[len(step) + 1 :], step
    end = contract.types[_item_type(contract, key)]
    if isinstance(end, RecordType):
        return f"{walked} is no single value; it has {', '.join(list(end.by_key)[:_MAX_NAMES_SHOWN]) or 'no fields'}"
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
