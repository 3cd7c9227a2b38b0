"""A staffing agency's time sheets.

Workers come in pages from 0, with the number of pages. Sheets come newest first, before a key, with a flag for more.
Days are MMDDYY as numbers, with 999999 for none, and a sheet that is not approved has no time stamp at all. A fault has
its code in `faultcode`.
"""

from datetime import date, datetime, time
from itertools import count
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, letters, moment, numbers, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

UNKNOWN, BAD_VALUE, LOCKED, REFUSED = (Failure(f"TS{number}", "Request failed") for number in (14, 22, 37, 61))

WORKER_ID, CLIENT_ID, SHEET_ID, LINE = Id(width=5), Id(str), Id(), Id(required=False)
PAPERS, TRADE, STATE = Code(str, values=("V", "E")), Code(values=(11, 12, 21, 30, 45)), Code(values=(1, 2, 3))
WORKED, LEAVES = (Date(form="MMDDYY", none=999_999) for _ in range(2))
APPROVED = Date(str, form="YYYYMMDDhhmmss")
EARNED, GROSS, HOURS, HOURS_LEFT = Money(), Money(), Column(), Column()

WORKER_ROW: Shape = {"id": WORKER_ID, "name": Column(str), "trade": TRADE, "papers": PAPERS}
WORKER: Shape = {**WORKER_ROW, "rate": Money(), "earned": EARNED, "leaves": LEAVES, "badge": Column()}
CLIENT: Shape = {"id": CLIENT_ID, "name": Column(str), "phone": Column(), "hours_left": HOURS_LEFT}
SHEET: Shape = {"id": SHEET_ID, "worker": WORKER_ID, "client": CLIENT_ID, "state": STATE, "gross": GROSS}
SHIFT: Shape = {"line": LINE, "worked": WORKED, "hours": HOURS, "rate": Money(), "pay": Money()}


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda each: SoapFault(f"Client.{each.code}", each.text), BAD_VALUE, draft=SHEET_ID)
    workers = table(
        {"id": number, "name": words(random), "trade": TRADE.values[index % 5], "papers": "VVEV"[index % 4]}
        | {"rate": random.randint(56, 170) * 25, "earned": 0, "badge": random.randint(100_000, 999_999)}
        | {"leaves": day(random, today, -20, -500) if random.random() < 0.5 else None}
        for index, number in enumerate(numbers(random, 46, 610))
    )
    clients = table(
        {"id": letters(random, 6), "name": words(random), "phone": random.randint(2_012_000_000, 9_899_999_999)}
        | {"hours_left": random.randint(60, 900) if index % 5 else random.randint(2, 7)}
        for index in range(20)
    )
    sheets: dict[int, Record] = {}

    def new_sheet(number: int, worker: int, client: str) -> Record:
        sheets[number] = {"id": number, "worker": worker, "client": client, "state": 1, "gross": 0, "shifts": []}
        return sheets[number]

    def new_shift(sheet: Record, worked: date, hours: int) -> Record:
        rate = workers[sheet["worker"]]["rate"]
        shift = {"line": len(sheet["shifts"]) + 1, "worked": worked, "hours": hours, "rate": rate, "pay": hours * rate}
        sheet["shifts"].append(shift)
        sheet["gross"] += hours * rate
        return shift

    for index, number in enumerate(numbers(random, 80, 3_400)):
        sheet, age = new_sheet(number, random.choice(list(workers)), random.choice(list(clients))), 330 - 4 * index
        for worked in sorted({day(random, today, age + 7, age + 1) for _ in range(random.randint(1, 5))}):
            new_shift(sheet, worked, random.choice((8, 8, random.randint(2, 16))))
        if random.random() < 0.85:
            approved = moment(random, day(random, today, age, age - 3)).replace(tzinfo=None)
            sheet |= {"state": 3 if age > 90 else 2, "approved": approved}
            workers[sheet["worker"]]["earned"] += sheet["gross"]
    next_sheet = count(max(sheets) + 1)

    def open_one(sheet: int) -> Record:
        LOCKED.unless(UNKNOWN.find(sheets, sheet)["state"] == 1)
        return sheets[sheet]

    @service.operation({"page": Cursor(styles=["page"])}, {"rows": [WORKER_ROW], "pages": Signal()}, BAD_VALUE)
    def list_workers(page: int) -> Record:
        BAD_VALUE.unless(page >= 0)
        return {"rows": where(workers)[20 * page : 20 * page + 20], "pages": (len(workers) + 19) // 20}

    @service.operation({"worker": WORKER_ID}, WORKER, UNKNOWN)
    def get_worker(worker: int) -> Record:
        return UNKNOWN.find(workers, worker)

    @service.operation({"client": CLIENT_ID}, CLIENT, UNKNOWN)
    def get_client(client: str) -> Record:
        return UNKNOWN.find(clients, client)

    @service.operation(
        {"filter": {"client": CLIENT_ID, "state": STATE}, "before": Cursor(styles=["key"])},
        {"rows": [SHEET], "more": Signal()},
        optional=["client", "state", "before"],
    )
    def list_sheets(client: str | None, state: int | None, before: int | None) -> Record:
        rows = [each for each in where(sheets, client=client, state=state)[::-1] if not before or each["id"] < before]
        return {"rows": rows[:16], "more": int(len(rows) > 16)}

    @service.operation({"sheet": SHEET_ID}, {**SHEET, "approved": APPROVED}, UNKNOWN)
    def get_sheet(sheet: int) -> Record:
        return UNKNOWN.find(sheets, sheet)

    @service.operation({"sheet": SHEET_ID}, {"rows": [SHIFT]})
    def list_shifts(sheet: int) -> Record:
        return {"rows": sheets[sheet]["shifts"] if sheet in sheets else []}

    @service.operation(
        {"worker": WORKER_ID, "client": CLIENT_ID}, {"id": SHEET_ID}, UNKNOWN, changes=Changes(), part="open"
    )
    def open_sheet(worker: int, client: str) -> Record:
        UNKNOWN.unless(worker in workers and client in clients)
        return new_sheet(next(next_sheet), worker, client)

    @service.operation(
        {"sheet": SHEET_ID, "worked": WORKED, "hours": HOURS},
        {"line": LINE, "pay": Money()},
        *(UNKNOWN, LOCKED),
        changes=Changes(own=[GROSS]),
        part="lines",
    )
    def add_shift(sheet: int, worked: date | None, hours: int) -> Record:
        BAD_VALUE.unless(1 <= hours <= 24)
        return new_shift(open_one(sheet), worked or today, hours)

    @service.operation(
        {"sheet": SHEET_ID},
        {"gross": GROSS},
        *(UNKNOWN, LOCKED, REFUSED),
        changes=Changes([EARNED, HOURS_LEFT], own=[STATE, APPROVED]),
        causes={REFUSED: [Cause("no_lines"), Cause("state", PAPERS), Cause("over_limit")]},
        part="commit",
    )
    def approve(sheet: int) -> Record:
        card = open_one(sheet)
        worker, client = workers[card["worker"]], clients[card["client"]]
        hours = sum(shift["hours"] for shift in card["shifts"])
        REFUSED.unless(0 < hours <= client["hours_left"] and worker["papers"] == "V")
        worker["earned"] += card["gross"]
        client["hours_left"] -= hours
        card |= {"state": 2, "approved": datetime.combine(today, time(9, 41, 7))}
        return card

    @service.operation({"sheet": SHEET_ID}, {}, UNKNOWN, LOCKED, changes=Changes(), part="discard")
    def delete_sheet(sheet: int) -> Record:
        return sheets.pop(open_one(sheet)["id"])

    return service
