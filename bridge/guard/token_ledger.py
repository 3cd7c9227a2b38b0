"""The token bucket's arithmetic: which tokens are out, and until when. No I/O and no clock."""

import json
import struct
from bisect import bisect_right, insort
from dataclasses import dataclass, field

from bridge.settings.rate import Rate

MEMBERSHIP = 15.0
"""Seconds for which a process's rate counts after its last sign of life."""

_WRITES_IN_A_ROW = 4  # then a waiting read gets a token, so that a long order cannot shut out every read
_CLOCK_JUMP = 5.0
_WINDOWS_PER_STEP = 2  # the pace at which the bucket grows back after a busy fault


@dataclass(slots=True)
class Ledger:
    now: float = 0.0
    members: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """For each live process: its tokens, its window, and when it counts as gone."""
    flying: dict[str, float] = field(default_factory=dict)
    """For each call in flight: when its token returns if the call is never heard of again."""
    resting: list[float] = field(default_factory=list)
    """When the token of each completed call returns, in order."""
    cut: tuple[int, float] | None = None
    """The size to which a busy fault cut the bucket, and when."""
    write_waits_until: float = 0.0
    write_streak: int = 0

    @classmethod
    def load(cls, stored: bytes | None, now: float) -> "Ledger":
        ledger = cls()
        if stored:
            text, _, packed = stored.partition(b"\n")
            then, members, flying, *rest = json.loads(text)
            ledger = cls(then, members, flying, list(struct.unpack(f"<{len(packed) // 8}d", packed)), *rest)
        if now < ledger.now - _CLOCK_JUMP:  # the clock was set back: every time on record is far too late
            window = max((window for _, window, _ in ledger.members.values()), default=1.0)
            return cls(now, resting=[now + window] * (len(ledger.flying) + len(ledger.resting)))
        ledger.now = now
        ledger.members = {name: member for name, member in ledger.members.items() if member[2] > now}
        ledger.flying = {ticket: back for ticket, back in ledger.flying.items() if back > now}
        del ledger.resting[: bisect_right(ledger.resting, now)]
        return ledger

    def dump(self) -> bytes:
        """At a high rate hundreds of tokens rest, and spelling out their times would be most of a call's cost."""
        fields = self.now, self.members, self.flying, self.cut, self.write_waits_until, self.write_streak
        return json.dumps(fields).encode() + b"\n" + struct.pack(f"<{len(self.resting)}d", *self.resting)

    def join(self, member: str, rate: Rate | None) -> None:
        if rate:
            self.members[member] = (rate.tokens, rate.window, self.now + MEMBERSHIP)

    @property
    def rate(self) -> Rate | None:
        """The lowest rate among live processes, less what a busy fault has cut."""
        if not self.members:
            return None
        tokens, window, _ = min(self.members.values(), key=lambda member: (member[0] / member[1], member[0]))
        if self.cut:
            steps = int(max(self.now - self.cut[1], 0) / (_WINDOWS_PER_STEP * window))
            tokens = min(tokens, self.cut[0] + steps * max(1, tokens // 10))
        return Rate(tokens, window)

    @property
    def writes_go_first(self) -> bool:
        return self.write_streak < _WRITES_IN_A_ROW

    def wait(self, ahead: int = 0) -> float:
        """The least time until there is a token for someone with `ahead` others before them."""
        if not (rate := self.rate):
            return 0.0
        free = rate.tokens - len(self.flying) - len(self.resting)
        if ahead < free:
            return 0.0
        soonest = self.now + rate.window  # for a call in flight that completes this instant
        returns = sorted([*self.resting, *(min(back, soonest) for back in self.flying.values())])
        rounds, place = divmod(ahead, rate.tokens)
        first = returns[place - free] - self.now if place >= free else 0.0
        return first + rounds * rate.window

    def take(self, ticket: str, hold: float, *, for_write: bool) -> float:
        """Hand out a token and return 0, or return how long to wait before asking again."""
        if not (rate := self.rate):
            return 0.0
        if wait := self.wait():
            if for_write:
                self.write_waits_until = self.now + wait + rate.window / 10
            return wait
        if not for_write and self.writes_go_first and self.write_waits_until > self.now and self.wait(1):
            return min(self.write_waits_until - self.now, rate.window / 50)  # the last token is for that write
        self.flying[ticket] = self.now + hold + rate.window
        self.write_streak = self.write_streak + 1 if for_write else 0
        if for_write:
            self.write_waits_until = 0.0
        return 0.0

    def complete(self, ticket: str, arrived: float) -> None:
        """The call is over, and its request had `arrived` by then if ever: the token returns one window later."""
        self.flying.pop(ticket, None)
        if rate := self.rate:
            insort(self.resting, arrived + rate.window)

    def abandon(self, ticket: str) -> None:
        """The call timed out, so its request may be queued somewhere: the token stays out for all of its hold."""
        if ticket in self.flying:
            insort(self.resting, self.flying.pop(ticket))

    def refund(self, ticket: str) -> None:
        self.flying.pop(ticket, None)

    def slow_down(self) -> None:
        """Halve the bucket, once for each window's worth of busy faults."""
        rate = self.rate
        if rate and (not self.cut or self.now - self.cut[1] >= rate.window):
            self.cut = (max(1, rate.tokens // 2), self.now)
