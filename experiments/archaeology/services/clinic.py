"""A vet's practice, on MUMPS. It only reads.

Owners are reached only by a search text, and everything else through them. Ids are sparse, or end in a check digit.
A visit's key is its animal and its number together. Lists continue by a numeric token, or after a key with a count of
what remains. An owner's balance is the sum of the unpaid visits alone.
"""

from datetime import date, timedelta
from random import Random

from bridge.testing.script import SoapFault
from experiments.archaeology.frame.made_up import day, letters, price, table, where, words
from experiments.archaeology.frame.service import Failure, Record, Service, Shape
from experiments.archaeology.key import Code, Column, Cursor, Date, Id, Money, Signal

NO_ENTRY = Failure("601", "The entry does not exist.")
NO_TEXT = Failure("202", "An input parameter is missing.")
BAD_TOKEN = Failure("304", "The handle is not valid.")

HOROLOG = "days since 1840-12-31"

OWNER_ID, ANIMAL_ID, VET_ID, TREATMENT_ID = Id(), Id(), Id(str), Id()
VISIT_NUMBER = Id(required=False)
SPECIES = Code(values=(1, 2, 4, 7))

OWNER: Shape = {"id": OWNER_ID, "name": Column(str), "address": Column(str)}
ACCOUNT: Shape = {**OWNER, "phone": Column(), "registered": Date(form=HOROLOG), "balance": Money()}
ANIMAL: Shape = {"id": ANIMAL_ID, "name": Column(str), "species": SPECIES}
CHART: Shape = {
    "owner": OWNER_ID,
    "species": SPECIES,
    "sex": Code(str, values=("M", "F", "MN", "FS")),
    "born": Date(form=HOROLOG),
    "died": Date(str, form=HOROLOG, none=""),
    "chip": Column(),
}
VISIT: Shape = {
    "number": VISIT_NUMBER,
    "on": Date(form=HOROLOG),
    "vet": VET_ID,
    "billing": Code(str, values=("U", "P", "W")),
    "total": Money(),
}
NOTES: Shape = {**VISIT, "seconds": Column(), "grams": Column(), "pulse": Column()}
CHARGE: Shape = {"treatment": TREATMENT_ID, "units": Column(), "amount": Money()}
TREATMENT: Shape = {"name": Column(str), "fee": Money(), "minutes": Column()}
VET: Shape = {"id": VET_ID, "name": Column(str), "licence": Column(), "qualified": Date(str, form="DD/MM/YYYY")}


def with_check_digit(number: int) -> int:
    return number * 10 + sum(int(digit) * weight for digit, weight in zip(str(number), (7, 3, 1, 7), strict=True)) % 10


def build(random: Random, today: date) -> Service:
    service = Service(random, lambda each: SoapFault("Client", f"-1^{each.code}^{each.text}"), NO_TEXT)
    vets = table(
        {"id": letters(random, 3), "name": words(random), "qualified": day(random, today, 11_000, 700)}
        | {"licence": random.randint(58_000, 67_000)}  # at a glance, a MUMPS day
        for _ in range(8)
    )
    treatments = table(
        {"id": number, "name": words(random), "fee": price(random, 9, 180), "minutes": random.randint(1, 18) * 5}
        for number in random.sample(range(100, 990, 5), 16)
    )
    owners = table(
        {"id": number, "name": words(random).upper(), "address": f"{random.randint(1, 220)} {words(random, 1)} Road"}
        | {"phone": random.randint(2_010_000_000, 9_899_999_999), "balance": 0}
        | {"registered": day(random, today, 600 if index % 4 == 0 else 5_000, 400)}
        for index, number in enumerate(random.sample(range(100, 900), 19))
    )
    animals: dict[int, Record] = {}

    def visit(number: int, on: date) -> Record:
        charges = [
            {"treatment": each["id"], "units": units, "amount": units * each["fee"]}
            for each, units in zip(
                random.sample(list(treatments.values()), random.randint(1, 3)),
                random.choices((1, 1, 1, 2, 3, 7, 10), k=3),
                strict=False,
            )
        ]
        return (
            {"number": number, "on": on, "vet": random.choice(list(vets)), "billing": random.choice("PPPPUUW")}
            | {"charges": charges, "total": sum(each["amount"] for each in charges)}
            | {"seconds": random.randint(8 * 3600, 19 * 3600), "pulse": random.randint(60, 220)}
        )

    keepers = [*owners, *random.choices(list(owners), k=6)]
    for index, (serial, owner) in enumerate(zip(random.sample(range(1000, 9000), 25), keepers, strict=True)):
        days = sorted(day(random, today, 390, 10) for _ in range(random.choice((1, 2, 2, 3, 5, 7))))
        grams = random.randint(900, 42_000)
        visits = [
            visit(10 * position, on) | {"grams": grams + random.randint(-150, 150)}
            for position, on in enumerate(days, 1)
        ]
        number = with_check_digit(serial)
        animals[number] = {"id": number, "owner": owner, "name": words(random, 1), "visits": visits}
        animals[number] |= {"species": (1, 2, 1, 4, 2, 7)[index % 6], "sex": ("M", "FS", "F", "MN")[index % 4]}
        animals[number] |= {"born": day(random, today, 700 if index % 3 == 0 else 5_000, 450)}
        animals[number] |= {"chip": 985_112_000_000_000 + random.randrange(10**9)}
        animals[number]["died"] = days[-1] + timedelta(random.randrange(9)) if index % 5 == 1 else None
        owners[owner]["balance"] += sum(each["total"] for each in visits if each["billing"] == "U")
    handles = [0, *random.sample(range(10_000_000, 99_999_999), 4)]

    @service.operation(
        {"text": Column(str), "handle": Cursor(styles=["token"])},
        {"rows": [OWNER], "handle": Signal()},
        *(NO_TEXT, BAD_TOKEN),
        optional=["handle"],
    )
    def find_owners(text: str, handle: int | None) -> Record:
        NO_TEXT.unless(text.strip())
        BAD_TOKEN.unless((handle or 0) in handles)
        wanted, page = text.strip("*% ").upper(), handles.index(handle or 0)
        rows = [each for each in owners.values() if wanted in f"{each['name']} {each['address'].upper()}"]
        rows = sorted(rows, key=lambda each: each["name"])[page * 4 :]
        return {"rows": rows[:4], "handle": handles[page + 1] if len(rows) > 4 else 0}

    @service.operation({"owner": OWNER_ID}, {**ACCOUNT, "animals": [ANIMAL]}, NO_ENTRY)
    def get_owner(owner: int) -> Record:
        return {**NO_ENTRY.find(owners, owner), "animals": where(animals, owner=owner)}

    @service.operation({"animal": ANIMAL_ID}, CHART, NO_ENTRY)
    def get_chart(animal: int) -> Record:
        return NO_ENTRY.find(animals, animal)

    @service.operation(
        {"animal": ANIMAL_ID, "after": Cursor(styles=["key"])}, {"rows": [VISIT], "remaining": Signal()}, NO_ENTRY
    )
    def list_visits(animal: int, after: int) -> Record:
        rows = [each for each in NO_ENTRY.find(animals, animal)["visits"] if each["number"] > after]
        return {"rows": rows[:3], "remaining": len(rows[3:])}

    @service.operation({"animal": ANIMAL_ID, "number": VISIT_NUMBER}, {**NOTES, "charges": [CHARGE]}, NO_ENTRY)
    def get_visit(animal: int, number: int) -> Record:
        return NO_ENTRY.find({each["number"]: each for each in NO_ENTRY.find(animals, animal)["visits"]}, number)

    @service.operation({"treatment": TREATMENT_ID}, TREATMENT, NO_ENTRY)
    def get_treatment(treatment: int) -> Record:
        return NO_ENTRY.find(treatments, treatment)

    @service.operation({}, {"rows": [VET]})
    def list_vets() -> Record:
        return {"rows": where(vets)}

    return service
