"""A hotel's group bookings, in Ohio.

A list starts at a given key, and names the key that comes next until there is none. Dates are MM/DD/YYYY, or blank.
Codes are letters. A fault has its code at the end of its text. A confirmed booking can be cancelled.
"""

from datetime import date
from itertools import count
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

NO_GUEST, NO_ROOM, NO_BOOKING = (Failure(f"PMS{number}", "No such record") for number in (104, 105, 106))
BAD_VALUE = Failure("PMS220", "Check your entry")
WRONG_STATE = Failure("PMS310", "Not available at this time")
DECLINED = Failure("PMS355", "See the duty manager")

GUEST_ID, ROOM_ID, BOOKING_ID = Id(), Id(), Id(str)
STANDING = Code(str, values=("REG", "VIP", "DNR"))
KIND = Code(str, values=("K", "Q", "QQ", "STE"))
STATE = Code(str, values=("T", "G", "D", "X"))
CONFIRMED, SINCE = (Date(str, form="MM/DD/YYYY", none="") for _ in range(2))
OWES, TOTAL, NIGHTS, NIGHTS_SOLD = Money(), Money(), Column(), Column()
FROM_NUMBER, FROM_TEXT = Cursor(styles=["key", "token"]), Cursor(str, styles=["key", "token"])

GUEST_ROW: Shape = {"id": GUEST_ID, "name": Column(str), "standing": STANDING}
GUEST: Shape = {**GUEST_ROW, "zip": Column(), "since": SINCE, "owes": OWES}
ROOM: Shape = {"id": ROOM_ID, "kind": KIND, "rate": Money(), "square_feet": Column(), "sold": NIGHTS_SOLD}
BOOKING: Shape = {"id": BOOKING_ID, "guest": GUEST_ID, "state": STATE, "confirmed": CONFIRMED, "total": TOTAL}
STAY: Shape = {"room": ROOM_ID, "nights": NIGHTS, "rate": Money(), "amount": Money()}


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda each: SoapFault("Server", f"{each.text} ({each.code})"), BAD_VALUE)
    service.draft = BOOKING_ID
    guests = table(
        {"id": number, "name": words(random), "standing": ("REG", "VIP", "REG", "DNR", "REG")[index % 5], "owes": 0}
        | {"zip": random.randint(10_000, 99_950), "since": day(random, today, 3000, 400) if index % 6 else None}
        for index, number in enumerate(random.sample(range(300_000, 900_000), 38))
    )
    rooms = table(
        {"id": 100 * floor + door, "kind": KIND.values[door % 4], "rate": price(random, 79, 329)}
        | {"square_feet": random.randint(210, 880), "sold": random.randint(40, 900)}
        for floor in range(1, 5)
        for door in range(1, 10)
    )
    bookings: dict[str, Record] = {}

    def new_booking(number: int, guest: int) -> Record:
        booking = {"id": f"RES{number}", "guest": guest, "state": "T", "confirmed": None, "total": 0, "stays": []}
        return bookings.setdefault(f"RES{number}", booking)

    def new_stay(booking: Record, room: Record, nights: int) -> Record:
        booking["stays"].append({"room": room["id"], "nights": nights, "rate": room["rate"]})
        booking["stays"][-1]["amount"] = nights * room["rate"]
        booking["total"] += nights * room["rate"]
        return booking

    def charge(booking: Record, sign: int) -> None:
        guests[booking["guest"]]["owes"] += sign * booking["total"]
        for stay in booking["stays"]:
            rooms[stay["room"]]["sold"] += sign * stay["nights"]

    for number in numbers(random, 70, 48_100):
        booking = new_booking(number, random.choice(list(guests)))
        for room in random.sample(list(rooms.values()), random.randint(1, 3)):
            new_stay(booking, room, random.randint(1, 14))
        booking["state"] = random.choice("TGGGDDDX")
        booking["confirmed"] = None if booking["state"] == "T" else day(random, today, 380)
        if booking["state"] == "G":
            charge(booking, 1)
    next_booking = count(48_200)

    def page_from(rows: list[Record], start: int | str | None) -> Record:
        rest = [row for row in rows if not start or row["id"] >= start]
        return {"rows": rest[:15]} | ({"next": rest[15]["id"]} if rest[15:] else {})

    def in_state(booking: str, state: str) -> Record:
        WRONG_STATE.unless(NO_BOOKING.find(bookings, booking)["state"] == state)
        return bookings[booking]

    @service.operation({"start": FROM_NUMBER}, {"rows": [GUEST_ROW], "next": Signal()}, optional=["start"])
    def list_guests(start: int | None) -> Record:
        return page_from(where(guests), start)

    @service.operation({"guest": GUEST_ID}, GUEST, NO_GUEST)
    def get_guest(guest: int) -> Record:
        return NO_GUEST.find(guests, guest)

    @service.operation({"kind": KIND}, {"rows": [ROOM]}, optional=["kind"])
    def list_rooms(kind: str | None) -> Record:
        return {"rows": where(rooms, kind=kind)}

    @service.operation(
        {"guest": GUEST_ID, "start": FROM_TEXT}, {"rows": [BOOKING], "next": Signal(str)}, optional=["guest", "start"]
    )
    def list_bookings(guest: int | None, start: str | None) -> Record:
        return page_from(where(bookings, guest=guest), start)

    @service.operation({"booking": BOOKING_ID}, {**BOOKING, "stays": [STAY]}, NO_BOOKING)
    def get_booking(booking: str) -> Record:
        return NO_BOOKING.find(bookings, booking)

    @service.operation({"guest": GUEST_ID}, {"id": BOOKING_ID}, NO_GUEST, changes=Changes(), part="open")
    def open_booking(guest: int) -> Record:
        return new_booking(next(next_booking), NO_GUEST.find(guests, guest)["id"])

    @service.operation(
        {"booking": BOOKING_ID, "room": ROOM_ID, "nights": NIGHTS},
        {"total": TOTAL},
        *(NO_BOOKING, WRONG_STATE, NO_ROOM, BAD_VALUE),
        changes=Changes(own=[TOTAL]),
        part="lines",
    )
    def add_room(booking: str, room: int, nights: int) -> Record:
        BAD_VALUE.unless(1 <= nights <= 28)
        return new_stay(in_state(booking, "T"), NO_ROOM.find(rooms, room), nights)

    @service.operation(
        {"booking": BOOKING_ID},
        {},
        *(NO_BOOKING, WRONG_STATE, DECLINED),
        changes=Changes([OWES, NIGHTS_SOLD], own=[STATE, CONFIRMED]),
        causes={DECLINED: [Cause("no_lines"), Cause("state", STANDING)]},
        part="commit",
    )
    def confirm(booking: str) -> Record:
        held = in_state(booking, "T")
        DECLINED.unless(held["stays"] and guests[held["guest"]]["standing"] != "DNR")
        charge(held, 1)
        held |= {"state": "G", "confirmed": today}
        return {}

    @service.operation({"booking": BOOKING_ID}, {}, NO_BOOKING, WRONG_STATE, changes=Changes(), part="discard")
    def release(booking: str) -> Record:
        return bookings.pop(in_state(booking, "T")["id"])

    refund = Changes([OWES, NIGHTS_SOLD], own=[STATE])

    @service.operation({"booking": BOOKING_ID}, {}, NO_BOOKING, WRONG_STATE, changes=refund, part="cancel")
    def cancel(booking: str) -> Record:
        charge(in_state(booking, "G"), -1)
        bookings[booking]["state"] = "X"
        return {}

    return service
