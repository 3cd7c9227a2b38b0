"""A caterer's event bookings, on an ERP.

Dates are CYYDDD, and codes are numbers. A list starts at the key that it is given, or goes by a page number from 0. A
failure is a number in a header of the reply. Clients and dishes both count from 1.
"""

from datetime import date
from itertools import count
from random import Random

from experiments.archaeology.frame.made_up import day, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, InReply, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

NOT_FOUND = Failure("2", "Fetch failed")
BAD_VALUE = Failure("27", "Edit error")
WRONG_STATUS = Failure("115", "Status does not permit action")
HELD = Failure("340", "Order hold")

CLIENT_ID, DISH_ID, BOOKING_ID = Id(), Id(), Id()
STANDING = Code(str, values=("G", "W", "B"))
TIER = Code(values=(1, 2, 5))
STATUS = Code(values=(520, 560, 620, 980))
OWED, TOTAL, PORTIONS, GUESTS = Money(), Money(), Column(), Column()
EVENT_DAY = Date(form="CYYDDD")
REVIEWED = Date(form="CYYDDD", none=0)
FROM_KEY = Cursor(styles=["key"])

CLIENT: Shape = {"id": CLIENT_ID, "name": Column(str), "zip": Column(width=5), "standing": STANDING, "tier": TIER}
ACCOUNT: Shape = {**CLIENT, "limit": Money(), "owed": OWED, "reviewed": REVIEWED}
DISH: Shape = {
    "id": DISH_ID,
    "name": Column(str),
    "diet": Code(str, values=("M", "F", "V", "VG")),
    "price": Money(),
    "calories": Column(),
    "ledger_account": Column(),
}
BOOKING: Shape = {"id": BOOKING_ID, "client": CLIENT_ID, "day": EVENT_DAY, "status": STATUS, "total": TOTAL}
COURSE: Shape = {"dish": DISH_ID, "portions": PORTIONS, "price": Money()}


def build(random: Random, today: date) -> Service:
    service = Service(random, InReply(Signal(), 0, wrapped=True), BAD_VALUE, draft=BOOKING_ID)
    clients = table(
        {"id": number, "name": words(random), "zip": random.randint(1_001, 99_950), "standing": "GGBGWG"[index % 6]}
        | {"tier": random.choice(TIER.values), "limit": random.randint(12, 60) * 2_500_00, "owed": 0}
        | {"reviewed": day(random, today, 900) if index % 4 else None}
        for index, number in enumerate(numbers(random, 42))
    )
    dishes = table(
        {"id": number, "name": words(random), "diet": random.choice(("M", "M", "F", "V", "VG"))}
        | {"price": price(random, 3, 38), "calories": random.randint(90, 1400)}
        | {"ledger_account": random.randint(110_000, 129_999)}  # at a glance, CYYDDD
        for number in numbers(random, 64)
    )
    bookings: dict[int, Record] = {}

    def new_booking(number: int, client: int, on: date, guests: int) -> Record:
        bookings[number] = {"id": number, "client": client, "day": on, "guests": guests, "status": 520}
        bookings[number] |= {"total": 0, "courses": []}
        return bookings[number]

    def total_of(booking: Record) -> int:
        return sum(course["portions"] * course["price"] for course in booking["courses"])

    for number in numbers(random, 120, first=24_001):
        on, guests = day(random, today, 400, -120), random.randint(8, 140)
        booking = new_booking(number, random.choice(list(clients)), on, guests)
        for dish in random.sample(list(dishes.values()), random.randint(1, 4)):
            booking["courses"].append({"dish": dish["id"], "portions": random.randint(4, 90), "price": dish["price"]})
        booking["status"] = random.choice((620,) * 7 + (980,) if on < today else (560, 560, 560, 520))
        booking["total"] = 0 if booking["status"] == 520 else total_of(booking)
        clients[booking["client"]]["owed"] += booking["total"] if booking["status"] == 560 else 0
    next_booking = count(max(bookings) + 1)

    def from_key(rows: list[Record], first: int | None) -> Record:
        rows = [each for each in rows if each["id"] >= (first or 0)]
        return {"rows": rows[:16], "end": "" if len(rows) > 16 else "X"}

    def at_status(booking: int, status: int) -> Record:
        WRONG_STATUS.unless(NOT_FOUND.find(bookings, booking)["status"] == status)
        return bookings[booking]

    @service.operation({"client": CLIENT_ID}, ACCOUNT, NOT_FOUND)
    def get_client(client: int) -> Record:
        return NOT_FOUND.find(clients, client)

    @service.operation({"first": FROM_KEY}, {"rows": [CLIENT], "end": Signal(str)}, optional=["first"])
    def list_clients(first: int | None) -> Record:
        return from_key(where(clients), first)

    @service.operation({"dish": DISH_ID}, DISH, NOT_FOUND)
    def get_dish(dish: int) -> Record:
        return NOT_FOUND.find(dishes, dish)

    paging: Shape = {"page": Cursor(styles=["page"]), "size": Column()}

    @service.operation(paging, {"rows": [DISH], "count": Column()}, BAD_VALUE, optional=["size"])
    def list_dishes(page: int, size: int | None) -> Record:
        size = min(size or 20, 25)
        BAD_VALUE.unless(page >= 0 and size > 0)
        return {"rows": where(dishes)[page * size : page * size + size], "count": len(dishes)}

    @service.operation({"booking": BOOKING_ID}, {**BOOKING, "guests": GUESTS}, NOT_FOUND)
    def get_booking(booking: int) -> Record:
        return NOT_FOUND.find(bookings, booking)

    @service.operation({"booking": BOOKING_ID}, {"courses": [COURSE]}, NOT_FOUND)
    def list_courses(booking: int) -> Record:
        return NOT_FOUND.find(bookings, booking)

    filters: Shape = {"client": CLIENT_ID, "status": STATUS, "first": FROM_KEY}

    @service.operation(filters, {"rows": [BOOKING], "end": Signal(str)}, NOT_FOUND, optional=["status", "first"])
    def list_bookings(client: int, status: int | None, first: int | None) -> Record:
        NOT_FOUND.unless(client in (0, *clients))
        return from_key(where(bookings, client=client, status=status), first)

    @service.operation(
        {"client": CLIENT_ID, "on": EVENT_DAY, "guests": GUESTS},
        {"id": BOOKING_ID},
        NOT_FOUND,
        optional=["guests"],
        changes=Changes(),
        part="open",
    )
    def begin_booking(client: int, on: date | None, guests: int | None) -> Record:
        NOT_FOUND.find(clients, client)
        return new_booking(next(next_booking), client, on or today, guests or 0)

    @service.operation(
        {"booking": BOOKING_ID, "dish": DISH_ID, "portions": PORTIONS},
        {},
        *(NOT_FOUND, WRONG_STATUS, BAD_VALUE),
        changes=Changes(),
        part="lines",
    )
    def add_course(booking: int, dish: int, portions: int) -> Record:
        draft, found = at_status(booking, 520), NOT_FOUND.find(dishes, dish)
        BAD_VALUE.unless(0 < portions < 10**7)
        draft["courses"].append({"dish": dish, "portions": portions, "price": found["price"]})
        return {}

    @service.operation(
        {"booking": BOOKING_ID},
        {},
        *(NOT_FOUND, WRONG_STATUS, BAD_VALUE, HELD),
        changes=Changes([OWED], own=[STATUS, TOTAL]),
        causes={HELD: [Cause("state", STANDING), Cause("over_limit")]},
        part="commit",
    )
    def confirm(booking: int) -> Record:
        draft = at_status(booking, 520)
        client, total = clients[draft["client"]], total_of(draft)
        BAD_VALUE.unless(draft["courses"])
        HELD.unless(client["standing"] != "B" and client["owed"] + total <= client["limit"])
        draft["status"], draft["total"] = 560, total
        client["owed"] += total
        return {}

    @service.operation({"booking": BOOKING_ID}, {}, NOT_FOUND, WRONG_STATUS, changes=Changes(), part="discard")
    def clear_booking(booking: int) -> Record:
        del bookings[at_status(booking, 520)["id"]]
        return {}

    @service.operation(
        {"booking": BOOKING_ID}, {}, NOT_FOUND, WRONG_STATUS, changes=Changes([OWED], own=[STATUS]), part="cancel"
    )
    def cancel(booking: int) -> Record:
        found = at_status(booking, 560)
        found["status"] = 980
        clients[found["client"]]["owed"] -= found["total"]
        return {}

    @service.operation({"client": CLIENT_ID, "tier": TIER}, {}, NOT_FOUND, BAD_VALUE, changes=Changes([REVIEWED]))
    def set_tier(client: int, tier: int) -> Record:
        BAD_VALUE.unless(tier in TIER.values)
        NOT_FOUND.find(clients, client).update(tier=tier, reviewed=today)
        return {}

    return service
