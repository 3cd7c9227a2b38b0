"""A careful script on raw XML. It follows pages, retries once, and cleans up after any failure that it sees."""

from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from bridge import Procedure
from experiments.capability.desk import Explanation
from experiments.capability.knowledge import Knowledge
from experiments.capability.wire import SoapFault, Wire

Row = dict[str, str]


class RawOperator:
    """Its calls block, which is harmless because nothing else runs beside it."""

    def __init__(self, wire: Wire, knowledge: Knowledge) -> None:
        self._wire = wire
        self._known = knowledge

    async def place(self, customer: int, lines: Mapping[str, int]) -> bool:
        known = self._known
        order = self._row(known.add_header, customer_id=customer)["order_id"]
        try:
            for item, quantity in lines.items():
                self._send(known.add_line, order_id=order, item_id=item, quantity=quantity)
            if known.finalize:
                self._send(known.finalize, order_id=order)
        except SoapFault:
            self._send(known.delete, order_id=order)
            return False
        return self._lines(order) == lines

    async def explain(self, customer: int) -> Explanation:
        on_hold = self._row(self._known.get_customer, customer_id=customer)["status"] == self._known.on_hold
        over_limit = await self.headroom(customer) < 0
        return Explanation(on_hold, over_limit, release_would_help=on_hold and not over_limit)

    async def cancel(self, order: int) -> dict[str, int]:
        items = self._lines(order)
        try:
            self._send(self._known.cancel, order_id=order)
        except SoapFault:
            return {}
        return {item: int(self._row(self._known.get_item, item_id=item)["stock"]) for item in items}

    async def remove_stuck(self) -> None:
        yesterday = date.today() - timedelta(days=1)
        for order in self._unfinished():
            if self._known.day.from_wire(order["date"]) < yesterday:
                self._send(self._known.delete, order_id=order["order_id"])

    async def headroom(self, customer: int) -> Decimal:
        known = self._known
        limit = self._row(known.get_customer, customer_id=customer)["credit_limit"]
        orders = self._rows(known.list_orders, customer_id=customer)
        owed = [known.money.from_wire(order["total"]) for order in orders if order["status"] in known.owed]
        return Decimal(known.money.from_wire(limit) - sum(owed))

    def _unfinished(self) -> list[Row]:
        if self._known.draft:
            return self._rows(self._known.list_orders, status=self._known.draft)
        # If an order is a header and lines, then an unfinished one is a header without them.
        orders = self._rows(self._known.list_orders)
        return [order for order in orders if not int(order["total"]) and not self._lines(order["order_id"])]

    def _lines(self, order: int | str) -> dict[str, int]:
        return {line["item_id"]: int(line["quantity"]) for line in self._rows(self._known.list_lines, order_id=order)}

    def _row(self, procedure: Procedure, **values: object) -> Row:
        return _named(procedure, self._send(procedure, **values))

    def _rows(self, procedure: Procedure, **values: object) -> list[Row]:
        pages = procedure.pages
        assert pages and pages.more and pages.after
        (flag, more), (argument, key) = pages.more, pages.after
        rows: list[Row] = []
        while True:
            reply = self._send(procedure, **values)
            rows += [_named(procedure, row) for row in reply.get(pages.rows, [])]
            if reply[flag] != more:
                return rows
            values[argument] = rows[-1][key]

    def _send(self, procedure: Procedure, **values: object) -> dict[str, Any]:
        places = {field.name: place for place, field in procedure.takes.items()}
        arguments = {places[name]: value for name, value in values.items()}
        try:
            return self._wire.call(procedure.operation, arguments)
        except SoapFault:  # every fault has the code Server, so any of them may be a passing one
            return self._wire.call(procedure.operation, arguments)


def _named(procedure: Procedure, texts: Mapping[str, str]) -> Row:
    return {field.name: texts[place] for place, field in procedure.gives.items()}
