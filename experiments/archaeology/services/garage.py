"""A garage's job cards, behind a COBOL gateway.

Every field is a string, and numbers are padded with zeros. A failure is a return code inside a normal reply. Lists go
by page number, and nothing says that more rows follow. Customers have no list.
"""

from datetime import date
from itertools import count
from random import Random

from experiments.archaeology.frame.made_up import day, letters, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, InReply, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

NO_CUSTOMER, NO_VEHICLE, NO_PART, NO_JOB = (Failure(code, "KEY NOT ON FILE") for code in ("11", "12", "13", "14"))
BAD_VALUE = Failure("20", "FIELD IN ERROR")
NOT_OPEN = Failure("30", "FUNCTION NOT ALLOWED")
REJECTED = Failure("41", "POSTING REJECTED")

CUSTOMER_ID, PLATE, PART_ID, JOB_ID = Id(width=6), Id(str), Id(width=6), Id(width=8)
LINE, NOTE = Id(width=3, required=False), Id(str, required=False)
ACCOUNT = Code(str, values=("OK", "ST", "CA"))
JOB_STATE = Code(str, values=("E", "F", "P"))
SERVICED = Date(str, form="DDMMYYYY", none="00000000")
INVOICED = Date(str, form="DDMMYYYY", none="00000000")
TOTAL, STOCK, QUANTITY = Money(width=9), Column(width=5), Column(width=3)
PAGE = Cursor(styles=["page"])

CUSTOMER: Shape = {"id": CUSTOMER_ID, "name": Column(str), "phone": Column(width=11), "account": ACCOUNT}
VEHICLE: Shape = {"id": PLATE, "owner": CUSTOMER_ID, "mileage": Column(width=6), "serviced": SERVICED}
PART: Shape = {"id": PART_ID, "name": Column(str), "price": Money(width=7), "grams": Column(width=7), "stock": STOCK}
JOB: Shape = {"id": JOB_ID, "plate": PLATE, "state": JOB_STATE, "invoiced": INVOICED, "total": TOTAL, "note": NOTE}
JOB_LINE: Shape = {"line": LINE, "part": PART_ID, "quantity": QUANTITY, "price": Money(width=7), "sum": Money(width=9)}


def build(random: Random, today: date) -> Service:
    service = Service(random, InReply(Signal(str), "00"), BAD_VALUE, all_text=True, draft=JOB_ID)
    customers = table(
        {"id": number, "name": words(random), "phone": random.randint(1_130_000_000, 7_999_999_999)}
        | {"account": ("OK", "OK", "ST", "OK", "CA")[index % 5]}
        for index, number in enumerate(numbers(random, 35))
    )
    vehicles = table(
        {"id": f"{letters(random, 2)}{random.randint(10, 74)}{letters(random, 3)}", "owner": owner}
        | {"mileage": random.randint(3_000, 240_000), "serviced": None}
        for owner in [*customers, *random.choices(list(customers), k=15)]
    )
    parts = table(
        {"id": number, "name": words(random), "price": price(random, 2, 240), "grams": random.randint(15, 19_000)}
        | {"stock": random.randint(20, 400)}
        for number in numbers(random, 55)
    )
    jobs: dict[int, Record] = {}

    def new_job(number: int, plate: str, note: str) -> Record:
        jobs[number] = {"id": number, "plate": plate, "state": "E", "invoiced": None, "note": note}
        jobs[number] |= {"total": 0, "lines": []}
        return jobs[number]

    def new_line(job: Record, part: Record, quantity: int) -> Record:
        line = {"line": len(job["lines"]) + 1, "part": part["id"], "quantity": quantity, "price": part["price"]}
        job["lines"].append(line | {"sum": quantity * part["price"]})
        job["total"] += quantity * part["price"]
        return line

    days = sorted(day(random, today, 500) for _ in range(90))
    for number, on in zip(numbers(random, len(days)), days, strict=True):
        job = new_job(number, random.choice(list(vehicles)), words(random) if random.random() < 0.5 else "")
        for part in random.sample(list(parts.values()), random.randint(1, 4)):
            new_line(job, part, random.choice((1, 1, 2, 4, random.randint(3, 24))))
        if random.random() < 0.88:
            job["state"] = "P" if (today - on).days > 120 else "F"
            job["invoiced"] = vehicles[job["plate"]]["serviced"] = on
    next_job = count(max(jobs) + 1)

    def page_of(rows: list[Record], page: int | None) -> Record:
        start = (max(page or 1, 1) - 1) * 12
        return {"rows": rows[start : start + 12]}

    def estimate(number: int) -> Record:
        NOT_OPEN.unless(NO_JOB.find(jobs, number)["state"] == "E")
        return jobs[number]

    @service.operation({"customer": CUSTOMER_ID}, CUSTOMER, NO_CUSTOMER)
    def get_customer(customer: int) -> Record:
        return NO_CUSTOMER.find(customers, customer)

    @service.operation({"plate": PLATE}, VEHICLE, NO_VEHICLE)
    def get_vehicle(plate: str) -> Record:
        return NO_VEHICLE.find(vehicles, plate)

    @service.operation({"owner": CUSTOMER_ID, "page": PAGE}, {"rows": [VEHICLE]}, optional=["owner", "page"])
    def list_vehicles(owner: int | None, page: int | None) -> Record:
        return page_of(where(vehicles, owner=owner), page)

    @service.operation({"part": PART_ID}, PART, NO_PART)
    def get_part(part: int) -> Record:
        return NO_PART.find(parts, part)

    @service.operation({"page": PAGE}, {"rows": [PART]})
    def list_parts(page: int) -> Record:
        return page_of(where(parts), page)

    @service.operation({"job": JOB_ID}, {"head": JOB, "body": {"lines": [JOB_LINE]}}, NO_JOB)
    def get_job(job: int) -> Record:
        return NO_JOB.find(jobs, job)

    @service.operation({"plate": PLATE, "state": JOB_STATE, "page": PAGE}, {"rows": [JOB]}, optional=["page"])
    def list_jobs(plate: str, state: str, page: int | None) -> Record:
        return page_of(where(jobs, plate=plate.strip(), state=state.strip()), page)

    @service.operation({"plate": PLATE, "note": NOTE}, {"id": JOB_ID}, NO_VEHICLE, changes=Changes(), part="open")
    def open_job(plate: str, note: str) -> Record:
        NO_VEHICLE.find(vehicles, plate)
        return new_job(next(next_job), plate, note[:30])

    @service.operation(
        {"job": JOB_ID, "part": PART_ID, "quantity": QUANTITY},
        {"line": LINE},
        *(NO_JOB, NOT_OPEN, NO_PART),
        changes=Changes(own=[TOTAL]),
        part="lines",
    )
    def add_part(job: int, part: int, quantity: int) -> Record:
        BAD_VALUE.unless(1 <= quantity <= 999)
        return new_line(estimate(job), NO_PART.find(parts, part), quantity)

    @service.operation(
        {"job": JOB_ID},
        {},
        *(NO_JOB, NOT_OPEN, REJECTED),
        changes=Changes([STOCK, SERVICED], own=[JOB_STATE, INVOICED]),
        causes={REJECTED: [Cause("no_lines"), Cause("state", ACCOUNT), Cause("over_limit")]},
        part="commit",
    )
    def invoice(job: int) -> Record:
        card = estimate(job)
        vehicle, lines = vehicles[card["plate"]], card["lines"]
        needed = {
            line["part"]: sum(each["quantity"] for each in lines if each["part"] == line["part"]) for line in lines
        }
        REJECTED.unless(lines and customers[vehicle["owner"]]["account"] != "ST")
        REJECTED.unless(all(parts[part]["stock"] >= quantity for part, quantity in needed.items()))
        for part, quantity in needed.items():
            parts[part]["stock"] -= quantity
        card["state"], card["invoiced"], vehicle["serviced"] = "F", today, today
        return {}

    @service.operation({"job": JOB_ID}, {}, NO_JOB, NOT_OPEN, changes=Changes(), part="discard")
    def delete_job(job: int) -> Record:
        del jobs[estimate(job)["id"]]
        return {}

    return service
