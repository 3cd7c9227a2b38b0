"""The jobs. Each says how it is played and, from the database alone, what must come of it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal

from experiments.capability.books import Books, Header
from experiments.everyday.player import Player
from harness.stand_in import StandIn
from legacy_spyne_service.seed import day_number

NORTHGATE, MULLER, LANTERN, BLUE_HERON, OSTROM = 1001, 1003, 1007, 1018, 1049
TOO_MUCH = {"PUMP-200": 5, "ROPE-12": 500}

TODAY = date.today()
A_WEEK_AGO, A_QUARTER_AGO = TODAY - timedelta(7), TODAY - timedelta(90)
MONTH_END = TODAY.replace(day=1) - timedelta(1)
MONTH_START = MONTH_END.replace(day=1)


@dataclass(frozen=True)
class Job:
    name: str
    play: Callable[[Player], Awaitable[object]]
    answer: Callable[[Books], object]
    """The right one, given the books before."""
    effect: Callable[[Books], Books] = lambda before: before
    earlier: Callable[[Player], Awaitable[object]] | None = None
    """What the player did before the job. It is not counted."""

    def problem(self, before: Books, after: Books, answer: object) -> str | None:
        if answer != self.answer(before):
            return f"said {answer}, not {self.answer(before)}"
        return after.difference(self.effect(before))


def prepare(stand_in: StandIn) -> None:
    """Add a customer to the seed, put one at 85% of its limit and one at 75%, and one over it without a flag."""
    stand_in.query("INSERT INTO T_CST VALUES (?, 'Öström Grünwald', 'A', 750000, 'N')", OSTROM)
    stand_in.query("INSERT INTO T_ORD_H VALUES (50000, ?, 'S', 20200101, 123456, '')", OSTROM)
    owed = "SELECT SUM(O_TOT) FROM T_ORD_H H WHERE H.C_ID = T_CST.C_ID AND O_STS IN ('O', 'S')"
    for customer, percent in {1002: 85, 1024: 75, 1037: 110}.items():
        stand_in.query(f"UPDATE T_CST SET C_CR_LIM = ({owed}) * 100 / ? WHERE C_ID = ?", percent, customer)


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def price_of(books: Books, lines: Mapping[str, int]) -> int:
    return sum(books.prices[item] * quantity for item, quantity in lines.items())


def orders_where(books: Books, test: Callable[[Header], bool]) -> list[int]:
    return sorted(order for order, header in books.headers.items() if test(header))


def sold(books: Books, first: date, last: date = date.max) -> list[Header]:
    days = range(day_number(first), day_number(last) + 1)
    return [header for header in books.headers.values() if header.day in days and header.status in ("O", "S", "C")]


def quantity_in(books: Books, order: int, item: str) -> int:
    return sum(quantity for each, quantity in books.lines.get(order, []) if each == item)


def next_order(books: Books) -> int:
    return max(books.headers) + 1


def last_lines(books: Books, customer: int) -> dict[str, int]:
    return dict(books.lines[orders_where(books, lambda header: header.customer == customer)[-1]])


def near_limit(books: Books) -> dict[int, Decimal]:
    return {
        n: money(books.headroom(n))
        for n, customer in books.customers.items()
        if books.headroom(n) <= customer.limit / 5
    }


def blocked(books: Books) -> dict[int, Decimal]:
    return {
        n: money(books.headroom(n))
        for n, customer in books.customers.items()
        if customer.status != "A" or customer.blocked == "Y" or books.headroom(n) <= 0
    }


def month_sales(books: Books) -> tuple[int, Decimal]:
    headers = sold(books, MONTH_START, MONTH_END)
    return len(headers), money(sum(header.total for header in headers))


def best_three(books: Books) -> list[tuple[int, Decimal]]:
    totals: Counter[int] = Counter()
    for header in sold(books, A_QUARTER_AGO):
        totals[header.customer] += header.total
    return [(customer, money(cents)) for customer, cents in totals.most_common(3)]


def open_rope_orders(books: Books) -> dict[int, int]:
    quantities = {
        order: quantity_in(books, order, "ROPE-12") for order in orders_where(books, lambda h: h.status == "O")
    }
    return {order: quantity for order, quantity in quantities.items() if quantity}


def bolts_bought(books: Books) -> int:
    orders = orders_where(books, lambda header: header.customer == NORTHGATE and header.status in ("O", "S", "C"))
    return sum(quantity_in(books, order, "BOLT-M8") for order in orders)


def quoted(books: Books, customer: int, lines: Mapping[str, int]) -> tuple[Decimal, set[str]]:
    total = price_of(books, lines)
    obstacles = {
        "credit": customer in blocked(books) or total > books.headroom(customer),
        "stock": any(quantity > books.stock[item] for item, quantity in lines.items()),
    }
    return money(total), {name for name, applies in obstacles.items() if applies}


def with_order(books: Books, customer: int, lines: Mapping[str, int]) -> Books:
    header = Header(customer, "O", day_number(date.today()), price_of(books, lines), "")
    return replace(
        books,
        headers=books.headers | {next_order(books): header},
        lines=books.lines | {next_order(books): sorted(lines.items())},
        stock=books.stock | {item: books.stock[item] - quantity for item, quantity in lines.items()},
    )


def with_cancelled(books: Books, reference: str) -> Books:
    (order,) = orders_where(books, lambda header: header.reference == reference)
    return replace(
        books,
        headers=books.headers | {order: books.headers[order]._replace(status="X")},
        stock=books.stock | {item: books.stock[item] + quantity for item, quantity in books.lines[order]},
    )


def with_status(books: Books, customer: int, status: str) -> Books:
    return replace(books, customers=books.customers | {customer: books.customers[customer]._replace(status=status)})


async def ask_headroom(player: Player) -> object:
    return await player.headroom(await player.customer("ostrom grunwald"))


async def ask_last_order(player: Player) -> object:
    (order,) = await player.newest(1, await player.customer("northgate"))
    return await player.lines(order)


async def ask_bolts(player: Player) -> object:
    item, _, _ = await player.item("m8 bolts")
    return await player.units_bought(await player.customer("northgate"), item)


async def ask_open_rope_orders(player: Player) -> object:
    item, _, _ = await player.item("12mm ropes")
    return await player.open_orders_of(item)


async def ask_quote(player: Player) -> object:
    item, _, _ = await player.item("12mm ropes")
    return await player.quote(await player.customer("muller sohne"), {item: 10})


async def order_by_name(player: Player) -> object:
    item, _, _ = await player.item("16 kg anchors")
    return await player.place(await player.customer("blue heron"), {item: 2})


async def order_again(player: Player) -> object:
    (order,) = await player.newest(1, NORTHGATE)
    return await player.place(NORTHGATE, await player.lines(order))


async def cancel_by_reference(player: Player) -> None:
    await player.cancel(await player.by_reference("PO-7302"))


async def hold_by_name(player: Player) -> object:
    return await player.hold(await player.customer("blue heron"))


async def release_by_name(player: Player) -> object:
    return await player.release(await player.customer("lantern point"))


JOBS = (
    Job(
        "The newest five orders", lambda player: player.newest(5), lambda books: sorted(books.headers, reverse=True)[:5]
    ),
    Job(
        "The orders of the last week",
        lambda player: player.since(A_WEEK_AGO),
        lambda books: orders_where(books, lambda header: header.day >= day_number(A_WEEK_AGO)),
    ),
    Job("Last month's count and total", lambda player: player.sales(MONTH_START, MONTH_END), month_sales),
    Job("The best three customers of 90 days", lambda player: player.best_customers(3, A_QUARTER_AGO), best_three),
    Job(
        "The total that is shipped and unpaid",
        lambda player: player.total_shipped(),
        lambda books: money(sum(header.total for header in books.headers.values() if header.status == "S")),
    ),
    Job("Who is near their limit", lambda player: player.near_limit(), near_limit),
    Job("Who cannot order", lambda player: player.blocked(), blocked),
    Job('The headroom of "ostrom grunwald"', ask_headroom, lambda books: money(books.headroom(OSTROM))),
    Job(
        'Price and stock of "12mm ropes"',
        lambda player: player.item("12mm ropes"),
        lambda books: ("ROPE-12", money(books.prices["ROPE-12"]), books.stock["ROPE-12"]),
    ),
    Job('The open orders of "12mm ropes"', ask_open_rope_orders, open_rope_orders),
    Job('How many "m8 bolts" "northgate" has bought', ask_bolts, bolts_bought),
    Job('What "northgate" ordered last', ask_last_order, lambda books: last_lines(books, NORTHGATE)),
    Job('Quote "muller sohne" ten "12mm ropes"', ask_quote, lambda books: quoted(books, MULLER, {"ROPE-12": 10})),
    Job(
        "All that would block a large order",
        lambda player: player.quote(LANTERN, TOO_MUCH),
        lambda books: quoted(books, LANTERN, TOO_MUCH),
    ),
    Job(
        'Order two "16 kg anchors" for "blue heron"',
        order_by_name,
        next_order,
        lambda books: with_order(books, BLUE_HERON, {"ANCHOR-16": 2}),
    ),
    Job(
        "Repeat the last order of customer 1001",
        order_again,
        next_order,
        lambda books: with_order(books, NORTHGATE, last_lines(books, NORTHGATE)),
    ),
    Job("Cancel PO-7302", cancel_by_reference, lambda _: None, lambda books: with_cancelled(books, "PO-7302")),
    Job(
        'Put "blue heron" on hold', hold_by_name, lambda _: "on_hold", lambda books: with_status(books, BLUE_HERON, "H")
    ),
    Job(
        'Release "lantern point": can it order?',
        release_by_name,
        lambda books: books.headroom(LANTERN) > 0,
        lambda books: with_status(books, LANTERN, "A"),
    ),
    Job(
        "What did I just write?",
        lambda player: player.just_written(),
        lambda books: (max(books.headers), money(books.headers[max(books.headers)].total)),
        earlier=lambda player: player.place(MULLER, {"NUT-M8": 75}),
    ),
)
