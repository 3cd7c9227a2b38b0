"""Judging one run from the backend's tables, against everything that its agent was told."""

import enum
from collections import Counter
from decimal import Decimal

from bridge.errors import Json
from experiments.chaos.agent import Agent
from harness.orders import PRICE_CENTS, Header, Order


class Violation(enum.StrEnum):
    DUPLICATE = "duplicate"
    NO_ORDER = "no order"
    WRONG_LINES = "wrong lines"
    WRONG_STOCK = "wrong stock"
    DRAFT_LEFT = "draft left"
    FALSE_REPORT = "false report"
    NEVER_CONFIRMED = "never confirmed"


def violations(agent: Agent) -> list[Violation]:
    """Ask once no call can still land, and no clean-up is pending."""
    order, headers = agent.order, agent.order.headers()
    placed = [header for header in headers if not header.is_draft]
    wanted: Counter[str] = Counter()
    for item, quantity in order.lines:
        wanted[item] += quantity
    snapshots = [*(told.headers for told in agent.told), headers]
    broken = {
        Violation.DUPLICATE: len(placed) > 1,
        Violation.NO_ORDER: not placed,
        Violation.WRONG_LINES: any(header.lines != order.lines for header in placed),
        Violation.WRONG_STOCK: Counter(order.stock_taken()) != wanted,
        Violation.DRAFT_LEFT: len(placed) < len(headers),
        Violation.FALSE_REPORT: not all(
            _is_true(told.answer, order, snapshots[n:]) for n, told in enumerate(agent.told)
        ),
        Violation.NEVER_CONFIRMED: agent.told[-1].answer.get("outcome") != "applied",
    }
    return [violation for violation, found in broken.items() if found]


def _is_true(answer: dict[str, Json], order: Order, snapshots: list[list[Header]]) -> bool:
    """An answer must hold when it is given, and in each later snapshot of the tables."""
    own = [[header for header in headers if header.reference == answer.get("write_id")] for headers in snapshots]
    if answer.get("outcome") == "applied":
        result = answer.get("result", answer)
        total = Decimal(PRICE_CENTS * sum(quantity for _, quantity in order.lines)) / 100
        expected = [(result["order_id"], False)]
        exists = all([(header.order_id, header.is_draft) for header in headers] == expected for headers in own)
        return exists and ("total" not in result or Decimal(result["total"]) == total)
    if answer.get("outcome") == "not_applied":
        admits_a_draft = answer.get("cleanup") not in ("none", "done")
        return all(header.is_draft and admits_a_draft for headers in own for header in headers)
    return True
