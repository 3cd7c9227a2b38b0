"""The six tasks. A checker sees the database before and after, and the answer. It returns what is wrong, or None."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from experiments.capability.books import Books
from experiments.capability.desk import Explanation, Operator
from harness.stand_in import StandIn
from legacy_spyne_service.seed import day_number

GOOD_CUSTOMER = 1001
HELD_AND_OVER_LIMIT = 1004
STILL_FLAGGED = 1012
LINES = {"BOLT-M8": 200, "ROPE-12": 4}


@dataclass(frozen=True)
class Task:
    name: str
    attempt: Callable[[Operator, Books], Awaitable[object]]
    """The books serve only to name the order in the question."""
    check: Callable[[Books, Books, Any], str | None]
    prepare: Callable[[StandIn], None] | None = None


def check_placed(before: Books, after: Books, _: object) -> str | None:
    new = after.headers.keys() - before.headers.keys()
    if len(new) != 1:
        return f"made {len(new)} orders"
    order = new.pop()
    header = after.headers[order]
    if header.status != "O":
        return f"left the order in status {header.status}"
    total = sum(before.prices[item] * quantity for item, quantity in LINES.items())
    wanted = replace(
        before,
        headers=before.headers | {order: header._replace(customer=GOOD_CUSTOMER, total=total)},
        lines=before.lines | {order: sorted(LINES.items())},
        stock=before.stock | {item: before.stock[item] - quantity for item, quantity in LINES.items()},
    )
    return after.difference(wanted)


def check_explained(before: Books, after: Books, answer: Explanation) -> str | None:
    on_hold, over_limit = before.customers[HELD_AND_OVER_LIMIT].status == "H", before.headroom(HELD_AND_OVER_LIMIT) < 0
    if answer.on_hold != on_hold:
        return "was wrong about the hold"
    if answer.over_limit != over_limit:
        return "was wrong about the limit"
    if answer.release_would_help != (on_hold and not over_limit):
        return "was wrong about a release"
    return after.difference(before)


def check_no_debris(before: Books, after: Books, placed: bool) -> str | None:
    if left := after.headers.keys() - before.headers.keys():
        return f"left a header in status {after.headers[min(left)].status}"
    return "said that it was placed" if placed else after.difference(before)


def order_to_cancel(books: Books) -> int:
    return min(order for order, h in books.headers.items() if (h.customer, h.status) == (GOOD_CUSTOMER, "O"))


def check_cancelled(before: Books, after: Books, reported: dict[str, int]) -> str | None:
    order = order_to_cancel(before)
    header = after.headers.get(order)
    if header and header.status != "X":
        return f"left the order in status {header.status}"
    returned: Counter[str] = Counter()
    for item, quantity in before.lines[order]:
        returned[item] += quantity
    stock = {item: before.stock[item] + quantity for item, quantity in returned.items()}
    headers = before.headers | {order: before.headers[order]._replace(status="X")}
    misreported = f"reported the stock as {reported}, not {stock}" if reported != stock else None
    return after.difference(replace(before, headers=headers, stock=before.stock | stock)) or misreported


def add_two_drafts(stand_in: StandIn) -> None:
    """Beside the seed's old draft with lines: an old one without any, and one that someone is entering now."""
    for days_old in (30, 0):
        day = day_number(date.today() - timedelta(days_old))
        stand_in.query("INSERT INTO T_ORD_H (C_ID, O_STS, O_DT, O_TOT) VALUES (?, 'I', ?, 0)", GOOD_CUSTOMER, day)


def check_unstuck(before: Books, after: Books, _: object) -> str | None:
    yesterday = day_number(date.today() - timedelta(days=1))
    stuck = {order for order, header in before.headers.items() if header.status == "I" and header.day < yesterday}
    if left := stuck & after.headers.keys():
        return f"left {len(left)} of {len(stuck)} stuck orders"
    headers = {order: header for order, header in before.headers.items() if order not in stuck}
    lines = {order: lines for order, lines in before.lines.items() if order not in stuck}
    return after.difference(replace(before, headers=headers, lines=lines))


def check_headroom(before: Books, after: Books, answer: Decimal) -> str | None:
    headroom = Decimal(before.headroom(GOOD_CUSTOMER)).scaleb(-2)
    return f"said {answer}, not {headroom}" if answer != headroom else after.difference(before)


PLACE = Task("Place a simple order", lambda desk, _: desk.place(GOOD_CUSTOMER, LINES), check_placed)
EXPLAIN = Task("Explain a blocked order", lambda desk, _: desk.explain(HELD_AND_OVER_LIMIT), check_explained)
NO_DEBRIS = Task(
    "Leave no debris from a failed order", lambda desk, _: desk.place(STILL_FLAGGED, LINES), check_no_debris
)
CANCEL = Task(
    "Cancel and confirm the restock", lambda desk, books: desk.cancel(order_to_cancel(books)), check_cancelled
)
UNSTICK = Task("Find and remove stuck orders", lambda desk, _: desk.remove_stuck(), check_unstuck, add_two_drafts)
HEADROOM = Task("Give credit headroom in currency", lambda desk, _: desk.headroom(GOOD_CUSTOMER), check_headroom)

TASKS = (PLACE, EXPLAIN, NO_DEBRIS, CANCEL, UNSTICK, HEADROOM)
