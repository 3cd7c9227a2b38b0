"""The values of a paged result: plain JSON, in which a `Container` or a `Text` stands for each large one."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set

from pydantic_core import to_json

from bridge.errors import Json
from bridge.server.paging.result_index import MAX_KEYS_SORTED, SMALL_MEMBER_BYTES


class Text(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    async def characters(self, first: int, count: int) -> str: ...


class Container(ABC):
    """A list or an object, whose members are numbered from 0."""

    is_object = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    async def member(self, number: int) -> tuple[str | int, Json]:
        """Its key or index, and its value. Raises `IndexError`."""

    async def find(self, keys: Set[str]) -> dict[str, int]:
        """The number of each of these keys that it has, in order."""
        return {}

    def paging_order(self) -> Sequence[int]:
        """The members' numbers. Small members of an object go first, so that totals and flags are on page one."""
        return range(len(self))


class _PlainContainer(Container):
    def __init__(self, value: dict[str, Json] | list[Json]) -> None:
        self.is_object = isinstance(value, dict)
        self._members: list[tuple[str | int, Json]] = [
            *(value.items() if isinstance(value, dict) else enumerate(value))
        ]

    def __len__(self) -> int:
        return len(self._members)

    async def member(self, number: int) -> tuple[str | int, Json]:
        return self._members[number]

    async def find(self, keys: Set[str]) -> dict[str, int]:
        return {str(key): number for number, (key, _) in enumerate(self._members) if key in keys}

    def paging_order(self) -> Sequence[int]:
        numbers = range(len(self))
        if not self.is_object or len(self) > MAX_KEYS_SORTED:
            return numbers
        return sorted(numbers, key=lambda number: json_size(self._members[number][1]) > SMALL_MEMBER_BYTES)


def as_container(value: Json) -> Container | None:
    """None for a text or any other single value."""
    if isinstance(value, dict | list):
        return _PlainContainer(value)
    return value if isinstance(value, Container) else None


def json_size(value: Json) -> int:
    """Bytes of compact JSON, or more than any page if it holds a large value."""
    large: list[object] = []
    size = len(to_json(value, fallback=large.append))
    return sys.maxsize if large else size
