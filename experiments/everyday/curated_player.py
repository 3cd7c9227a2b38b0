"""A script that knows nothing but the descriptions of the order desk's tools."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from experiments.everyday.player import Meter

_OBSTACLES = {"customer_blocked": "credit", "credit_limit_exceeded": "credit", "insufficient_stock": "stock"}


@dataclass(frozen=True)
class CuratedPlayer:
    meter: Meter

    async def customer(self, words: str) -> int:
        (customer,) = (await self.meter.call("find_customers", name=words))["customers"]
        return int(customer["customer_id"])

    async def item(self, words: str) -> tuple[str, Decimal, int]:
        (item,) = (await self.meter.call("find_items", query=words))["items"]
        return item["item_id"], Decimal(item["price"]), item["stock"]

    async def headroom(self, customer: int) -> Decimal:
        return Decimal((await self.meter.call("get_customer_credit", customer_id=customer))["headroom"])

    async def near_limit(self) -> dict[int, Decimal]:
        return await self._headrooms("near_limit")

    async def blocked(self) -> dict[int, Decimal]:
        return await self._headrooms("blocked")

    async def newest(self, count: int, customer: int | None = None) -> list[int]:
        return [order["order_id"] for order in await self._orders(newest_first=True, limit=count, customer_id=customer)]

    async def since(self, day: date) -> list[int]:
        return [order["order_id"] for order in await self._orders(date_from=str(day))]

    async def by_reference(self, reference: str) -> int:
        (order,) = await self._orders(reference=reference)
        return int(order["order_id"])

    async def lines(self, order: int) -> dict[str, int]:
        lines = (await self.meter.call("get_order", order_id=order))["lines"]
        return {line["item_id"]: line["quantity"] for line in lines}

    async def sales(self, first: date, last: date) -> tuple[int, Decimal]:
        totals = await self._totals("status", date_from=str(first), date_to=str(last))
        return totals["count"], Decimal(totals["total"])

    async def best_customers(self, count: int, first: date) -> list[tuple[int, Decimal]]:
        groups = (await self._totals("customer", date_from=str(first)))["groups"]
        return [(group["customer_id"], Decimal(group["total"])) for group in groups[:count]]

    async def total_shipped(self) -> Decimal:
        return Decimal((await self._totals("status", status="shipped"))["total"])

    async def open_orders_of(self, item: str) -> dict[int, int]:
        return {order["order_id"]: order["item_quantity"] for order in await self._orders(item_id=item, status="open")}

    async def units_bought(self, customer: int, item: str) -> int:
        return int((await self._totals("status", customer_id=customer, item_id=item))["item_quantity"])

    async def quote(self, customer: int, lines: Mapping[str, int]) -> tuple[Decimal, set[str]]:
        quote = (await self._place(customer, lines, dry_run=True))["preview"]
        return Decimal(quote["total"]), {_OBSTACLES[blocker["error"]] for blocker in quote["blockers"]}

    async def place(self, customer: int, lines: Mapping[str, int]) -> int:
        return int((await self._place(customer, lines))["order_id"])

    async def cancel(self, order: int) -> None:
        await self.meter.call("cancel_order", order_id=order)

    async def hold(self, customer: int) -> str:
        return str((await self.meter.call("hold_customer", customer_id=customer))["status"])

    async def release(self, customer: int) -> bool:
        return bool((await self.meter.call("release_hold", customer_id=customer))["can_order"])

    async def just_written(self) -> tuple[int, Decimal]:
        (write,) = (await self.meter.call("list_writes", limit=1))["writes"]
        return write["result"]["order_id"], Decimal(write["result"]["total"])

    async def _headrooms(self, credit: str) -> dict[int, Decimal]:
        customers = (await self.meter.call("find_customers", credit=credit))["customers"]
        return {customer["customer_id"]: Decimal(customer["headroom"]) for customer in customers}

    async def _orders(self, **filters: object) -> Any:
        return (await self.meter.call("list_orders", **filters))["orders"]

    async def _totals(self, by: str, **filters: object) -> Any:
        return (await self.meter.call("list_orders", totals_by=by, **filters))["totals"]

    async def _place(self, customer: int, lines: Mapping[str, int], **options: object) -> dict[str, Any]:
        wanted = [{"item_id": item, "quantity": quantity} for item, quantity in lines.items()]
        return await self.meter.call("place_order", customer_id=customer, lines=wanted, **options)
