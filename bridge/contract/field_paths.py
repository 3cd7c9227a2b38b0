"""Paths into a message: list them, or follow one. A path is keys and subtypes joined by dots, then `#2` for a page."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.contract import keys
from bridge.contract.model import (
    Contract,
    ContractField,
    ListOf,
    Message,
    RecordType,
    subtype_labels,
)
from bridge.errors import InvalidArguments

_PAGE_STEP = re.compile(r"#[1-9]\d{0,5}")
MAX_NAMES_SHOWN = 40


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
        fields, subtypes = steps_from(contract, member.type)
        if message.headers and not walked:
            fields[keys.HEADERS] = ContractField(keys.HEADERS, message.headers)
        children = subtypes | fields
        # An XML name may hold dots itself.
        count = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in children), 0)
        if not count:
            where = ".".join(walked) or "the top level"
            known = ", ".join(list(children)[:MAX_NAMES_SHOWN]) or "no fields"
            raise InvalidArguments([f"path: there is no {steps[0][:100]} in {where}, which has {known}"])
        step, steps = ".".join(steps[:count]), steps[count:]
        member = children[step]
        subtype = "" if step in fields else step
        walked.append(step)
    inner = Message(item_type(contract, member.type)) if walked else message
    return PathTarget(inner, member, ".".join(walked), page, subtype)


def steps_from(contract: Contract, key: str) -> tuple[dict[str, ContractField], dict[str, ContractField]]:
    """The steps that a path may take from a type: its fields (those of subtypes too), and its subtypes."""
    record = contract.types[item_type(contract, key)]
    if not isinstance(record, RecordType):
        return {}, {}
    subtypes = {label: ContractField(label, subtype) for label, subtype in subtype_labels(record).items()}
    fields: dict[str, ContractField] = {}
    for owner in (record, *map(contract.record, record.subtypes)):
        for spelling, member in owner.by_spelling.items():
            if owner is record or member.key not in subtypes:
                fields.setdefault(spelling, member)
    return fields, subtypes


def item_type(contract: Contract, key: str) -> str:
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
