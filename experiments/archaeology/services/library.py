"""A lending library on an IBM i. It only reads.

Every table counts from 1. Every parameter is required, and 0 or blank means "any". One code stands for whatever is
not found. Only their endings show that prices are money.
"""

from datetime import date, timedelta
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Code, Column, Cursor, Date, Id, Money, Signal

NOT_FOUND = Failure("CPF5006", "Record not found in file.")
BAD_VALUE = Failure("CPF9898", "Parameter value not valid.")

MEMBER_ID, TITLE_ID, LOAN_ID = Id(), Id(), Id()
CATEGORY = Code(values=(1, 2, 3, 9))
LOAN_STATE = Code(values=(10, 20, 30, 90))
OFFSET = Cursor(styles=["offset"])

MEMBER: Shape = {
    "id": MEMBER_ID,
    "name": Column(str),
    "phone": Column(),
    "postcode": Column(),
    "category": CATEGORY,
    "joined": Date(form="CYYMMDD"),
    "left": Date(form="CYYMMDD", none=0),
}
TITLE: Shape = {
    "id": TITLE_ID,
    "name": Column(str),
    "medium": Code(str, values=("B", "D", "M", "P")),
    "pages": Column(),
    "barcode": Column(),
    "price": Money(),
}
LOAN: Shape = {
    "id": LOAN_ID,
    "member": MEMBER_ID,
    "title": TITLE_ID,
    "state": LOAN_STATE,
    "lent": Date(form="CYYMMDD"),
    "due": Date(form="CYYMMDD"),
    "returned": Date(form="CYYMMDD", none=0),
}


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda failure: SoapFault("Server", f"{failure.code}: {failure.text}"), BAD_VALUE)
    members = table(
        {
            "id": number,
            "name": words(random),
            "phone": random.randint(2_010_000_000, 9_899_999_999),
            "postcode": random.randint(10_001, 99_950),
            "category": random.choices(CATEGORY.values, (4, 3, 2, 2))[0],
            "joined": day(random, today, 12_000, 400),  # some before 2000, which have a digit fewer
            "left": day(random, today, 300) if random.random() < 0.25 else None,
        }
        for number in numbers(random, 60)
    )
    titles = table(
        {
            "id": number,
            "name": words(random, 3),
            "medium": random.choice("BBBBDMP"),
            "pages": random.randint(48, 1200),
            "barcode": random.randint(20_100_000, 20_259_999),  # at a glance, a date
            "price": price(random, 4, 80),
        }
        for number in numbers(random, 110)
    )
    loans: dict[int, Record] = {}
    days = sorted(day(random, today, 200) for _ in range(180))
    for number, lent in zip(numbers(random, len(days)), days, strict=True):
        due = lent + timedelta(28)
        state = 10 if due >= today else random.choices((20, 30, 90), (3, 12, 1))[0]
        loans[number] = {"id": number, "member": random.choice(list(members)), "title": random.choice(list(titles))}
        returned = lent + timedelta(random.randint(1, 28)) if state == 30 else None
        loans[number] |= {"state": state, "lent": lent, "due": due, "returned": returned}

    def page(rows: list[Record], offset: int) -> Record:
        BAD_VALUE.unless(offset >= 0)
        return {"rows": rows[offset : offset + 15], "total": len(rows)}

    @service.operation({"member": MEMBER_ID}, MEMBER, NOT_FOUND)
    def get_member(member: int) -> Record:
        return NOT_FOUND.find(members, member)

    @service.operation({"category": CATEGORY, "offset": OFFSET}, {"rows": [MEMBER], "total": Column()}, BAD_VALUE)
    def list_members(category: int, offset: int) -> Record:
        BAD_VALUE.unless(category in (0, *CATEGORY.values))
        return page(where(members, category=category), offset)

    @service.operation({"title": TITLE_ID}, TITLE, NOT_FOUND)
    def get_title(title: int) -> Record:
        return NOT_FOUND.find(titles, title)

    @service.operation({"text": Column(str), "after": Cursor(styles=["key"])}, {"rows": [TITLE], "more": Signal()})
    def search_titles(text: str, after: int) -> Record:
        rows = [each for each in titles.values() if text.strip().lower() in each["name"].lower() and each["id"] > after]
        return {"rows": rows[:20], "more": int(len(rows) > 20)}

    @service.operation({"loan": LOAN_ID}, {**LOAN, "borrower": MEMBER["name"]}, NOT_FOUND)
    def get_loan(loan: int) -> Record:
        found = NOT_FOUND.find(loans, loan)
        return {**found, "borrower": members[found["member"]]["name"]}

    filters: Shape = {"member": MEMBER_ID, "title": TITLE_ID, "state": LOAN_STATE, "offset": OFFSET}

    @service.operation(filters, {"rows": [LOAN], "total": Column()}, NOT_FOUND, BAD_VALUE)
    def list_loans(member: int, title: int, state: int, offset: int) -> Record:
        NOT_FOUND.unless(member in (0, *members) and title in (0, *titles))
        BAD_VALUE.unless(state in (0, *LOAN_STATE.values))
        return page(where(loans, member=member, title=title, state=state), offset)

    return service
