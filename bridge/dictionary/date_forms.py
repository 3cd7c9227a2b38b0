"""The ways in which old systems pack a date, or a moment, into digits."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

_WIDTHS = {"YYYY": 4, "CYY": 3, "YY": 2, "MM": 2, "DDD": 3, "DD": 2, "hh": 2, "mm": 2, "ss": 2}
_PART = re.compile("|".join(_WIDTHS))
_FIRST_SHORT_YEAR = 1950
"""A year of two digits is one of the hundred from this one."""


@dataclass(frozen=True)
class Pattern:
    """Parts of fixed width, such as CYYMMDD. CYY counts years from 1900, and DDD is the day of the year."""

    pattern: str

    @property
    def has_time(self) -> bool:
        return "hh" in self.pattern

    def parse(self, text: str) -> date | None:
        """A `datetime` if the form has a time. Leading zeros may be missing, as they are from a number."""
        found = self._regex.fullmatch(text.zfill(len(self.pattern)) if self.pattern.isalpha() else text)
        if not found:
            return None
        parts = {name: int(digits) for name, digits in found.groupdict().items()}
        if "YY" in parts:
            year = _FIRST_SHORT_YEAR + (parts["YY"] - _FIRST_SHORT_YEAR) % 100
        else:
            year = parts["YYYY"] if "YYYY" in parts else 1900 + parts["CYY"]
        with suppress(ValueError, OverflowError):
            if self.has_time:
                return datetime(year, parts["MM"], parts["DD"], parts["hh"], parts["mm"], parts.get("ss", 0))
            if "DDD" not in parts:
                return date(year, parts["MM"], parts["DD"])
            day = date(year, 1, 1) + timedelta(parts["DDD"] - 1)
            return day if day.year == year else None
        return None

    def format(self, value: date) -> str | None:
        """None if the form cannot hold the value exactly."""
        time = value.timetuple()
        parts = {"YYYY": value.year, "CYY": value.year - 1900, "YY": value.year % 100, "MM": value.month}
        parts |= {"DD": value.day, "DDD": time.tm_yday, "hh": time.tm_hour, "mm": time.tm_min, "ss": time.tm_sec}
        text = _PART.sub(lambda part: f"{parts[part[0]]:0{_WIDTHS[part[0]]}}", self.pattern)
        return text if self.parse(text) == value else None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(
            _PART.sub(lambda part: f"(?P<{part[0]}>[0-9]{{{_WIDTHS[part[0]]}}})", re.escape(self.pattern))
        )


@dataclass(frozen=True)
class Count:
    """A number of days, seconds or milliseconds. `origin` has the number `number`."""

    origin: date
    unit: timedelta = timedelta(days=1)
    number: int = 0

    @property
    def has_time(self) -> bool:
        return isinstance(self.origin, datetime)

    def parse(self, text: str) -> date | None:
        """A `datetime` in UTC if the form has a time."""
        if re.fullmatch(r"-?[0-9]{1,18}", text):
            with suppress(OverflowError):
                return self.origin + (int(text) - self.number) * self.unit
        return None

    def format(self, value: date) -> str | None:
        """None if the form cannot hold the value exactly."""
        if isinstance(value, datetime) != self.has_time or (isinstance(value, datetime) and not value.tzinfo):
            return None
        units, rest = divmod(value - self.origin, self.unit)
        return None if rest else str(units + self.number)


_PATTERNS = (
    "YYYYMMDD", "CYYMMDD", "YYMMDD", "DDMMYYYY", "MMDDYYYY", "DDMMYY", "MMDDYY", "YYYYDDD", "CYYDDD", "YYDDD",
    "YYYYMMDDhhmmss", "YYYYMMDDhhmm", "YYYY-MM-DD", "YYYY/MM/DD", "YYYY-MM-DD hh:mm:ss",
    "DD.MM.YYYY", "DD/MM/YYYY", "MM/DD/YYYY", "DD-MM-YYYY", "MM-DD-YYYY", "DD.MM.YY", "DD/MM/YY", "MM/DD/YY",
)  # fmt: skip
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

DATE_FORMS: dict[str, Pattern | Count] = {
    **{pattern: Pattern(pattern) for pattern in _PATTERNS},
    "epoch seconds": Count(_EPOCH, timedelta(seconds=1)),
    "epoch milliseconds": Count(_EPOCH, timedelta(milliseconds=1)),
    "Julian day": Count(_EPOCH.date(), number=2_440_588),
    "modified Julian day": Count(date(1858, 11, 17)),
    "days since 1970-01-01": Count(_EPOCH.date()),
    "days since 1900-01-01": Count(date(1900, 1, 1)),
    "days since 1899-12-30": Count(date(1899, 12, 30)),  # spreadsheets and OLE
    "days since 1840-12-31": Count(date(1840, 12, 31)),  # MUMPS
    "Lilian day": Count(date(1582, 10, 14)),  # IBM Language Environment
    "days since 1600-12-31": Count(date(1600, 12, 31)),  # COBOL's INTEGER-OF-DATE
}
