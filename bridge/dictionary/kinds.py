"""How one value is encoded on the wire. Each kind converts both ways exactly, or raises ValueError."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from bridge.dictionary.date_forms import DATE_FORMS, Count
from bridge.errors import Json
from bridge.json_values import to_json_value


@dataclass(frozen=True)
class Kind:
    """A value that is sent as it is. Subclass it for an encoding that the other kinds do not cover."""

    def to_wire(self, value: Any) -> Json:
        """The value as the backend spells it. The text of a `ValueError` follows the field's name: "needs a date"."""
        return to_json_value(value) if isinstance(value, date | time | Decimal) else value

    def from_wire(self, raw: Json) -> Any:
        """The business value. The text of a `ValueError` follows "which": "is not a date"."""
        return raw

    def misfit(self, raw: Json) -> Any:
        """The value to report in place of one that `from_wire` refused."""
        return str(raw)

    def describe(self) -> str:
        """A few words on the spelling, for the dictionary's page."""
        return "as is"


@dataclass(frozen=True)
class Money(Kind):
    """A `Decimal`, sent as a whole number of minor units or, with `decimal`, as in 12.50."""

    places: int = 2
    _: KW_ONLY
    decimal: bool = False

    def to_wire(self, value: Any) -> int | str:
        if isinstance(value, bool) or not isinstance(value, Decimal | int) or not Decimal(value).is_finite():
            raise ValueError("needs an exact amount")
        numerator, denominator = value.as_integer_ratio()  # not arithmetic on Decimals, which rounds at 28 digits
        units, rest = divmod(numerator * 10**self.places, denominator)
        if rest:
            raise ValueError(f"needs at most {self.places} decimal places")
        return f"{self._of_units(units):f}" if self.decimal else int(units)

    def from_wire(self, raw: Json) -> Decimal:
        if self.decimal:
            return self._of_decimal(str(raw).strip())
        if not re.fullmatch(r"[-+]?[0-9]+", str(raw)):
            raise ValueError("is not a whole number of minor units")
        return self._of_units(int(raw))

    def describe(self) -> str:
        amount = f"{self._of_units(1250):f}"
        return f"a decimal, like {amount}" if self.decimal else f"minor units: 1250 is {amount}"

    def _of_units(self, units: int) -> Decimal:
        return Decimal(f"{units}E-{self.places}")

    def _of_decimal(self, text: str) -> Decimal:
        """With `places` decimals, or more where those are not zero: nothing is rounded."""
        if not re.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text):
            raise ValueError("is not a decimal amount")
        whole, _, fraction = f"{Decimal(text):f}".partition(".")
        return Decimal(f"{whole}.{fraction.rstrip('0').ljust(self.places, '0')}")


@dataclass(frozen=True)
class PackedDate(Kind):
    """A `date`, sent as YYYYMMDD or in another form of `DATE_FORMS`. A form with a time of day has a `datetime`."""

    form: str = "YYYYMMDD"
    _: KW_ONLY
    none: Sequence[Json] = ()
    """Wire values that stand for no date, and are read as None."""

    def __post_init__(self) -> None:
        if self.form not in DATE_FORMS:
            raise ValueError(f"{self.form!r} is not a form of PackedDate, which has {', '.join(DATE_FORMS)}")
        if not isinstance(self.none, list | tuple):
            raise ValueError(f"none needs a list of values, like [{self.none!r}]")

    def to_wire(self, value: Any) -> str:
        form = DATE_FORMS[self.form]
        if not isinstance(value, date) or isinstance(value, datetime) != form.has_time:
            raise ValueError("needs a date and time" if form.has_time else "needs a date")
        if isinstance(value, datetime) and bool(value.tzinfo) != isinstance(form, Count):
            raise ValueError("needs a time without a zone" if value.tzinfo else "needs a time zone, such as Z for UTC")
        text = form.format(value)
        if text is None:
            raise ValueError(f"needs a value that {self.form} holds exactly")
        if self._is_none(text):
            raise ValueError("needs another date, as the backend reads this one as no date")
        return text

    def from_wire(self, raw: Json) -> date | None:
        text = str(raw).strip()
        if self._is_none(text):
            return None
        # A number loses its leading zeros, but a year of four digits has none: 240131 is not in the year 24.
        is_short = self.form.startswith("YYYY") and len(text) < len(self.form)
        value = DATE_FORMS[self.form].parse(text) if text and not is_short else None
        if value is None:
            raise ValueError(f"is not a date as {self.form}")
        return value

    def describe(self) -> str:
        none = " or ".join(str(each).strip() or "blank" for each in self.none)
        what = "date and time" if DATE_FORMS[self.form].has_time else "date"
        return f"{what} as {self.form}; {none} for none" if none else f"{what} as {self.form}"

    def _is_none(self, text: str) -> bool:
        return any(_without_padding(text) == _without_padding(str(each).strip()) for each in self.none)


@dataclass(frozen=True)
class Codes(Kind):
    """A word or a boolean, sent as a code: `Codes({"A": "active"})`, `Codes({1: True, 0: False})`."""

    words: Mapping[Any, str | bool | int]
    """By code, which is a text or a whole number."""

    def to_wire(self, value: Any) -> Json:
        for code, word in self.words.items():
            if word == value:
                return code
        raise ValueError("needs one of " + ", ".join(map(str, self.words.values())))

    def from_wire(self, raw: Json) -> str | bool | int:
        if str(raw) in self.words:
            return self.words[str(raw)]
        for code, word in self.words.items():
            if str(raw) == (_without_padding(str(code)) if isinstance(raw, int) else str(code)):
                return word
        raise ValueError("is a code that the data dictionary does not know")

    def misfit(self, raw: Json) -> str:
        return f"unknown ({raw})"

    def describe(self) -> str:
        def meaning(code: object, word: object) -> str:
            shown = f"`{code}`" if str(code).strip() else "blank"
            return shown if word == code and type(word) is type(code) else f"{shown} {str(word).lower()}"

        return ", ".join(meaning(code, word) for code, word in self.words.items())


def _without_padding(text: str) -> str:
    """Digits as a number would give them."""
    return text.lstrip("0") or "0" if text.isdigit() else text
