"""All that the stand-in's database holds at one moment, read from its file."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

from harness.stand_in import StandIn


class Customer(NamedTuple):
    name: str
    status: str
    limit: int
    blocked: str


class Header(NamedTuple):
    customer: int
    status: str
    day: int
    total: int
    reference: str


@dataclass(frozen=True)
class Books:
    customers: dict[int, Customer]
    prices: dict[str, int]
    stock: dict[str, int]
    headers: dict[int, Header]
    lines: dict[int, list[tuple[str, int]]]
    """The items and quantities under each order id, whether or not it has a header."""

    @classmethod
    def read(cls, stand_in: StandIn) -> Self:
        query = stand_in.query
        lines: dict[int, list[tuple[str, int]]] = {}
        for order, item, quantity in query("SELECT O_ID, I_ID, L_QTY FROM T_ORD_L ORDER BY I_ID, L_NO"):
            lines.setdefault(order, []).append((item, quantity))
        return cls(
            customers={row[0]: Customer(*row[1:]) for row in query("SELECT * FROM T_CST")},
            prices=dict(query("SELECT I_ID, I_PRC FROM T_ITM")),
            stock=dict(query("SELECT I_ID, I_QOH FROM T_ITM")),
            headers={row[0]: Header(*row[1:]) for row in query("SELECT * FROM T_ORD_H")},
            lines=lines,
        )

    def headroom(self, customer: int) -> int:
        """In cents."""
        owed = (h.total for h in self.headers.values() if h.customer == customer and h.status in ("O", "S"))
        return self.customers[customer].limit - sum(owed)

    def difference(self, wanted: "Books") -> str | None:
        """The first way in which these books are not the wanted ones."""
        for table in fields(self):
            here, there = getattr(self, table.name), getattr(wanted, table.name)
            for key in sorted(here.keys() | there.keys()):
                if here.get(key) != there.get(key):
                    return f"{table.name}[{key}] is {here.get(key)}, not {there.get(key)}"
        return None
