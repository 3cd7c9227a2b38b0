"""How one value is encoded on the wire. Each kind converts both ways exactly, or raises ValueError."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from bridge.errors import Json


@dataclass(frozen=True)
class Kind:
    """A value that is sent as it is. Subclass it for an encoding that the other kinds do not cover."""

    def to_wire(self, value: Any) -> Json:
        return value

    def from_wire(self, raw: Json) -> Any:
        return raw

    def misfit(self, raw: Json) -> Any:
        """The value to report in place of one that `from_wire` refused."""
        return str(raw)

    def describe(self) -> str:
        return "as is"


@dataclass(frozen=True)
class Money(Kind):
    """A `Decimal`, sent as a whole number of minor units."""

    places: int = 2

    def to_wire(self, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Decimal | int) or not Decimal(value).is_finite():
            raise ValueError("needs an exact amount")
        numerator, denominator = value.as_integer_ratio()  # not arithmetic on Decimals, which rounds at 28 digits
        units, rest = divmod(numerator * 10**self.places, denominator)
        if rest:
            raise ValueError(f"needs at most {self.places} decimal places")
        return int(units)

    def from_wire(self, raw: Json) -> Decimal:
        if not re.fullmatch(r"[-+]?[0-9]+", str(raw)):
            raise ValueError("is not a whole number of minor units")
        return Decimal(f"{int(raw)}E-{self.places}")

    def describe(self) -> str:
        return f"minor units: 1250 is {self.from_wire(1250):f}"


@dataclass(frozen=True)
class PackedDate(Kind):
    """A `date`, sent as YYYYMMDD."""

    def to_wire(self, value: Any) -> str:
        if isinstance(value, datetime) or not isinstance(value, date):
            raise ValueError("needs a date")
        return value.isoformat().replace("-", "")

    def from_wire(self, raw: Json) -> date:
        if re.fullmatch(r"[0-9]{8}", str(raw)):
            with suppress(ValueError):
                return date.fromisoformat(str(raw))
        raise ValueError("is not a date as YYYYMMDD")

    def describe(self) -> str:
        return "date as YYYYMMDD"


@dataclass(frozen=True)
class Codes(Kind):
    """A word or a boolean, sent as a code: `Codes({"A": "active"})`, `Codes({"Y": True, "N": False})`."""

    words: Mapping[str, str | bool]

    def to_wire(self, value: Any) -> str:
        for code, word in self.words.items():
            if word == value:
                return code
        raise ValueError("needs one of " + ", ".join(map(str, self.words.values())))

    def from_wire(self, raw: Json) -> str | bool:
        if str(raw) not in self.words:
            raise ValueError("is a code that the data dictionary does not know")
        return self.words[str(raw)]

    def misfit(self, raw: Json) -> str:
        return f"unknown ({raw})"

    def describe(self) -> str:
        return ", ".join(f"`{code}` {str(word).lower()}" for code, word in self.words.items())
