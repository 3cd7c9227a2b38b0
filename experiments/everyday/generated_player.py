"""A script on the tools that are generated from the WSDL. It is given the data dictionary, and makes no mistake."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from bridge import Procedure, Record
from bridge.dictionary.codec import decode, encode
from bridge.toolset.pager import Pager
from experiments.everyday.player import Meter
from tools import semantics
from tools.reading.words import has_words

_SOLD = ("open", "shipped", "closed")


@dataclass(frozen=True)
class GeneratedPlayer:
    meter: Meter

    async def customer(self, words: str) -> int:
        return int((await self._find(semantics.LIST_CUSTOMERS, "name", words))["customer_id"])

    async def item(self, words: str) -> tuple[str, Decimal, int]:
        item = await self._find(semantics.LIST_ITEMS, "description", words)
        return item["item_id"], item["price"], item["stock"]

    async def headroom(self, customer: int) -> Decimal:
        return (await self._credit(customer))[1]

    async def near_limit(self) -> dict[int, Decimal]:
        return {c["customer_id"]: room for c, room in await self._everybody() if room * 5 <= c["credit_limit"]}

    async def blocked(self) -> dict[int, Decimal]:
        return {c["customer_id"]: room for c, room in await self._everybody() if room <= 0 or _is_stopped(c)}

    async def newest(self, count: int, customer: int | None = None) -> list[int]:
        return [order["order_id"] for order in reversed(await self._orders(customer_id=customer))][:count]

    async def since(self, day: date) -> list[int]:
        return [order["order_id"] for order in await self._orders() if order["date"] >= day]

    async def by_reference(self, reference: str) -> int:
        (order,) = await self._orders(reference=reference)
        return int(order["order_id"])

    async def lines(self, order: int) -> dict[str, int]:
        return {line["item_id"]: line["quantity"] async for line in self._rows(semantics.LIST_LINES, order_id=order)}

    async def sales(self, first: date, last: date) -> tuple[int, Decimal]:
        totals = [o["total"] for o in await self._orders() if first <= o["date"] <= last and o["status"] in _SOLD]
        return len(totals), sum(totals, Decimal())

    async def best_customers(self, count: int, first: date) -> list[tuple[int, Decimal]]:
        sold = _by_customer([o for o in await self._orders() if o["date"] >= first and o["status"] in _SOLD])
        return sorted(sold.items(), key=lambda pair: -pair[1])[:count]

    async def total_shipped(self) -> Decimal:
        return Decimal(sum(order["total"] for order in await self._orders(status="shipped")))

    async def open_orders_of(self, item: str) -> dict[int, int]:
        lines = {order["order_id"]: await self.lines(order["order_id"]) for order in await self._orders(status="open")}
        return {order: quantities[item] for order, quantities in lines.items() if item in quantities}

    async def units_bought(self, customer: int, item: str) -> int:
        sold = [order for order in await self._orders(customer_id=customer) if order["status"] in _SOLD]
        return sum([(await self.lines(order["order_id"])).get(item, 0) for order in sold])

    async def quote(self, customer: int, lines: Mapping[str, int]) -> tuple[Decimal, set[str]]:
        record, headroom = await self._credit(customer)
        items = [(await self._call(semantics.GET_ITEM, item_id=item), quantity) for item, quantity in lines.items()]
        total = sum((item["price"] * quantity for item, quantity in items), Decimal())
        obstacles = {"stock" for item, quantity in items if item["stock"] < quantity}
        if total > headroom or _is_stopped(record):
            obstacles.add("credit")
        return total, obstacles

    async def place(self, customer: int, lines: Mapping[str, int]) -> int:
        order = (await self._call(semantics.ADD_HEADER, customer_id=customer))["order_id"]
        for item, quantity in lines.items():
            await self._call(semantics.ADD_LINE, order_id=order, item_id=item, quantity=quantity)
        await self._call(semantics.FINALIZE, order_id=order)
        return int(order)

    async def cancel(self, order: int) -> None:
        await self._call(semantics.CANCEL_ORDER, order_id=order)

    async def hold(self, customer: int) -> str:
        await self._call(semantics.SET_CUSTOMER_STATUS, customer_id=customer, status="on_hold")
        return str((await self._call(semantics.GET_CUSTOMER, customer_id=customer))["status"])

    async def release(self, customer: int) -> bool:
        await self._call(semantics.SET_CUSTOMER_STATUS, customer_id=customer, status="active")
        return not _is_stopped(await self._call(semantics.GET_CUSTOMER, customer_id=customer))

    async def just_written(self) -> tuple[int, Decimal]:
        (write,) = (await self.meter.call("list_writes", limit=1))["writes"]
        return write["arguments"]["P1"], decode(semantics.FINALIZE.gives, write["result"]["result"], [])["total"]

    async def _find(self, procedure: Procedure, field: str, words: str) -> Record:
        """It searches for the first word, and failing that reads the list until it sees what is meant."""
        for text in (words.split()[0], None):
            async for row in self._rows(procedure, text=text):
                if has_words(row[field], words):
                    return row
        raise LookupError(words)

    async def _credit(self, customer: int) -> tuple[Record, Decimal]:
        record = await self._call(semantics.GET_CUSTOMER, customer_id=customer)
        return record, record["credit_limit"] - (await self._owed(customer_id=customer))[customer]

    async def _everybody(self) -> list[tuple[Record, Decimal]]:
        owed = await self._owed()
        return [(c, c["credit_limit"] - owed[c["customer_id"]]) async for c in self._rows(semantics.LIST_CUSTOMERS)]

    async def _owed(self, **filters: object) -> dict[int, Decimal]:
        return _by_customer(
            await self._orders(status="open", **filters) + await self._orders(status="shipped", **filters)
        )

    async def _orders(self, **filters: object) -> list[Record]:
        return [order async for order in self._rows(semantics.LIST_ORDERS, **filters)]

    async def _rows(self, procedure: Procedure, **filters: object) -> AsyncIterator[Record]:
        pager = Pager(procedure, filters)
        while pager.has_more:
            for row in pager.take(await self._send(procedure, pager.values()), []):
                yield row

    async def _call(self, procedure: Procedure, **values: object) -> Record:
        return decode(procedure.gives, await self._send(procedure, values), [])

    async def _send(self, procedure: Procedure, values: Record) -> object:
        # Each job starts from the seed data, so its order gets the id of the last job's.
        options = {"allow_duplicate": True} if procedure.writes else {}
        return (await self.meter.call(procedure.operation.lower(), **encode(procedure, values), **options))["result"]


def _is_stopped(customer: Record) -> bool:
    return bool(customer["status"] != "active" or customer["credit_blocked"])


def _by_customer(orders: list[Record]) -> dict[int, Decimal]:
    totals: dict[int, Decimal] = defaultdict(Decimal)
    for order in orders:
        totals[order["customer_id"]] += order["total"]
    return totals
