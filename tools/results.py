"""The keys of the tools' results, which clients get as output schemas. A key that does not apply is left out."""

import datetime
from decimal import Decimal
from typing import TypedDict

from bridge import Record
from tools.credit import Reason


class Listing(TypedDict, total=False):
    next_cursor: str
    stopped_early: str


class Customer(TypedDict, total=False):
    customer_id: int
    name: str
    status: str
    credit_limit: Decimal
    credit_blocked: bool | str
    exposure: Decimal
    headroom: Decimal
    can_order: bool | None
    reasons: list[Reason]


class Customers(Listing):
    customers: list[Customer]


class Item(TypedDict):
    item_id: str
    description: str | None
    price: Decimal
    stock: int


class Items(Listing):
    items: list[Item]


class Order(TypedDict):
    order_id: int
    customer_id: int
    status: str
    date: datetime.date
    total: Decimal
    reference: str | None


class ItemShare(TypedDict, total=False):
    item_quantity: int
    item_amount: Decimal


class ListedOrder(Order, ItemShare):
    pass


class Totals(ItemShare):
    count: int
    total: Decimal
    groups: list[Record]
    left_out: list[Record]


class Orders(Listing, total=False):
    orders: list[ListedOrder]
    totals: Totals
    partial_totals: Totals


class OrderLine(TypedDict):
    line: int
    item_id: str
    quantity: int
    unit_price: Decimal
    amount: Decimal | None


class OrderWithLines(Order, Listing):
    lines: list[OrderLine]


class Restocked(TypedDict):
    item_id: str
    quantity: int
    stock_before: int | None
    stock_after: int | None


class CancelledOrder(Order):
    restocked: list[Restocked]


class CleanedUp(TypedDict, total=False):
    incomplete_orders: list[Record]
    removed: list[int]
    left: list[Record]
