"""An olive mill's purchases from its growers, in Provence.

Weights add up as money does, and a printed line shows which is which. Growers are listed only by a
required code. Lists go by page number, and give the number of pages. Dates are YYMMDD and YYDDD. A commit takes a code.
"""

from datetime import date
from itertools import count
from random import Random

from experiments.archaeology.frame.made_up import day, numbers, table, where, words
from experiments.archaeology.frame.service import Failure, InReply, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

UNKNOWN = Failure("E104", "ENREGISTREMENT INEXISTANT")
BAD_VALUE = Failure("E210", "ZONE INCORRECTE")
REFUSED = Failure("E555", "OPERATION REFUSEE")

GROWER_ID, GRADE_ID, NOTE_ID = Id(), Id(), Id()
DISTRICT = Code(values=(1, 2, 3))
FULL = Code(str, values=("O", "N"))
STATE = Code(str, values=("S", "V"))
PAYMENT = Code(str, values=("ESP", "CHQ", "VIR", ""))
TOTAL, EARNED = Money(), Money()
KILOS, NOTE_KILOS, DELIVERED, QUOTA, IN_SILO, PRINTED = Column(), Column(), Column(), Column(), Column(), Column(str)
SETTLED = Date(form="YYDDD", none=0)

GROWER: Shape = {"id": GROWER_ID, "name": Column(str), "district": DISTRICT, "joined": Date(str, form="YYMMDD")}
SEASON: Shape = {"trees": Column(), "quota": QUOTA, "delivered": DELIVERED, "earned": EARNED, "full": FULL}
GRADE: Shape = {"id": GRADE_ID, "name": Column(str), "price": Money(), "in_silo": IN_SILO}
NOTE: Shape = {"id": NOTE_ID, "grower": GROWER_ID, "state": STATE, "settled": SETTLED, "total": TOTAL}
LOAD: Shape = {"grade": GRADE_ID, "kilos": KILOS, "amount": Money()}
PAGE = Cursor(styles=["page"])


def build(random: Random, today: date) -> Service:
    service = Service(random, InReply(Signal(str), "OK"), BAD_VALUE, draft=NOTE_ID)
    founded = date(2000, 1, 1)
    growers = table(
        {"id": number, "name": words(random), "district": (1, 2, 1, 3, 2)[index % 5], "delivered": 0, "earned": 0}
        | {"joined": day(random, today, (today - founded).days) if index > 2 else date(2000, 10, 16 + index)}
        | {"trees": random.randint(80, 4_000)}
        for index, number in enumerate(numbers(random, 18, first=100))
    )
    grades = table(
        {"id": number, "name": words(random, 1), "in_silo": 0}
        | {"price": random.randint(1, 4) * 100 + random.choice((0, 25, 50, 50, 75, 90, 95, 99))}
        for number in numbers(random, 8, first=100)
    )
    notes: dict[int, Record] = {}

    def new_note(number: int, grower: int) -> Record:
        notes[number] = {"id": number, "grower": grower, "state": "S", "settled": None, "payment": ""}
        notes[number] |= {"loads": [], "kilos": 0, "total": 0}
        return notes[number]

    def new_load(note: Record, grade: Record, kilos: int) -> None:
        note["loads"].append({"grade": grade["id"], "kilos": kilos, "amount": kilos * grade["price"]})
        note["kilos"] += kilos
        note["total"] += kilos * grade["price"]

    def settle(note: Record, payment: str, on: date) -> None:
        note.update(state="V", payment=payment, settled=on)
        growers[note["grower"]]["delivered"] += note["kilos"]
        growers[note["grower"]]["earned"] += note["total"]
        for load in note["loads"]:
            grades[load["grade"]]["in_silo"] += load["kilos"]

    def allot(grower: Record, quota: int) -> None:
        grower.update(quota=quota, full="O" if grower["delivered"] >= quota else "N")

    days = [*sorted(day(random, today, 150) for _ in range(23)), today]
    for index, (number, on) in enumerate(zip(numbers(random, len(days), first=100), days, strict=True)):
        note = new_note(number, random.choice(list(growers)))
        for grade in random.sample(list(grades.values()), random.randint(1, 3)):
            new_load(note, grade, random.randint(120, 4_800))
        if index % 6 != 4:
            settle(note, ("ESP", "CHQ", "VIR", "ESP")[index % 4], on)
    for index, grower in enumerate(sorted(growers.values(), key=lambda each: -each["delivered"])):
        allot(grower, grower["delivered"] - 137 if index < 4 else grower["delivered"] + random.randint(9_000, 40_000))
    next_note = count(max(notes) + 1)

    def page_of(rows: list[Record], page: int) -> Record:
        pages = max((len(rows) + 3) // 4, 1)
        BAD_VALUE.unless(1 <= page <= pages)
        return {"rows": rows[page * 4 - 4 : page * 4], "pages": pages}

    def unsettled(note: int) -> Record:
        REFUSED.unless(UNKNOWN.find(notes, note)["state"] == "S")
        return notes[note]

    @service.operation({"district": DISTRICT, "page": PAGE}, {"rows": [GROWER], "pages": Signal()}, BAD_VALUE)
    def list_growers(district: int, page: int) -> Record:
        BAD_VALUE.unless(district in DISTRICT.values)
        return page_of(where(growers, district=district), page)

    @service.operation({"grower": GROWER_ID}, {**GROWER, "season": SEASON}, UNKNOWN)
    def get_grower(grower: int) -> Record:
        return UNKNOWN.find(growers, grower)

    @service.operation({}, {"rows": [GRADE]})
    def list_grades() -> Record:
        return {"rows": where(grades)}

    filters: Shape = {"grower": GROWER_ID, "page": PAGE}

    @service.operation(filters, {"rows": [NOTE], "pages": Signal()}, BAD_VALUE, optional=["grower"])
    def list_notes(grower: int | None, page: int) -> Record:
        return page_of(where(notes, grower=grower), page)

    whole_note: Shape = {**NOTE, "payment": PAYMENT, "kilos": NOTE_KILOS, "printed": PRINTED, "loads": [LOAD]}

    @service.operation({"note": NOTE_ID}, whole_note, UNKNOWN)
    def get_note(note: int) -> Record:
        found = UNKNOWN.find(notes, note)
        return {**found, "printed": f"{found['kilos']} KG NET A PAYER {found['total'] / 100:.2f} EUR"}

    @service.operation({"grower": GROWER_ID}, {"id": NOTE_ID}, UNKNOWN, changes=Changes(), part="open")
    def open_note(grower: int) -> Record:
        return new_note(next(next_note), UNKNOWN.find(growers, grower)["id"])

    @service.operation(
        {"note": NOTE_ID, "grade": GRADE_ID, "kilos": KILOS},
        {},
        *(UNKNOWN, REFUSED, BAD_VALUE),
        changes=Changes(own=[TOTAL, NOTE_KILOS, PRINTED]),
        part="lines",
    )
    def weigh_in(note: int, grade: int, kilos: int) -> Record:
        BAD_VALUE.unless(0 < kilos < 100_000)
        new_load(unsettled(note), UNKNOWN.find(grades, grade), kilos)
        return {}

    @service.operation(
        {"note": NOTE_ID, "payment": PAYMENT},
        {},
        *(UNKNOWN, REFUSED, BAD_VALUE),
        changes=Changes([DELIVERED, EARNED, IN_SILO, FULL], own=[STATE, SETTLED, PAYMENT]),
        causes={REFUSED: [Cause("state", STATE), Cause("no_lines"), Cause("state", FULL)]},
        part="commit",
    )
    def validate(note: int, payment: str) -> Record:
        draft = unsettled(note)
        grower = growers[draft["grower"]]
        BAD_VALUE.unless(payment and payment in PAYMENT.values)
        REFUSED.unless(draft["loads"] and grower["full"] == "N")
        settle(draft, payment, today)
        allot(grower, grower["quota"])
        return {}

    @service.operation({"note": NOTE_ID}, {}, UNKNOWN, REFUSED, changes=Changes(), part="discard")
    def delete_note(note: int) -> Record:
        del notes[unsettled(note)["id"]]
        return {}

    @service.operation({"grower": GROWER_ID, "quota": QUOTA}, {}, UNKNOWN, BAD_VALUE, changes=Changes([FULL], [QUOTA]))
    def set_quota(grower: int, quota: int) -> Record:
        BAD_VALUE.unless(quota >= 0)
        allot(UNKNOWN.find(growers, grower), quota)
        return {}

    return service
