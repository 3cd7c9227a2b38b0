"""A town's water billing, on a midrange computer. It only reads.

A list takes the position of its first row, from 1, and a number of rows, and says how many are left. Dates are CYYDDD,
and Lilian days on readings. Codes are numbers. A failure is a negative status in a normal reply. Meter readings add up
as money does, and are not money.
"""

from datetime import date, timedelta
from random import Random

from experiments.archaeology.frame.made_up import day, letters, numbers, table, where, words
from experiments.archaeology.frame.service import Failure, InReply, Record, Service, Shape
from experiments.archaeology.key import Code, Column, Cursor, Date, Id, Money, Signal

NO_ACCOUNT, NO_METER, NO_BILL = (Failure(code, "") for code in ("-31", "-32", "-34"))
BAD_VALUE = Failure("-8", "")

ACCOUNT_ID, METER_ID, BILL_ID, TARIFF_ID = Id(), Id(str), Id(), Id(str)
USE = Code(values=(1, 2, 5, 9))
READ_BY = Code(values=(0, 1, 2))
BILL_STATE = Code(values=(10, 40, 70))
OPENED, BILLED, PAID = (Date(form="CYYDDD", none=0) for _ in range(3))
READ_ON = Date(form="Lilian day")
RATE, STANDING_CHARGE, USED = Money(), Money(), Column()
WINDOW: Shape = {"first": Cursor(styles=["offset"]), "size": Column()}
LEFT = Signal()

TARIFF: Shape = {"id": TARIFF_ID, "name": Column(str), "rate": RATE, "standing": STANDING_CHARGE}
ACCOUNT_ROW: Shape = {"id": ACCOUNT_ID, "name": Column(str), "use": USE}
ACCOUNT: Shape = {**ACCOUNT_ROW, "tariff": TARIFF_ID, "opened": OPENED, "parcel": Column(), "balance": Money()}
METER: Shape = {"id": METER_ID, "account": ACCOUNT_ID, "year_made": Column(), "seal": Column()}
READING: Shape = {"on": READ_ON, "by": READ_BY, "before": Column(), "after": Column(), "used": USED}
BILL_ROW: Shape = {"id": BILL_ID, "account": ACCOUNT_ID, "billed": BILLED, "state": BILL_STATE, "total": Money()}
CHARGES: Shape = {"used": USED, "rate": RATE, "water": Money(), "standing": STANDING_CHARGE}


def build(random: Random, today: date) -> Service:
    service = Service(random, InReply(Signal(), 0, wrapped=True), BAD_VALUE)
    tariffs = table(
        {"id": f"{letters(random, 1)}{number:02}", "name": words(random), "rate": random.randint(28, 90) * 5}
        | {"standing": random.randint(12, 60) * 100 + random.choice((0, 0, 50))}
        for number in numbers(random, 16)
    )
    accounts = table(
        {"id": 10 * number + sum(map(int, str(number))) % 10, "name": words(random), "balance": 0}
        | {"use": (1, 2, 1, 5, 1, 9, 1)[index % 7], "tariff": random.choice(list(tariffs))}
        | {"opened": day(random, today, 9000, 500), "parcel": random.randint(110_000, 139_999)}
        for index, number in enumerate(numbers(random, 44, 720_300))
    )
    meters = table(
        {"id": f"{letters(random, 2)}-{random.randint(10_000, 99_999)}", "account": account, "readings": []}
        | {"year_made": today.year - random.randint(2, 30), "seal": random.randint(20_000_000, 29_999_999)}
        for account in [*accounts, *random.sample(list(accounts), 6)]
    )
    unnumbered: list[Record] = []
    for meter in meters.values():
        account, shown, last = accounts[meter["account"]], random.randint(100, 9000), day(random, today, 80, 10)
        for quarters_ago in reversed(range(random.randint(2, 5))):
            on, used = last - timedelta(91 * quarters_ago), random.randint(6, 140)
            reading = {"on": on, "by": random.choice((0, 0, 1, 2)), "before": shown, "after": shown + used}
            meter["readings"].append(reading | {"used": used})
            shown += used
            if quarters_ago > 1:
                continue
            tariff, state = tariffs[account["tariff"]], random.choice((40, 70, 70, 70) if quarters_ago else (10, 70))
            bill = {"account": account["id"], "meter": meter["id"], "billed": on + timedelta(3), "state": state}
            bill |= {"used": used, "rate": tariff["rate"], "water": used * tariff["rate"]}
            bill |= {"standing": tariff["standing"], "total": bill["water"] + tariff["standing"]}
            unnumbered.append(bill | {"paid": on + timedelta(random.randint(4, 10)) if state == 70 else None})
            account["balance"] += 0 if state == 70 else bill["total"]
    unnumbered.sort(key=lambda bill: bill["billed"])
    bills = table(bill | {"id": number} for number, bill in enumerate(unnumbered, 5_518_260))

    def window(rows: list[Record], first: int, size: int | None) -> Record:
        BAD_VALUE.unless(first >= 1 and (size or 0) >= 0)
        end = first - 1 + min(size or 10, 25)
        return {"rows": rows[first - 1 : end], "left": len(rows[end:])}

    @service.operation({}, {"rows": [TARIFF]})
    def list_tariffs() -> Record:
        return {"rows": where(tariffs)}

    @service.operation(
        {"use": USE, **WINDOW}, {"rows": [ACCOUNT_ROW], "left": LEFT}, BAD_VALUE, optional=["use", "size"]
    )
    def list_accounts(use: int | None, first: int, size: int | None) -> Record:
        return window(where(accounts, use=use), first, size)

    @service.operation({"account": ACCOUNT_ID}, ACCOUNT, NO_ACCOUNT)
    def get_account(account: int) -> Record:
        return NO_ACCOUNT.find(accounts, account)

    @service.operation({"account": ACCOUNT_ID}, {"rows": [METER]}, NO_ACCOUNT)
    def list_meters(account: int) -> Record:
        return {"rows": where(meters, account=NO_ACCOUNT.find(accounts, account)["id"])}

    @service.operation({"meter": METER_ID}, {"meter": METER, "readings": [READING]}, NO_METER)
    def get_meter(meter: str) -> Record:
        return NO_METER.find(meters, meter)

    @service.operation(
        {"account": ACCOUNT_ID, "state": BILL_STATE, **WINDOW},
        {"rows": [BILL_ROW], "left": LEFT},
        BAD_VALUE,
        optional=["account", "state", "size"],
    )
    def list_bills(account: int | None, state: int | None, first: int, size: int | None) -> Record:
        return window(where(bills, account=account, state=state), first, size)

    @service.operation({"bill": BILL_ID}, {**BILL_ROW, "meter": METER_ID, "paid": PAID, "charges": CHARGES}, NO_BILL)
    def get_bill(bill: int) -> Record:
        return NO_BILL.find(bills, bill)

    return service
