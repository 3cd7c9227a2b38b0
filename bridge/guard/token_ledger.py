"""The token bucket's arithmetic: which tokens are out, and until when. No I/O and no clock."""

import json
import struct
from bisect import bisect_right, insort
from dataclasses import dataclass, field

from bridge.settings.rate import Rate

MEMBER_TTL = 15.0
"""Seconds for which a process's rate counts after its last heartbeat."""

_MAX_WRITE_STREAK = 4  # then a waiting read gets a token, so that a long order cannot shut out every read
_CLOCK_JUMP = 5.0
_WINDOWS_PER_STEP = 2  # the pace at which the bucket grows back after a busy fault


@dataclass(slots=True)
class TokenLedger:
    """The bucket's entry in the store, as of `now`. Released replicas share its stored form."""

    now: float = 0.0
    members: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """For each live process: its tokens, its window, and when it counts as gone."""
    in_flight: dict[str, float] = field(default_factory=dict)
    """For each call in flight: when its token returns if the call is never heard of again."""
    cooling_down: list[float] = field(default_factory=list)
    """When the token of each completed call returns, in order."""
    throttle: tuple[int, float] | None = None
    """The size to which a busy fault cut the bucket, and when."""
    write_waits_until: float = 0.0
    """Until when a free token is kept for a waiting write."""
    write_streak: int = 0

    @classmethod
    def load(cls, stored: bytes | None, now: float) -> "TokenLedger":
        """The stored ledger, without the members and tokens that have expired by `now`."""
        ledger = cls()
        if stored:
            text, _, packed = stored.partition(b"\n")
            saved_at, members, in_flight, *rest = json.loads(text)
            ledger = cls(saved_at, members, in_flight, list(struct.unpack(f"<{len(packed) // 8}d", packed)), *rest)
        if now < ledger.now - _CLOCK_JUMP:  # the clock was set back: every time on record is far too late
            window = max((window for _, window, _ in ledger.members.values()), default=1.0)
            return cls(now, cooling_down=[now + window] * (len(ledger.in_flight) + len(ledger.cooling_down)))
        ledger.now = now
        ledger.members = {name: member for name, member in ledger.members.items() if member[2] > now}
        ledger.in_flight = {token: returns_at for token, returns_at in ledger.in_flight.items() if returns_at > now}
        del ledger.cooling_down[: bisect_right(ledger.cooling_down, now)]
        return ledger

    def dump(self) -> bytes:
        """JSON, then the cooling times as binary: at a high rate, hundreds as text would be most of a call's cost."""
        fields = self.now, self.members, self.in_flight, self.throttle, self.write_waits_until, self.write_streak
        return json.dumps(fields).encode() + b"\n" + struct.pack(f"<{len(self.cooling_down)}d", *self.cooling_down)

    def join(self, member: str, rate: Rate | None) -> None:
        """Count this process's rate, for `MEMBER_TTL` more seconds."""
        if rate:
            self.members[member] = (rate.tokens, rate.window, self.now + MEMBER_TTL)

    @property
    def rate(self) -> Rate | None:
        """The lowest rate among live processes, less what a busy fault has cut."""
        if not self.members:
            return None
        tokens, window, _ = min(self.members.values(), key=lambda member: (member[0] / member[1], member[0]))
        if self.throttle:
            steps = int(max(self.now - self.throttle[1], 0) / (_WINDOWS_PER_STEP * window))
            tokens = min(tokens, self.throttle[0] + steps * max(1, tokens // 10))
        return Rate(tokens, window)

    @property
    def writes_go_first(self) -> bool:
        return self.write_streak < _MAX_WRITE_STREAK

    def time_to_token(self, ahead: int = 0) -> float:
        """The shortest time until there is a token for a call with `ahead` others before it."""
        rate = self.rate
        if not rate:
            return 0.0
        free = rate.tokens - len(self.in_flight) - len(self.cooling_down)
        if ahead < free:
            return 0.0
        soonest = self.now + rate.window  # for a call in flight that completes this instant
        returns = sorted([*self.cooling_down, *(min(returns_at, soonest) for returns_at in self.in_flight.values())])
        rounds, place = divmod(ahead, rate.tokens)
        first = returns[place - free] - self.now if place >= free else 0.0
        return first + rounds * rate.window

    def take(self, token: str, hold: float, *, for_write: bool) -> float:
        """Hand out a token and return 0, or return how long to wait before asking again."""
        rate = self.rate
        if not rate:
            return 0.0
        wait = self.time_to_token()
        if wait:
            if for_write:
                self.write_waits_until = self.now + wait + rate.window / 10
            return wait
        write_is_waiting = self.writes_go_first and self.write_waits_until > self.now
        if write_is_waiting and not for_write and self.time_to_token(1):  # keep the last token for that write
            return min(self.write_waits_until - self.now, rate.window / 50)
        self.in_flight[token] = self.now + hold + rate.window
        self.write_streak = self.write_streak + 1 if for_write else 0
        if for_write:
            self.write_waits_until = 0.0
        return 0.0

    def complete(self, token: str, arrived: float) -> None:
        """The call has ended, and reached the backend by `arrived` if at all. Its token returns one window later."""
        self.in_flight.pop(token, None)
        rate = self.rate
        if rate:
            insort(self.cooling_down, arrived + rate.window)

    def abandon(self, token: str) -> None:
        """The call timed out, so its request may be queued somewhere: the token stays out for all of its hold."""
        if token in self.in_flight:
            insort(self.cooling_down, self.in_flight.pop(token))

    def refund(self, token: str) -> None:
        self.in_flight.pop(token, None)

    def slow_down(self) -> None:
        """Halve the bucket, once for each window's worth of busy faults."""
        rate = self.rate
        if rate and (not self.throttle or self.now - self.throttle[1] >= rate.window):
            self.throttle = (max(1, rate.tokens // 2), self.now)
