"""A bank's payment batches, behind a Java layer.

Requests and replies have wrappers. Lists continue by an opaque token. A read of what does not exist gets an empty
reply. Amounts are any number of cents, so only sums show that they are money. Holders have no list.
"""

from base64 import b32encode
from datetime import UTC, date, datetime, time
from itertools import count
from random import Random
from zlib import crc32

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, letters, moment, numbers, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

BAD_TOKEN = Failure("PAY0007", "The request could not be processed")
BAD_VALUE = Failure("PAY0010", "The request could not be processed")
UNKNOWN = Failure("PAY0404", "The request could not be processed")
NOT_OPEN = Failure("PAY0409", "The request could not be processed")
DECLINED = Failure("PAY0500", "The request could not be processed")

HOLDER_ID, ACCOUNT_ID, PAYEE_ID, BATCH_ID = Id(), Id(str), Id(), Id()
LABEL = Id(str, required=False)
ACCOUNT_STATE = Code(values=(0, 4, 8))
BATCH_STATE = Code(str, values=("NEW", "REL", "DEL"))
BALANCE, TOTAL, AMOUNT = Money(), Money(), Money()
RELEASED = Date(form="epoch seconds", none=0)
TOKEN, NEXT = Cursor(str, styles=["token"]), Signal(str)

HOLDER: Shape = {"id": HOLDER_ID, "name": Column(str), "born": Date(form="YYYYMMDD"), "tax_number": Column()}
ACCOUNT: Shape = {
    "id": ACCOUNT_ID,
    "holder": HOLDER_ID,
    "state": ACCOUNT_STATE,
    "balance": BALANCE,
    "expires": Date(form="YYYYDDD", none=9999999),
}
POSTING: Shape = {
    "at": Date(form="epoch seconds"),
    "channel": Code(str, values=("ATM", "POS", "TRF", "FEE")),
    "amount": Money(),
    "terminal": Column(),
}
PAYEE: Shape = {"id": PAYEE_ID, "name": Column(str), "sort_code": Column(width=6), "phone": Column()}
BATCH: Shape = {"id": BATCH_ID, "account": ACCOUNT_ID, "state": BATCH_STATE, "total": TOTAL, "released": RELEASED}


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda each: SoapFault(f"Client.{each.code}", each.text), BAD_VALUE, draft=BATCH_ID)

    def amount() -> int:
        return random.choice((random.randint(1_50, 900_00), random.randint(1, 60) * 10_00))

    def posting(cents: int, at: datetime, channel: str) -> Record:
        return {"at": at, "channel": channel, "amount": cents, "terminal": random.randint(10_000_000, 99_999_999)}

    holders = table(
        {"id": number, "name": words(random), "born": day(random, today, 30_000, 7_000)}
        | {"tax_number": random.randint(1_000_000_000, 1_999_999_999)}  # at a glance, epoch seconds
        for number in numbers(random, 24, first=700_101)
    )
    accounts: dict[str, Record] = {}
    for index, name in enumerate(sorted(f"{letters(random, 2)}-{random.randint(10_000, 99_999)}" for _ in range(32))):
        times = sorted(moment(random, day(random, today, 300)) for _ in range(random.choice((3, 4, 6, 7, 9, 14, 23))))
        postings = [posting(random.randint(60, 150) * 100_00, times[0], "TRF")]
        postings += [posting(-amount(), at, random.choice(("ATM", "POS", "POS", "TRF", "FEE"))) for at in times[1:]]
        accounts[name] = {"id": name, "holder": random.choice(list(holders)), "state": (0, 0, 4, 0, 0, 8)[index % 6]}
        accounts[name] |= {"postings": postings, "balance": sum(each["amount"] for each in postings)}
        accounts[name]["expires"] = day(random, today, -30, -1500) if index % 3 else None
    payees = table(
        {"id": number, "name": words(random), "sort_code": random.randint(10_000, 779_999)}
        | {"phone": random.randint(441_130_000_000, 447_999_999_999)}
        for number in numbers(random, 45, first=3001)
    )
    batches: dict[int, Record] = {}
    for number in numbers(random, 50, first=88_001):
        payments = [{"payee": each, "amount": amount()} for each in random.sample(list(payees), random.randint(1, 5))]
        state = random.choice(("REL", "REL", "REL", "NEW", "DEL"))
        batches[number] = {"id": number, "account": random.choice(list(accounts)), "state": state}
        batches[number] |= {"payments": payments, "total": sum(each["amount"] for each in payments)}
        batches[number]["released"] = moment(random, day(random, today, 900, 301)) if state == "REL" else None
        batches[number]["label"] = words(random)
    next_batch = count(max(batches) + 1)

    def page(rows: list[Record], token: str | None) -> Record:
        tokens = [b32encode(crc32(b"%d" % start).to_bytes(5)).decode() for start in range(0, len(rows), 10)]
        BAD_TOKEN.unless(not token or token in tokens)
        number = tokens.index(token) if token else 0
        return {"rows": rows[number * 10 : number * 10 + 10], "next": [*tokens, "", ""][number + 1] or None}

    def listing(row: Shape) -> Shape:
        return {"result": {"list": {"rows": [row]}, "next": NEXT}}

    def unreleased(batch: int) -> Record:
        NOT_OPEN.unless(UNKNOWN.find(batches, batch)["state"] == "NEW")
        return batches[batch]

    @service.operation({"request": {"holder": HOLDER_ID}}, {"result": HOLDER})
    def get_holder(holder: int) -> Record:
        return holders.get(holder, {})

    @service.operation({"request": {"account": ACCOUNT_ID}}, {"result": ACCOUNT})
    def get_account(account: str) -> Record:
        return accounts.get(account, {})

    @service.operation(
        {"request": {"holder": HOLDER_ID, "token": TOKEN}}, listing(ACCOUNT), BAD_TOKEN, optional=["holder", "token"]
    )
    def list_accounts(holder: int | None, token: str | None) -> Record:
        return page(where(accounts, holder=holder), token)

    @service.operation(
        {"request": {"account": ACCOUNT_ID, "token": TOKEN}}, listing(POSTING), BAD_TOKEN, optional=["token"]
    )
    def list_postings(account: str, token: str | None) -> Record:
        return page(accounts[account]["postings"], token) if account in accounts else {}

    @service.operation({"request": {"token": TOKEN}}, listing(PAYEE), BAD_TOKEN, optional=["token"])
    def list_payees(token: str | None) -> Record:
        return page(where(payees), token)

    @service.operation({"request": {"account": ACCOUNT_ID}}, {"result": {"rows": [BATCH]}})
    def list_batches(account: str) -> Record:
        return {"rows": where(batches, account=account) if account else []}

    whole_batch: Shape = {**BATCH, "label": LABEL, "payments": [{"payee": PAYEE_ID, "amount": AMOUNT}]}

    @service.operation({"request": {"batch": BATCH_ID}}, {"result": whole_batch})
    def get_batch(batch: int) -> Record:
        return batches.get(batch, {})

    @service.operation(
        {"request": {"account": ACCOUNT_ID, "label": LABEL}},
        {"result": {"id": BATCH_ID}},
        UNKNOWN,
        optional=["label"],
        changes=Changes(),
        part="open",
    )
    def open_batch(account: str, label: str | None) -> Record:
        UNKNOWN.find(accounts, account)
        number = next(next_batch)
        batches[number] = {"id": number, "account": account, "state": "NEW", "label": label or ""}
        batches[number] |= {"payments": [], "total": 0, "released": None}
        return batches[number]

    @service.operation(
        {"request": {"batch": BATCH_ID, "payee": PAYEE_ID, "cents": AMOUNT}},
        {},
        *(UNKNOWN, NOT_OPEN, BAD_VALUE),
        changes=Changes(own=[TOTAL]),
        part="lines",
    )
    def add_payment(batch: int, payee: int, cents: int) -> Record:
        draft = unreleased(batch)
        UNKNOWN.find(payees, payee)
        BAD_VALUE.unless(0 < cents < 10**11)
        draft["payments"].append({"payee": payee, "amount": cents})
        draft["total"] += cents
        return {}

    @service.operation(
        {"request": {"batch": BATCH_ID}},
        {"result": {"total": TOTAL}},
        *(UNKNOWN, NOT_OPEN, BAD_VALUE, DECLINED),
        changes=Changes([BALANCE], own=[BATCH_STATE, RELEASED]),
        causes={DECLINED: [Cause("state", ACCOUNT_STATE), Cause("over_limit")]},
        part="commit",
    )
    def release(batch: int) -> Record:
        draft = unreleased(batch)
        account, noon = accounts[draft["account"]], datetime.combine(today, time(12), UTC)
        BAD_VALUE.unless(draft["payments"])
        DECLINED.unless(account["state"] == 0 and draft["total"] <= account["balance"])
        account["postings"].append(posting(-draft["total"], noon, "TRF"))
        account["balance"] -= draft["total"]
        draft["state"], draft["released"] = "REL", noon
        return draft

    @service.operation(
        {"request": {"batch": BATCH_ID}}, {}, UNKNOWN, NOT_OPEN, changes=Changes(own=[BATCH_STATE]), part="discard"
    )
    def delete_batch(batch: int) -> Record:
        unreleased(batch)["state"] = "DEL"
        return {}

    return service
