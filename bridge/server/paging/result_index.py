"""The index of a result's JSON: a tree that tells in which bytes any member or character is. No I/O.

Each large list, object or text has a node, which lists its parts in order. The index is the nodes as JSON, children
before parents, after a header that says where the root is.
"""

import json
from typing import Literal, NamedTuple

from pydantic_core import to_json

FORMAT_VERSION = 1
HEADER_BYTES = 24

MAX_KEYS_SORTED = 200
"""An object of up to this many members is paged with its small ones first. Its node is never split into groups."""
SMALL_MEMBER_BYTES = 2000

_MAX_PARTS = MAX_KEYS_SORTED

Kind = Literal["list", "object", "text"]


class Part(NamedTuple):
    """Neighbouring members or characters.

    A `run` is bytes of the result. The others are nodes of the index: a `member` is one large value, and a `group`
    holds the parts for which its parent had no room.
    """

    role: Literal["run", "member", "group"]
    length: int
    start: int
    end: int
    is_small: bool = False
    """Whether its members go first in their object."""
    key: str | None = None
    """That of a `member` of an object."""


class Node(NamedTuple):
    kind: Kind
    parts: list[Part]
    keys: list[str] | None = None
    """Those of an object that is sorted."""

    @classmethod
    def parse(cls, stored: bytes) -> "Node":
        kind, parts, keys = json.loads(stored)
        return cls(kind, [Part(*each) for each in parts], keys)


class IndexWriter:
    def __init__(self) -> None:
        self._index = bytearray(HEADER_BYTES)

    def add(self, node: Node) -> tuple[int, int]:
        """Returns the node's start and end in the index."""
        while len(node.parts) > _MAX_PARTS:
            firsts = range(0, len(node.parts), _MAX_PARTS)
            node = Node(node.kind, [self._group(node.kind, node.parts[n : n + _MAX_PARTS]) for n in firsts])
        start = len(self._index)
        self._index += to_json(node)
        return start, len(self._index)

    def finish(self, root: Node) -> bytes:
        self._index[:HEADER_BYTES] = b"%11d %11d\n" % self.add(root)
        return bytes(self._index)

    def _group(self, kind: Kind, parts: list[Part]) -> Part:
        return Part("group", sum(part.length for part in parts), *self.add(Node(kind, parts)))


def root_range(header: bytes) -> tuple[int, int]:
    start, end = header.split()
    return int(start), int(end)
