"""Walk a graph that may have cycles, such as that of types, imports or calls."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """Walk a graph breadth first. A node's neighbours are asked for only once it has been yielded."""
    found = list(starts)
    seen = set(found)
    for node in found:
        yield node
        fresh = [each for each in dict.fromkeys(neighbours(node)) if each not in seen]
        seen.update(fresh)
        found += fresh
