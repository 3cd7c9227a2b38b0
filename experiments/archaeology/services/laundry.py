"""A corner laundry's tickets, from a desktop program.

Tables are tiny, and all count from 1001. A list needs a limit, cuts it to 5, and names the next offset. A getter does
not repeat its key. Prices stand only in the tariff. Codes are single digits, as quantities are. Drafts are voided.
"""

from datetime import date, timedelta
from itertools import count
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, numbers, price, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal

NO_RECORD = Failure("3021", "No current record.")
BAD_VALUE = Failure("3317", "One or more values are prohibited by the validation rule.")
LOCKED = Failure("3027", "Cannot update.")
REFUSED = Failure("3197", "The operation was stopped.")

DRAFT, IN_WORK, COLLECTED, VOID = 1, 2, 3, 9

CUSTOMER_ID, ARTICLE_ID, TICKET_ID = Id(), Id(), Id()
STATE = Code(values=(DRAFT, IN_WORK, COLLECTED, VOID))
FINISH = Code(values=(1, 2, 3))
BARRED = Code(values=(0, -1))
TOTAL, UNPAID, VISITS, PIECES = Money(), Money(), Column(), Column()
PROMISED = Date(form="days since 1970-01-01")
FETCHED = Date(form="days since 1970-01-01", none=0)

CUSTOMER: Shape = {"name": Column(str), "zip": Column(), "barred": BARRED, "visits": VISITS, "unpaid": UNPAID}
ARTICLE: Shape = {"name": Column(str), "care": Code(str, values=("W", "D", "H")), "price": Money(), "grams": Column()}
TICKET: Shape = {"customer": CUSTOMER_ID, "state": STATE, "promised": PROMISED, "fetched": FETCHED, "total": TOTAL}
LINE: Shape = {"article": ARTICLE_ID, "pieces": PIECES, "finish": FINISH}
WINDOW: Shape = {"offset": Cursor(styles=["offset"]), "limit": Column()}


def build(random: Random, today: date) -> Service:
    service = Service(
        random, lambda each: SoapFault("Server", f"Run-time error {each.code}: {each.text}"), BAD_VALUE, draft=TICKET_ID
    )
    customers = table(
        {"id": number, "name": words(random), "barred": -1 if index % 4 == 2 else 0, "visits": 0, "unpaid": 0}
        | {"zip": random.choice((20_001, 20_190, 20_740)) + random.randrange(45)}  # at a glance, days since 1970
        for index, number in enumerate(numbers(random, 13, first=1001))
    )
    articles = table(
        {"id": number, "name": words(random, 1), "care": "WDWH"[index % 4], "price": price(random, 2, 28)}
        | {"grams": random.randint(60, 2600)}
        for index, number in enumerate(numbers(random, 11, first=1001))
    )
    tickets: dict[int, Record] = {}

    def new_ticket(number: int, customer: int, promised: date) -> Record:
        tickets[number] = {"id": number, "customer": customer, "state": DRAFT, "promised": promised, "fetched": None}
        tickets[number] |= {"total": 0, "lines": []}
        return tickets[number]

    def new_line(ticket: Record, article: Record, pieces: int, finish: int) -> None:
        ticket["lines"].append({"article": article["id"], "pieces": pieces, "finish": finish})
        ticket["total"] += pieces * article["price"]

    def start_work(ticket: Record) -> None:
        ticket["state"] = IN_WORK
        customers[ticket["customer"]]["visits"] += 1
        customers[ticket["customer"]]["unpaid"] += ticket["total"]

    days = [*sorted(day(random, today, 420, 8) for _ in range(15)), *(today + timedelta(n // 2) for n in range(10))]
    for index, (number, on) in enumerate(zip(numbers(random, len(days), first=1001), days, strict=True)):
        ticket = new_ticket(number, random.choice(list(customers)), on)
        for article in random.sample(list(articles.values()), random.randint(1, 3)):
            new_line(ticket, article, random.choice((1, 1, 2, 3, 4, 5, 6, 8)), random.choice(FINISH.values))
        if index % 7 == 3:
            ticket["state"] = VOID if on < today else DRAFT
            continue
        start_work(ticket)
        if on < today:
            ticket["state"], ticket["fetched"] = COLLECTED, on + timedelta(random.randint(0, 6))
            customers[ticket["customer"]]["unpaid"] -= ticket["total"]
    next_ticket = count(max(tickets) + 1)

    def window(rows: list[Record], offset: int | None, limit: int) -> Record:
        start = offset or 0
        BAD_VALUE.unless(start >= 0 and limit > 0)
        end = start + min(limit, 5)
        return {"rows": rows[start:end], "next": end if end < len(rows) else -1}

    def listing(row: Shape) -> Shape:
        return {"rows": [row], "next": Signal()}

    def unbooked(ticket: int) -> Record:
        LOCKED.unless(NO_RECORD.find(tickets, ticket)["state"] == DRAFT)
        return tickets[ticket]

    @service.operation({"customer": CUSTOMER_ID}, CUSTOMER, NO_RECORD)
    def get_customer(customer: int) -> Record:
        return NO_RECORD.find(customers, customer)

    @service.operation(WINDOW, listing({"id": CUSTOMER_ID, "name": CUSTOMER["name"]}), BAD_VALUE, optional=["offset"])
    def list_customers(offset: int | None, limit: int) -> Record:
        return window(where(customers), offset, limit)

    @service.operation(WINDOW, listing({"id": ARTICLE_ID, **ARTICLE}), BAD_VALUE, optional=["offset"])
    def list_tariff(offset: int | None, limit: int) -> Record:
        return window(where(articles), offset, limit)

    @service.operation({"ticket": TICKET_ID}, {**TICKET, "lines": [LINE]}, NO_RECORD)
    def get_ticket(ticket: int) -> Record:
        return NO_RECORD.find(tickets, ticket)

    filters: Shape = {"customer": CUSTOMER_ID, **WINDOW}

    @service.operation(filters, listing({"id": TICKET_ID, **TICKET}), BAD_VALUE, optional=["customer", "offset"])
    def list_tickets(customer: int | None, offset: int | None, limit: int) -> Record:
        return window(where(tickets, customer=customer), offset, limit)

    heading: Shape = {"customer": CUSTOMER_ID, "promised": PROMISED}

    @service.operation(heading, {"id": TICKET_ID}, NO_RECORD, changes=Changes(), part="open")
    def open_ticket(customer: int, promised: date | None) -> Record:
        NO_RECORD.find(customers, customer)
        BAD_VALUE.unless(promised and abs(promised - today).days <= 365)
        return new_ticket(next(next_ticket), customer, promised or today)

    @service.operation(
        {"ticket": TICKET_ID, **LINE}, {}, NO_RECORD, LOCKED, BAD_VALUE, changes=Changes(own=[TOTAL]), part="lines"
    )
    def add_article(ticket: int, article: int, pieces: int, finish: int) -> Record:
        draft, found = unbooked(ticket), NO_RECORD.find(articles, article)
        BAD_VALUE.unless(0 < pieces < 100 and finish in FINISH.values)
        new_line(draft, found, pieces, finish)
        return {}

    @service.operation(
        {"ticket": TICKET_ID},
        {"total": TOTAL},
        *(NO_RECORD, LOCKED, REFUSED),
        changes=Changes([VISITS, UNPAID], own=[STATE]),
        causes={REFUSED: [Cause("no_lines"), Cause("state", BARRED)]},
        part="commit",
    )
    def book_in(ticket: int) -> Record:
        draft = unbooked(ticket)
        REFUSED.unless(draft["lines"] and not customers[draft["customer"]]["barred"])
        start_work(draft)
        return draft

    @service.operation({"ticket": TICKET_ID}, {}, NO_RECORD, LOCKED, changes=Changes(own=[STATE]), part="discard")
    def void_ticket(ticket: int) -> Record:
        unbooked(ticket)["state"] = VOID
        return {}

    return service
