"""HTTP's own ways to ask for a pause: status 429, and 503 with Retry-After."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

MAX_PAUSE = 3600.0
"""Seconds. A longer Retry-After is more likely a mistake, and would stop every bridge on the store."""

_DEFAULT_PAUSE = 2.0


def requested_pause(status: int, headers: Mapping[str, str]) -> float | None:
    """The seconds for which the server asks to be left alone, or None if it does not ask."""
    if status not in (429, 503):
        return None
    seconds = _retry_after(headers)
    if seconds is None:
        return _DEFAULT_PAUSE if status == 429 else None
    return min(max(seconds, 0.0), MAX_PAUSE)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Retry-After is seconds or a date. A date is compared with the server's own Date, since its clock may be off."""
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    until = _http_date(value)
    if until is None:
        return None
    return until - (_http_date(headers.get("date", "")) or time.time())


def _http_date(text: str) -> float | None:
    try:
        parsed = parsedate_tz(text)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
