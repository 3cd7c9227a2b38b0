"""An order with a customer and items of its own, so that runs which share a backend can be judged apart."""

from dataclasses import dataclass
from typing import Self

from bridge.errors import Json
from harness.stand_in import StandIn

HEADER, LINE, FINALIZE = "PROC_INS_41", "PROC_INS_42", "PROC_UPD_43"
STOCK = 100_000
PRICE_CENTS = 250

_ITEMS = 3


@dataclass(frozen=True)
class Header:
    order_id: int
    reference: str
    is_draft: bool
    lines: list[tuple[str, int]]


@dataclass(frozen=True)
class Order:
    backend: StandIn
    customer: int
    lines: list[tuple[str, int]]

    @classmethod
    def prepare(cls, backend: StandIn, lines: int = 3) -> Self:
        [(customer,)] = backend.query("INSERT INTO T_CST VALUES (NULL, 'Chaos', 'A', 1e12, 'N') RETURNING C_ID")
        items = [f"CHAOS-{customer}-{number}" for number in range(_ITEMS)]
        for item in items:
            backend.query("INSERT INTO T_ITM VALUES (?, 'Chaos', ?, ?)", item, PRICE_CENTS, STOCK)
        return cls(backend, customer, [(items[number % _ITEMS], number + 1) for number in range(lines)])

    def arguments(self, key: str | None = None) -> dict[str, Json]:
        lines = [{"item_id": item, "quantity": quantity} for item, quantity in self.lines]
        return {"customer_id": self.customer, "lines": lines, **({"idempotency_key": key} if key else {})}

    def headers(self) -> list[Header]:
        """All that the backend's tables now hold for this customer."""
        found: dict[int, Header] = {}
        for order_id, reference, status, item, quantity in self.backend.query(
            "SELECT O_ID, O_REF, O_STS, I_ID, L_QTY FROM T_ORD_H LEFT JOIN T_ORD_L USING (O_ID) "
            "WHERE C_ID = ? ORDER BY O_ID, L_NO",
            self.customer,
        ):
            header = found.setdefault(order_id, Header(order_id, reference, status == "I", []))
            if item:
                header.lines.append((item, quantity))
        return list(found.values())

    def stock_taken(self) -> dict[str, int]:
        like = f"CHAOS-{self.customer}-%"
        return dict(self.backend.query("SELECT I_ID, ? - I_QOH FROM T_ITM WHERE I_ID LIKE ?", STOCK, like))
