"""Cutting one JSON value into pieces of the same shape, each of which fits a page.

Lists are cut between items, objects between keys and strings between characters. An item is split only if it would
not fit a page by itself. Joining the pieces in order gives back the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bridge.errors import Json
from bridge.server.paging.values import Container, Text, as_container, json_size

Path = tuple[str | int, ...]
Position = Sequence[int]
"""Where a piece starts: an index into each container on the way down."""

PAGE_BYTES = 25_000  # leaves room for the cursor and the `page` key

_MIN_SPLIT_BYTES = 200


@dataclass(frozen=True, slots=True)
class ItemRange:
    """The part of a list, object or string that a piece holds."""

    path: Path
    start: int
    count: int
    total: int


@dataclass(slots=True)
class Splitter:
    """Cuts one piece of about `page_bytes` bytes at most."""

    page_bytes: int
    spans: list[ItemRange] = field(default_factory=list)
    """What was cut, innermost first."""
    _used: int = 0
    _has_content: bool = False

    async def cut(self, value: Json, start: Position, path: Path = ()) -> tuple[Json, Position | None]:
        """The piece that begins at `start`, and where the next one begins, or None at the end."""
        first, container = start[0] if start else 0, as_container(value)
        if container is not None:
            piece, rest = await self._cut_container(container, first, start[1:], path)
        elif isinstance(value, str | Text):
            piece, rest = await self._cut_text(value, first)
        else:
            self._used += json_size(value)
            return value, None
        if (first or rest) and not isinstance(piece, dict):
            self.spans.append(ItemRange(path, first, len(piece), len(value)))
        return piece, rest

    async def _cut_text(self, text: str | Text, first: int) -> tuple[Json, Position | None]:
        room = max(self.page_bytes - self._used, 16)
        piece = text[first : first + room] if isinstance(text, str) else await text.characters(first, room)
        while (needed := json_size(piece)) > room:
            piece = piece[: max(1, min(len(piece) - 1, len(piece) * room // needed))]
        self._used += needed
        self._has_content = True
        return piece, [first + len(piece)] if first + len(piece) < len(text) else None

    async def _cut_container(
        self, container: Container, first: int, inner: Position, path: Path
    ) -> tuple[Json, Position | None]:
        order, rest = container.paging_order(), None
        taken: dict[str | int, Json] = {}
        self._used += 2
        for index in range(first, len(order)):
            key, member = await container.member(order[index])
            resume_at = inner if index == first else ()
            key_bytes = json_size(key) + 2 if isinstance(key, str) else 1
            room = self.page_bytes - self._used - key_bytes
            needed = self.page_bytes + 1 if resume_at else json_size(member)
            whole_up_to = self.page_bytes if isinstance(key, int) and taken else self.page_bytes // 2
            if needed > room and self._has_content and (needed <= whole_up_to or room < _MIN_SPLIT_BYTES):
                rest = [index]
                break
            self._used += key_bytes
            if needed <= room:
                taken[key] = member
                self._used += needed
                self._has_content = True
                continue
            taken[key], deeper = await self.cut(member, resume_at, (*path, key))
            if deeper is not None:
                rest = [index, *deeper]
                break
        return (taken if container.is_object else list(taken.values())), rest
