"""Values to try as arguments."""

from dataclasses import dataclass

from bridge.errors import Json
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.observations import Value


@dataclass(frozen=True)
class Pool:
    """The values that were seen in one field."""

    place: Place
    values: list[Value]
    """In order."""
    first: list[Value]
    """The first few that were seen."""
    is_key: bool

    def may_hold(self, value: Value) -> bool:
        """Whether the value is among them or, for a number, of their size."""
        low, high = self.values[0], self.values[-1]
        if isinstance(value, int) and isinstance(low, int) and isinstance(high, int):
            return low <= 2 * value and value <= 20 * high
        return value in self.values


def in_order(values: set[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def spread(values: list[Value], count: int) -> list[Value]:
    """Up to `count` of them, evenly spaced, from the last to the first."""
    last, steps = len(values) - 1, max(count - 1, 1)
    return list(dict.fromkeys(values[last - last * step // steps] for step in range(count) if values))


def absent_like(example: Json, values: set[Value]) -> Json:
    """A value with the shape of the example that is not among `values`."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) == len(values):
        highest, widest = max(numbers, default=0), 10 ** len(str(example)) - 3
        number = widest if widest > 1.5 * highest else 10 * highest + 9997
        return number if isinstance(example, int) else str(number)
    for letter in "ZQJ":
        text = "".join(_stand_in(each, letter) for each in str(example))
        if text not in values:
            return text
    return f"{example}9"


def _stand_in(character: str, letter: str) -> str:
    if character.isdigit():
        return "9"
    return letter if character.isalpha() else character
