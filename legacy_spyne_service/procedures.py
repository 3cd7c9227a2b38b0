"""The stored procedures. Each runs inside one transaction, and returns a row or a page of rows."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from sqlite3 import Connection
from typing import Any

from legacy_spyne_service.codes import Code, Refusal
from legacy_spyne_service.seed import day_number

PAGE_ROWS = 10
MAX_QUANTITY = 999_999
MAX_REFERENCE = 20
MAX_NUMBER = 2**63 - 1
CUSTOMER_STATUSES = ("A", "H", "X")
ORDER_STATUSES = ("I", "O", "S", "C", "X")

CUSTOMERS = "SELECT C_ID, C_NM, C_STS, C_CR_LIM, C_CR_BLK FROM T_CST"
ITEMS = "SELECT I_ID, I_DSC, I_PRC, I_QOH FROM T_ITM"
ORDERS = "SELECT O_ID, C_ID, O_STS, O_DT, O_TOT, COALESCE(O_REF, '') FROM T_ORD_H"
LINES = "SELECT L_NO, I_ID, L_QTY, L_PRC FROM T_ORD_L"

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    more: bool


def get_customer(db: Connection, customer: int) -> Row:
    return _one(db, f"{CUSTOMERS} WHERE C_ID = ?", customer, Code.NO_CUSTOMER)


def list_customers(db: Connection, fragment: str | None, status: str | None, after: int | None) -> Page:
    _require(status is None or status in CUSTOMER_STATUSES, Code.INVALID_PARAMETER)
    filters = {"INSTR(FOLD(C_NM), FOLD(?))": fragment, "C_STS = ?": status, "C_ID > ?": after}
    return _page(db, CUSTOMERS, filters)


def get_item(db: Connection, item: str) -> Row:
    return _one(db, f"{ITEMS} WHERE I_ID = ?", item, Code.NO_ITEM)


def list_items(db: Connection, fragment: str | None, after: str | None) -> Page:
    # XML cannot carry CHAR(31), so no fragment matches across the two columns.
    return _page(db, ITEMS, {"INSTR(FOLD(I_ID || CHAR(31) || I_DSC), FOLD(?))": fragment, "I_ID > ?": after})


def get_order(db: Connection, order: int) -> Row:
    return _one(db, f"{ORDERS} WHERE O_ID = ?", order, Code.NO_ORDER)


def list_orders(
    db: Connection, customer: int | None, status: str | None, reference: str | None, after: int | None
) -> Page:
    _require(status is None or status in ORDER_STATUSES, Code.INVALID_PARAMETER)
    by_reference = "O_REF = ?" if reference else "COALESCE(O_REF, '') = ?"
    return _page(db, ORDERS, {"C_ID = ?": customer, "O_STS = ?": status, by_reference: reference, "O_ID > ?": after})


def list_lines(db: Connection, order: int, after: int | None) -> Page:
    get_order(db, order)
    return _page(db, LINES, {"O_ID = ?": order, "L_NO > ?": after})


def add_header(db: Connection, customer: int, reference: str | None) -> Row:
    reference = reference or ""
    _require(len(reference) <= MAX_REFERENCE, Code.INVALID_PARAMETER)
    get_customer(db, customer)
    added = db.execute(
        "INSERT INTO T_ORD_H (C_ID, O_STS, O_DT, O_TOT, O_REF) VALUES (?, 'I', ?, 0, ?)",
        (customer, day_number(date.today()), reference),
    )
    return (added.lastrowid,)


def add_line(db: Connection, order: int, item: str, quantity: int) -> Row:
    _require(1 <= quantity <= MAX_QUANTITY, Code.INVALID_PARAMETER)
    _require_status(db, order, "I")
    _, _, price, _ = get_item(db, item)
    (last,) = db.execute("SELECT COALESCE(MAX(L_NO), 0) FROM T_ORD_L WHERE O_ID = ?", (order,)).fetchone()
    line = _storable(last + 1)
    db.execute(
        "INSERT INTO T_ORD_L (O_ID, L_NO, I_ID, L_QTY, L_PRC) VALUES (?, ?, ?, ?, ?)",
        (order, line, item, quantity, price),
    )
    return (line,)


def finalize(db: Connection, order: int) -> Row:
    _require_status(db, order, "I")
    lines = _lines(db, order)
    _require(bool(lines), Code.NO_LINES)
    total = _storable(sum(quantity * price for _, _, quantity, price in lines))
    _, customer, *_ = get_order(db, order)
    _, _, status, limit, blocked = get_customer(db, customer)
    _require(status == "A" and blocked != "Y" and _exposure(db, customer) + total <= limit, Code.NO_CREDIT)
    for item, quantity in _quantities(lines).items():
        left = _stock(db, item) - quantity
        _require(left >= 0, Code.NO_STOCK)
        _set_stock(db, item, left)
    db.execute("UPDATE T_ORD_H SET O_STS = 'O', O_TOT = ? WHERE O_ID = ?", (total, order))
    return (total,)


def cancel(db: Connection, order: int) -> Row:
    _require_status(db, order, "O")
    for item, quantity in _quantities(_lines(db, order)).items():
        _set_stock(db, item, _stock(db, item) + quantity)
    db.execute("UPDATE T_ORD_H SET O_STS = 'X' WHERE O_ID = ?", (order,))
    return (0,)


def delete_draft(db: Connection, order: int) -> Row:
    _require_status(db, order, "I")
    db.execute("DELETE FROM T_ORD_L WHERE O_ID = ?", (order,))
    db.execute("DELETE FROM T_ORD_H WHERE O_ID = ?", (order,))
    return (0,)


def set_customer_status(db: Connection, customer: int, status: str) -> Row:
    """Also recalculates the block flag, which nothing else does, and tells nobody."""
    _require(status in CUSTOMER_STATUSES, Code.INVALID_PARAMETER)
    _, _, _, limit, _ = get_customer(db, customer)
    blocked = "Y" if _exposure(db, customer) > limit else "N"
    db.execute("UPDATE T_CST SET C_STS = ?, C_CR_BLK = ? WHERE C_ID = ?", (status, blocked, customer))
    return (0,)


def _require(condition: bool, otherwise: Code) -> None:
    if not condition:
        raise Refusal(otherwise)


def _require_status(db: Connection, order: int, wanted: str) -> None:
    _, _, status, *_ = get_order(db, order)
    _require(status == wanted, Code.WRONG_STATE)


def _storable(number: int) -> int:
    """Sums are made in Python and checked here, because SQLite turns an overflow into a float."""
    _require(abs(number) <= MAX_NUMBER, Code.INVALID_PARAMETER)
    return number


def _one(db: Connection, select: str, key: int | str, missing: Code) -> Row:
    row: Row | None = db.execute(select, (key,)).fetchone()
    if row is None:
        raise Refusal(missing)
    return row


def _page(db: Connection, select: str, filters: dict[str, int | str | None]) -> Page:
    """The first rows, by their first column, that pass each filter that was given a value."""
    given = {test: value for test, value in filters.items() if value is not None}
    where = " AND ".join(given) or "1"
    rows = db.execute(f"{select} WHERE {where} ORDER BY 1 LIMIT {PAGE_ROWS + 1}", list(given.values())).fetchall()
    return Page(rows[:PAGE_ROWS], more=len(rows) > PAGE_ROWS)


def _lines(db: Connection, order: int) -> list[Row]:
    return db.execute(f"{LINES} WHERE O_ID = ?", (order,)).fetchall()


def _quantities(lines: list[Row]) -> Counter[str]:
    quantities: Counter[str] = Counter()
    for _, item, quantity, _ in lines:
        quantities[item] += quantity
    return quantities


def _exposure(db: Connection, customer: int) -> int:
    totals = db.execute("SELECT O_TOT FROM T_ORD_H WHERE C_ID = ? AND O_STS IN ('O', 'S')", (customer,))
    return sum(total for (total,) in totals)


def _stock(db: Connection, item: str) -> int:
    stock: int = get_item(db, item)[-1]
    return stock


def _set_stock(db: Connection, item: str, stock: int) -> None:
    db.execute("UPDATE T_ITM SET I_QOH = ? WHERE I_ID = ?", (_storable(stock), item))
