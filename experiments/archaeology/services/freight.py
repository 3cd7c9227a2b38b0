"""A haulier's consignments and invoices, pieced together over decades. It only reads.

Each table has its own date form and its own paging. A fault's code stands at the end of its text. Depots have no list.
"""

from datetime import date, timedelta
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, letters, moment, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Code, Column, Cursor, Date, Id, Money, Signal

NO_DATA = Failure("ORA-01403", "no data found")
BAD_VALUE = Failure("ORA-20012", "value out of range")

SHIPPER_ID, DEPOT_ID, DOCKET, INVOICE_ID = Id(str), Id(), Id(width=10), Id()
STAGE = Code(str, values=("BK", "IT", "DL", "RT"))
COLLECTED = Date(form="Julian day")
CHARGE = Money()

SHIPPER: Shape = {
    "id": SHIPPER_ID,
    "name": Column(str),
    "depot": DEPOT_ID,
    "terms": Code(values=(0, 14, 30, 60)),
    "since": Date(str, form="MM/DD/YY"),
    "fax": Column(str),
}
DEPOT: Shape = {"id": DEPOT_ID, "name": Column(str), "postcode": Column(), "square_metres": Column()}
CONSIGNMENT: Shape = {
    "id": DOCKET,
    "shipper": SHIPPER_ID,
    "stage": STAGE,
    "collected": COLLECTED,
    "delivered": Date(form="Julian day", none=-1),
    "grams": Column(),
    "pallets": Column(),
    "rate": Money(),
    "charge": CHARGE,
}
SCAN: Shape = {"at": Date(form="epoch milliseconds"), "depot": DEPOT_ID, "event": Code(values=(100, 210, 220, 400))}
INVOICE: Shape = {
    "id": INVOICE_ID,
    "shipper": SHIPPER_ID,
    "issued": Date(str, form="YYYYMMDDhhmmss"),
    "paid": Date(str, form="DD.MM.YYYY", none=""),
    "net": Money(),
    "tax": Money(),
    "gross": Money(),
}


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda each: SoapFault("Server", f"Call failed: {each.text} ({each.code})"), BAD_VALUE)
    depots = table(
        {"id": number, "name": words(random, 1), "postcode": random.randint(10_115, 99_998)}
        | {"square_metres": random.randint(800, 42_000)}
        for number in numbers(random, 26)
    )
    shippers = table(
        {"id": f"{letters(random, 4)}{random.randint(1, 3):02}", "name": words(random)}
        | {"depot": random.choice(list(depots)), "terms": random.choice((0, 14, 30, 30, 60))}
        | {"since": day(random, today, 9_000, 400), "fax": f"0{random.randint(30, 89)} {random.randrange(10**7):07}"}
        for _ in range(38)
    )
    consignments: dict[int, Record] = {}
    days = sorted(day(random, today, 90) for _ in range(160))
    for number, on in zip(numbers(random, len(days), first=4_410_001), days, strict=True):
        stage = random.choice(("BK", "IT") if (today - on).days < 12 else ("DL",) * 9 + ("RT",))
        events = {"BK": [100], "IT": [100, 210], "DL": [100, 210, 220, 400], "RT": [100, 210, 220]}[stage]
        times = [moment(random, min(on + timedelta(step), today)) for step in range(len(events))]
        scans = [
            {"at": at + timedelta(milliseconds=random.randrange(1000)), "depot": depot, "event": event}
            for at, depot, event in zip(sorted(times), random.sample(list(depots), len(events)), events, strict=True)
        ]
        pallets, rate = random.randint(1, 26), price(random, 28, 140)
        consignments[number] = {"id": number, "shipper": random.choice(list(shippers)), "stage": stage, "scans": scans}
        consignments[number] |= {"collected": on, "delivered": times[-1].date() if stage == "DL" else None}
        consignments[number] |= {"pallets": pallets, "rate": rate, "charge": pallets * rate}
        consignments[number]["grams"] = random.randint(40_000, 9_000_000)
    invoices: dict[int, Record] = {}
    billed = [rows for each in shippers if (rows := where(consignments, shipper=each, stage="DL"))]
    for number, rows in zip(numbers(random, len(billed)), random.sample(billed, len(billed)), strict=True):
        net, issued = sum(row["charge"] for row in rows), max(row["delivered"] for row in rows)
        invoices[number] = {"id": number, "shipper": rows[0]["shipper"], "lines": rows, "net": net}
        invoices[number] |= {"tax": net * 19 // 100, "gross": net + net * 19 // 100}
        invoices[number]["issued"] = moment(random, issued).replace(tzinfo=None)
        invoices[number]["paid"] = day(random, today, (today - issued).days) if random.random() < 0.6 else None

    @service.operation({"depot": DEPOT_ID}, DEPOT, NO_DATA)
    def get_depot(depot: int) -> Record:
        return NO_DATA.find(depots, depot)

    @service.operation({"shipper": SHIPPER_ID}, SHIPPER, NO_DATA)
    def get_shipper(shipper: str) -> Record:
        return NO_DATA.find(shippers, shipper.strip().upper())

    @service.operation({"after": Cursor(str, styles=["key"]), "depot": DEPOT_ID}, {"rows": [SHIPPER]})
    def list_shippers(after: str, depot: int) -> Record:
        return {"rows": [each for each in where(shippers, depot=depot) if each["id"] > after][:8]}

    @service.operation({"docket": DOCKET}, {**CONSIGNMENT, "history": {"scans": [SCAN]}}, NO_DATA)
    def track(docket: int) -> Record:
        return NO_DATA.find(consignments, docket)

    @service.operation(
        {"shipper": SHIPPER_ID, "stage": STAGE, "since": COLLECTED, "start": Cursor(styles=["offset"])},
        {"rows": [CONSIGNMENT], "returned": Column(), "more": Signal(str)},
        optional=["shipper", "stage", "since", "start"],
    )
    def list_consignments(shipper: str | None, stage: str | None, since: date | None, start: int | None) -> Record:
        BAD_VALUE.unless(start is None or start >= 1)
        rows = [
            row for row in where(consignments, shipper=shipper, stage=stage) if row["collected"] >= (since or days[0])
        ]
        rows = rows[(start or 1) - 1 :]
        return {"rows": rows[:25], "returned": len(rows[:25]), "more": "true" if len(rows) > 25 else "false"}

    @service.operation({"invoice": INVOICE_ID}, {"head": INVOICE, "lines": [{"id": DOCKET, "charge": CHARGE}]}, NO_DATA)
    def get_invoice(invoice: int) -> Record:
        return NO_DATA.find(invoices, invoice)

    resume: Shape = {"handle": Cursor(str, styles=["token"])}

    @service.operation(resume, {"rows": [INVOICE], "handle": Signal(str)}, BAD_VALUE)
    def list_invoices(handle: str) -> Record:
        rows = where(invoices)[::-1]
        handles = ["", *(f"AAAR{start * 7919:X}AAE" for start in range(9, len(rows), 9))]
        BAD_VALUE.unless(handle.strip() in handles)
        number = handles.index(handle.strip())
        return {"rows": rows[number * 9 : number * 9 + 9], "handle": [*handles, "*END"][number + 1]}

    return service
