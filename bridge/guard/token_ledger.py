"""The token bucket's arithmetic: which tokens are out, and until when. No I/O and no clock."""

import json
import struct
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bridge.settings.rate import Rate

MEMBER_TTL = 15.0
"""Seconds for which a process's rate counts after its last heartbeat."""

_MAX_WRITE_STREAK = 4  # then a waiting read gets a token, so that a long order cannot shut out every read
_CLOCK_JUMP = 5.0
_WINDOWS_PER_STEP = 2  # the pace at which the bucket grows back after a busy fault


@dataclass(slots=True)
class TokenLedger:
    """The bucket's entry in the store, as of `now`. Released replicas share its stored form, and fail on a new field.

    A call needs a token under the rate of every live process. One record of calls serves all the rates: it says when
    each token returns under the rate with the lowest average, which is the only one that released replicas go by. If
    that is 240/min, then a token returns 59 s sooner under 5/s.
    """

    now: float = 0.0
    members: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """For each process: its tokens, its window, and when it counts as gone.

    It stays listed for one window after that, so that a process that restarts finds the calls of its last window.
    """
    in_flight: dict[str, float] = field(default_factory=dict)
    """For each call in flight: when its token returns if the call is never heard of again."""
    cooling_down: list[float] = field(default_factory=list)
    """When the token of each completed call returns, in order. It stays listed while any member's window counts it."""
    throttle: tuple[int, float] | None = None
    """The size to which a busy fault cut the lowest rate, and when."""
    write_waits_until: float = 0.0
    """Until when a free token is kept for a waiting write."""
    write_streak: int = 0
    rates: list[Rate] = field(default_factory=list, init=False)
    """The different rates of the live processes, lowest average first. Derived from `members`."""
    _lowest: Rate | None = field(default=None, init=False)
    """The rate that the stored times and the throttle refer to. With no process live, that of one that has gone."""

    @classmethod
    def load(
        cls, stored: bytes | None, now: float, skipped_since: Callable[[float], float] = lambda _: 0.0
    ) -> "TokenLedger":
        """The stored ledger, without the members and tokens that no longer matter at `now`.

        `skipped_since` tells by how much the clock was set forward after a given time.
        """
        if not stored:
            return cls(now)
        text, _, packed = stored.partition(b"\n")
        saved_at, members, in_flight, *rest = json.loads(text.decode())
        ledger = cls(saved_at, members, in_flight, list(struct.unpack(f"<{len(packed) // 8}d", packed)), *rest)
        ledger._update_rates()
        if now < saved_at - _CLOCK_JUMP:  # the clock was set back: go on as if no time had passed
            ledger._shift(now - saved_at)
        elif skipped := skipped_since(saved_at):
            ledger._shift(min(skipped, now - saved_at))
        ledger._advance_to(now)
        return ledger

    def dump(self) -> bytes:
        """JSON, then the cooling times as binary: at a high rate, hundreds as text would be most of a call's cost."""
        fields = self.now, self.members, self.in_flight, self.throttle, self.write_waits_until, self.write_streak
        return json.dumps(fields).encode() + b"\n" + struct.pack(f"<{len(self.cooling_down)}d", *self.cooling_down)

    def join(self, member: str, rate: Rate | None) -> None:
        """Count this process's rate, which never changes, for `MEMBER_TTL` more seconds."""
        if not rate:
            return
        was_live = member in self.members and self.members[member][2] > self.now
        self.members[member] = (rate.tokens, rate.window, self.now + MEMBER_TTL)
        if not was_live:
            self._update_rates()

    def leave(self, member: str) -> None:
        tokens, window, _ = self.members[member]
        self.members[member] = (tokens, window, self.now)
        self._update_rates()

    @property
    def writes_go_first(self) -> bool:
        return self.write_streak < _MAX_WRITE_STREAK

    def time_to_token(self, ahead: int = 0) -> float:
        """The shortest time until every rate has a token for a call with `ahead` others before it."""
        wait = 0.0
        for rate in self.rates:
            wait = max(wait, self._time_to_token_under(rate, ahead))
        return wait

    def take(self, token: str, hold: float, *, for_write: bool) -> float:
        """Hand out a token and return 0, or return how long to wait before asking again."""
        if not self.rates:
            return 0.0
        wait = self.time_to_token()
        if wait:
            if for_write:
                self.write_waits_until = self.now + wait + self._shortest_window / 10
            return wait
        write_is_waiting = self.writes_go_first and self.write_waits_until > self.now
        if write_is_waiting and not for_write and self.time_to_token(1):  # keep the last token for that write
            return min(self.write_waits_until - self.now, self._shortest_window / 50)
        self.in_flight[token] = self.now + hold + self.rates[0].window
        self.write_streak = self.write_streak + 1 if for_write else 0
        if for_write:
            self.write_waits_until = 0.0
        return 0.0

    def complete(self, token: str, arrived: float) -> None:
        """The call has ended, and reached the backend by `arrived` if at all. Its token returns one window later."""
        self.in_flight.pop(token, None)
        if self._lowest:
            insort(self.cooling_down, arrived + self._lowest.window)

    def abandon(self, token: str) -> None:
        """The call timed out, so its request may be queued somewhere: the token stays out for all of its hold."""
        if token in self.in_flight:
            insort(self.cooling_down, self.in_flight.pop(token))

    def refund(self, token: str) -> None:
        self.in_flight.pop(token, None)

    def slow_down(self) -> None:
        """Halve the bucket, once for each window's worth of busy faults."""
        if not self.rates:
            return
        lowest = self.rates[0]
        if not self.throttle or self.now - self.throttle[1] >= lowest.window:
            self.throttle = (max(1, self._throttled_size(lowest) // 2), self.now)

    @property
    def _shortest_window(self) -> float:
        return min(rate.window for rate in self.rates)

    def _throttled_size(self, lowest: Rate) -> int:
        """The tokens of the lowest rate, less what a busy fault has cut and has not grown back."""
        if not self.throttle:
            return lowest.tokens
        size, since = self.throttle
        steps = int(max(self.now - since, 0) / (_WINDOWS_PER_STEP * lowest.window))
        return min(lowest.tokens, size + steps * max(1, lowest.tokens // 10))

    def _time_to_token_under(self, rate: Rate, ahead: int) -> float:
        lowest, tokens = self.rates[0], rate.tokens
        # A busy fault cuts bursts in proportion. A longer window needs no cut, as the lowest rate slows all of it.
        if self.throttle and rate.window <= lowest.window:
            tokens = max(1, tokens * self._throttled_size(lowest) // lowest.tokens)
        if ahead < tokens - len(self.in_flight) - len(self.cooling_down):
            return 0.0
        cutoff = self.now + (lowest.window - rate.window)  # under this rate, the tokens up to this stored time are back
        soonest = cutoff + rate.window  # for a call in flight that completes this instant
        returns = self.cooling_down[bisect_right(self.cooling_down, cutoff) :]
        returns += [min(returns_at, soonest) for returns_at in self.in_flight.values() if returns_at > cutoff]
        returns.sort()
        free = tokens - len(returns)
        rounds, place = divmod(ahead, tokens)
        first = returns[place - free] - cutoff if place >= free else 0.0
        return first + rounds * rate.window

    def _shift(self, seconds: float) -> None:
        """Move every time on record, so that a step of the clock returns no token and drops no member early."""
        self.now += seconds
        self.write_waits_until += seconds
        self.members = {name: (size, window, end + seconds) for name, (size, window, end) in self.members.items()}
        self.in_flight = {token: returns_at + seconds for token, returns_at in self.in_flight.items()}
        self.cooling_down = [returns_at + seconds for returns_at in self.cooling_down]
        if self.throttle:
            self.throttle = (self.throttle[0], self.throttle[1] + seconds)

    def _advance_to(self, now: float) -> None:
        """Drop the members and tokens that no window counts any more."""
        latest = max(now, self.now)  # the process that saved the ledger may have a clock slightly ahead
        self.now = now
        longest_window, someone_has_gone = 0.0, False
        for name, (_, window, gone_at) in list(self.members.items()):
            if gone_at <= latest:
                someone_has_gone = True
            if gone_at + window <= now:
                del self.members[name]
            elif window > longest_window:
                longest_window = window
        if someone_has_gone:
            self._update_rates()
        cutoff = now - (longest_window - self._lowest.window) if self._lowest else now
        self.in_flight = {token: returns_at for token, returns_at in self.in_flight.items() if returns_at > cutoff}
        del self.cooling_down[: bisect_right(self.cooling_down, cutoff)]

    def _update_rates(self) -> None:
        """Derive the rates from the members, and keep the stored times in terms of the lowest."""
        self.rates = _lowest_first(self.members.values(), live_at=self.now)
        candidates = self.rates or _lowest_first(self.members.values(), live_at=0.0)
        previous = self._lowest
        self._lowest = candidates[0] if candidates else None
        if previous and self._lowest and previous.window != self._lowest.window:
            self._convert(previous, self._lowest)

    def _convert(self, old: Rate, new: Rate) -> None:
        """Restate the return times and the throttle in the window of a new lowest rate."""
        shift = new.window - old.window
        self.in_flight = {token: returns_at + shift for token, returns_at in self.in_flight.items()}
        self.cooling_down = [returns_at + shift for returns_at in self.cooling_down]
        if self.throttle and self._throttled_size(old) < old.tokens:
            size, since = self.throttle
            self.throttle = (max(1, int(size * new.window / old.window)), since)
        else:
            self.throttle = None


def _lowest_first(members: Iterable[tuple[int, float, float]], live_at: float) -> list[Rate]:
    """The different rates of the members that are live at that time, ranked as released replicas rank them."""
    ranked = sorted({(tokens / window, tokens, window) for tokens, window, gone_at in members if gone_at > live_at})
    return [Rate(tokens, window) for _, tokens, window in ranked]
