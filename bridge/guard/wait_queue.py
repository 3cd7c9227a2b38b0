"""The order in which this process's calls get tokens: writes under way first, and callers in round robin."""

import asyncio
import bisect
from dataclasses import dataclass, field


@dataclass(order=True, slots=True)
class Waiter:
    """A call that waits for a token. Waiters sort by `turn`, then by order of arrival."""

    turn: int
    number: int
    caller: str = field(compare=False)
    for_write: bool = field(compare=False)
    woken: asyncio.Event = field(compare=False, default_factory=asyncio.Event)


class WaitQueue:
    def __init__(self) -> None:
        self._writes: list[Waiter] = []
        self._others: list[Waiter] = []
        self._joined = 0
        self.writes_go_first = True

    def join(self, caller: str, *, for_write: bool) -> Waiter:
        """A caller's nth waiting call goes behind everyone's earlier ones, so a flood delays only its sender."""
        queue = self._writes if for_write else self._others
        current = queue[0].turn if queue else 0
        turn = next((waiter.turn + 1 for waiter in reversed(queue) if waiter.caller == caller), current)
        self._joined += 1
        waiter = Waiter(turn, self._joined, caller, for_write)
        bisect.insort(queue, waiter)
        return waiter

    def leave(self, waiter: Waiter) -> None:
        (self._writes if waiter.for_write else self._others).remove(waiter)
        self.wake()

    def wake(self) -> None:
        if self.head:
            self.head.woken.set()

    @property
    def head(self) -> Waiter | None:
        first, second = (self._writes, self._others) if self.writes_go_first else (self._others, self._writes)
        return next(iter(first or second), None)

    def ahead_of(self, waiter: Waiter) -> int:
        """How many waiters are sure to be served before this one."""
        return bisect.bisect_left(self._writes if waiter.for_write else self._others, waiter)
