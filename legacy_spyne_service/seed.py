"""An invented wholesaler of marine and workshop supplies. Only the dates depend on the day of seeding."""

import random
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

FIRST_CUSTOMER = 1001
FIRST_ORDER = 50001
RANDOM_ORDERS = 380

CUSTOMERS = (
    "Northgate Marine Works", "Café Môle du Nord", "Müller & Söhne Werftbedarf", "Harbor Supply",
    "Ferretería Peñalara", "Åkervik Båtservice", "Lantern Point Boatyard", "Chantier Naval Bréhec",
    "Old Quay Chandlers", "São Brás Náutica", "Østervåg Rigg", "Redfern Dock Services",
    "O'Dowd's Pump & Valve", "Stocznia Łabędź", "Éclusiers Réunis", "Tidewater Fabrication",
    "Kovářství Železný", "Blue Heron Marina", "Çelikkaya Denizcilik", "Granite Bay Ferries",
    "Järvenpään Venepaja", "Saltmarsh Engineering", "Officina Nautica Cantù", "Copper Kettle Brewing",
    "Þórsnes Netagerð", "Millrace Irrigation", "Astilleros Ría Añil", "Fenwick Crane Hire",
    "Großweiler Stahlbau", "Kestrel Offshore", "Hajóműhely Tiszavirág", "Driftwood Joinery",
    "Société des Treuils d'Armor", "Longshore Cold Storage", "Zeeuwse Reünie Scheepsbouw", "Pinewater Fish Farms",
    "Irmãos Gonçalo Ferragens", "Slipway Seven", "Brødrene Næsvik", "Westerly Sail Loft",
    "Atelier Côte Sauvage", "Ironbark Fencing", "Șantierul Delta Verde", "Three Locks Narrowboats",
    "Hidráulica del Cañón", "Gullwing Charters", "Kühlturm Süd", "Estuary Dredging",
)  # fmt: skip

# The customers that the demo and the experiments talk about: status, limit in cents, block flag.
FIXED_CUSTOMERS = {
    1001: ("A", 50_000_00, "N"),
    1004: ("H", 5_000_00, "Y"),  # on hold and over its limit: a release does not unblock it
    1007: ("H", 20_000_00, "N"),  # on hold within its limit: a release is enough
    1009: ("X", 10_000_00, "N"),
    1012: ("A", 15_000_00, "Y"),  # it has paid since, but nothing recalculated the flag
}

# Code prefix, description, and the price in cents of each size.
FAMILIES = (
    ("ANCHOR-", "Plough anchor, {} kg", {"06": 74_00, "10": 112_00, "16": 168_00, "25": 259_00}),
    ("BOLT-M", "Hex bolt M{}, stainless", {"6": 22, "8": 35, "10": 58, "12": 91, "16": 1_74}),
    ("CHAIN-", "Galvanised chain, {} mm, per metre", {"06": 4_10, "08": 6_45, "10": 9_80, "12": 14_20}),
    ("CLAMP-", "Hose clamp, {} mm", {"20": 85, "32": 1_05, "50": 1_40, "80": 2_15}),
    ("CLEAT-", "Mooring cleat, {} mm", {"150": 11_90, "200": 17_50, "250": 26_00, "300": 38_75}),
    ("FENDER-", "Fender, Ø {} cm", {"15": 19_95, "20": 29_50, "25": 44_00, "30": 63_00}),
    ("GLOVE-", "Work gloves, 100% nitrile, size {}", {"08": 3_20, "09": 3_20, "10": 3_40}),
    ("HOSE-", "Reinforced hose, {} mm, per metre", {"13": 2_30, "19": 3_65, "25": 5_10, "38": 8_90}),
    ("NUT-M", "Lock nut M{}, stainless", {"6": 8, "8": 12, "10": 21, "12": 33, "16": 69}),
    ("PUMP-", "Bilge pump, {} l/min", {"050": 58_00, "100": 104_00, "200": 189_00}),
    ("ROPE-", "Polyester rope, {} mm, 25 m coil", {"06": 14_75, "08": 21_00, "10": 30_25, "12": 42_50, "16": 71_00}),
    ("SHACKLE-", "Bow shackle, {} mm", {"06": 2_60, "08": 3_95, "10": 6_20, "12": 9_75}),
    ("TAPE-", "Crêpe masking tape, {} mm", {"19": 1_85, "25": 2_35, "50": 4_40}),
    ("VALVE-", "Bronze ball valve, DN{}", {"15": 12_80, "20": 17_30, "25": 24_90, "40": 52_00}),
    ("WASHER-M", "Flat washer M{}, stainless", {"6": 3, "8": 5, "10": 8, "12": 13}),
)
FIXED_STOCK = {"BOLT-M8": 50_000, "ROPE-12": 800, "PUMP-200": 3}


@dataclass(frozen=True)
class Order:
    customer: int
    status: str
    days_old: int
    lines: dict[str, int]
    reference: str = ""


FIXED_ORDERS = (
    *(Order(1001, "S", 8 + 3 * n, {"ROPE-12": 2 + n, "BOLT-M8": 200}, f"PO-{7300 - n}") for n in range(13)),
    Order(1001, "O", 3, {"ROPE-12": 4, "SHACKLE-10": 12}, "PO-7301"),
    Order(1001, "O", 2, {"BOLT-M8": 400, "NUT-M8": 400}, "PO-7302"),
    Order(1004, "S", 52, {"ROPE-12": 100}),
    Order(1004, "S", 37, {"PUMP-200": 5}),
    Order(1004, "O", 6, {"BOLT-M8": 500, "ROPE-12": 1}),
    Order(1007, "S", 44, {"CHAIN-10": 120, "ANCHOR-16": 2}),
    Order(1012, "C", 70, {"ANCHOR-25": 54}),
    Order(1012, "S", 21, {"FENDER-25": 30}),
    Order(1015, "I", 200, {"HOSE-19": 40, "CLAMP-20": 50}),  # order entry died before it finalized
)


def day_number(day: date) -> int:
    return day.year * 10_000 + day.month * 100 + day.day


def seed(db: sqlite3.Connection, today: date) -> None:
    chance = random.Random(47)
    items = list(_items(chance))
    prices = {item: price for item, _, price, _ in items}
    orders = [*FIXED_ORDERS, *(_order(chance, prices) for _ in range(RANDOM_ORDERS))]
    orders.sort(key=lambda order: -order.days_old)
    db.executemany("INSERT INTO T_ITM VALUES (?, ?, ?, ?)", items)
    db.executemany("INSERT INTO T_CST VALUES (?, ?, ?, ?, ?)", _customers(chance, orders, prices))
    for order_id, order in enumerate(orders, FIRST_ORDER):
        day = day_number(today - timedelta(order.days_old))
        total = 0 if order.status == "I" else _total(order, prices)
        header = (order_id, order.customer, order.status, day, total, order.reference)
        lines = [(order_id, n, item, count, prices[item]) for n, (item, count) in enumerate(order.lines.items(), 1)]
        db.execute("INSERT INTO T_ORD_H VALUES (?, ?, ?, ?, ?, ?)", header)
        db.executemany("INSERT INTO T_ORD_L VALUES (?, ?, ?, ?, ?)", lines)


def _items(chance: random.Random) -> Iterator[tuple[str, str, int, int]]:
    for prefix, description, sizes in FAMILIES:
        for size, price in sizes.items():
            stock = chance.randint(40, 900) * (20 if price < 1_00 else 1)
            yield prefix + size, description.format(int(size)), price, FIXED_STOCK.get(prefix + size, stock)


def _order(chance: random.Random, prices: dict[str, int]) -> Order:
    customer = FIRST_CUSTOMER + chance.randrange(len(CUSTOMERS))
    days_old = chance.randint(2, 365)
    status = "X" if chance.random() < 0.06 else "O" if days_old < 20 else "S" if days_old < 75 else "C"
    if customer in FIXED_CUSTOMERS:  # history only, so that their exposure is just what FIXED_ORDERS says
        status, days_old = "C", days_old + 75
    items = chance.sample(sorted(prices), chance.randint(1, 5))
    lines = {item: chance.randint(1, 12) * (50 if prices[item] < 1_00 else 1) for item in items}
    reference = f"PO-{chance.randint(1000, 6999)}" if chance.random() < 0.6 else ""
    return Order(customer, status, days_old, lines, reference)


def _customers(
    chance: random.Random, orders: list[Order], prices: dict[str, int]
) -> Iterator[tuple[int, str, str, int, str]]:
    for customer, name in enumerate(CUSTOMERS, FIRST_CUSTOMER):
        exposure = sum(_total(o, prices) for o in orders if o.customer == customer and o.status in ("O", "S"))
        limit = (exposure // 2_500_00 + chance.randint(2, 10)) * 2_500_00
        yield customer, name, *FIXED_CUSTOMERS.get(customer, ("A", limit, "N"))


def _total(order: Order, prices: dict[str, int]) -> int:
    return sum(prices[item] * count for item, count in order.lines.items())
