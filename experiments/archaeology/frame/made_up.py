"""Made-up business data, and the few queries that every service makes of it."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from random import Random
from string import ascii_uppercase
from typing import Any

from experiments.archaeology.frame.service import Record

_SYLLABLES = ("al", "ber", "cor", "dan", "el", "fen", "gar", "hol", "is", "kin", "lo", "mar", "nor", "pe", "ros", "tu")


def words(random: Random, count: int = 2) -> str:
    return " ".join("".join(random.choices(_SYLLABLES, k=random.randint(2, 3))).title() for _ in range(count))


def letters(random: Random, count: int) -> str:
    return "".join(random.choices(ascii_uppercase, k=count))


def numbers(random: Random, count: int, first: int = 1) -> list[int]:
    """Ids from a counter, of which about one in seven has since been purged."""
    return [first, *sorted(random.sample(range(first + 1, first + count + count // 6), count - 1))]


def price(random: Random, low: int, high: int) -> int:
    """In cents, with the ending of a price tag. The bounds are whole units."""
    return random.randint(low, high) * 100 + random.choice((0, 0, 50, 90, 95, 99, 99))


def day(random: Random, today: date, most_days_ago: int, least_days_ago: int = 1) -> date:
    return today - timedelta(random.randint(least_days_ago, most_days_ago))


def moment(random: Random, on: date) -> datetime:
    """In office hours."""
    return datetime.combine(on, time(7), UTC) + timedelta(seconds=random.randrange(11 * 3600))


def table(records: Iterable[Record]) -> dict[Any, Record]:
    """By their `id`, in its order."""
    return {record["id"]: record for record in sorted(records, key=lambda record: record["id"])}


def where(records: Mapping[Any, Record], **filters: object) -> list[Record]:
    """A filter that is absent, blank or 0 lets every record through."""
    return [each for each in records.values() if all(each[name] == value for name, value in filters.items() if value)]
