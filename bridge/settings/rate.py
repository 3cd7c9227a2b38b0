"""The most calls that a backend may get in a period, and how settings write that."""

import re
from dataclasses import dataclass

_SECONDS = {"s": 1.0, "min": 60.0}


@dataclass(frozen=True, slots=True)
class Rate:
    """At most `tokens` arrivals in any sliding `window` of seconds."""

    tokens: int
    window: float = 1.0

    @property
    def per_second(self) -> float:
        return self.tokens / self.window


def parse_rate(text: str) -> Rate | None:
    """None for `off`. A fraction of a call cannot be made, so `2.5/s` is 2 a second and `0.5/s` is 1 in two."""
    text = text.strip().lower()
    if text == "off":
        return None
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?)\s*/\s*(s|min)", text)
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is not a rate: write it like 5/s or 30/min, or off")
    count, window = float(match[1]), _SECONDS[match[2]]
    return Rate(int(count), window) if count >= 1 else Rate(1, window / count)
