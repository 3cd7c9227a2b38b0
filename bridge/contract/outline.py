"""List the fields of a message, at every depth."""

from collections import deque
from collections.abc import Iterator

from bridge.contract.model import Contract, ContractField, ListOf, Message, RecordType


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
