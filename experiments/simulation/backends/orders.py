"""The order desk in front of the stand-in's procedures, where other users work on the drafts too."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from random import Random
from typing import Any

from bridge import Toolset
from bridge.backends.interface import Fault, Reply
from bridge.server.toolbox import Toolbox
from bridge.settings import Settings
from bridge.testing.host import Host
from bridge.testing.loop import elapsed, now
from bridge.wiring import curated_toolbox
from experiments.simulation.records import CURRENT_WRITE, Answer, Effect, Goal, Run
from harness.virtual.backend import OrderSystem
from legacy_spyne_service.seed import day_number
from tools import toolset as order_desk
from tools.ordering import ORDER, place_order
from tools.quotes import quantities

HEADER, LINE, FINALIZE, CANCEL, DELETE = (f"PROC_{n}" for n in ("INS_41", "INS_42", "UPD_43", "UPD_44", "DEL_45"))

_STOCK = 1000
_OLD_ORDER = 1
_DATA = f"""
    INSERT INTO T_CST VALUES (1, 'Active', 'A', 9999999, 'N'), (2, 'On hold', 'H', 9999999, 'N');
    INSERT INTO T_ITM VALUES ('A', 'Anchor', 100, {_STOCK}), ('B', 'Bolt', 5, {_STOCK}), ('C', 'Chain', 7, {_STOCK});
    INSERT INTO T_ORD_H VALUES ({_OLD_ORDER}, 1, 'O', 20200101, 63, 'OLD'), (2, 1, 'I', 20200101, 0, ''),
        (3, 1, 'I', 20200101, 0, '');
    INSERT INTO T_ORD_L VALUES ({_OLD_ORDER}, 1, 'C', 9, 7);
    UPDATE T_ITM SET I_QOH = I_QOH - 9 WHERE I_ID = 'C'
"""


def _with_weaker_plan(name: str, **changes: Any) -> Toolset:
    toolset = Toolset(name, order_desk.dictionary)
    toolset.write(replace(ORDER, **changes), identity=lambda customer_id, lines: quantities(lines))(place_order)
    return toolset


_UNGUARDED = _with_weaker_plan("unguarded", discard_is_guarded=False)
_WITHOUT_STATE = _with_weaker_plan("without-state", state=None)


class Orders:
    def __init__(self, random: Random, events: Counter[str]) -> None:
        self._random, self._events = random, events
        self._system = OrderSystem(_DATA)
        self._others_rate = random.choice([0, 0, 0.3, 0.8])
        self._makers: dict[int, str | None] = {}
        """The write that opened each of the bridge's drafts."""
        self._copies: set[int] = set()
        self._lines: dict[int, list[tuple[str, int]]] = {}
        """The lines that the bridge added to each draft."""
        self._deleted_at: dict[int, float] = {}
        self._committed_by_bridge: list[int] = []
        self.effects: list[Effect] = []
        self.touched_by_others: set[str | None] = set()
        self.settings = Settings()
        self.toolset: Toolset | None = random.choice([order_desk] * 4 + [_UNGUARDED, _WITHOUT_STATE])
        self.goals = [self._order(quantity) for quantity in range(1, random.choice([2, 2, 3]))]
        if self.toolset is order_desk and random.random() < 0.3:
            self.goals.append(Goal("cancel_order", lambda _: {"order_id": _OLD_ORDER}, ["cancelled"], True))
        if self.toolset is order_desk and random.random() < 0.2:  # two stale drafts, and the next ones to be made
            self.goals.append(Goal("cleanup_incomplete_orders", lambda _: {"order_ids": [2, 3, 4, 5]}, [], True))

    def wiring(self) -> dict[str, Any]:
        return {}

    def toolbox(self, host: Host) -> Toolbox:
        return curated_toolbox(self.toolset or order_desk, host.engine, host.state)

    def is_write(self, operation: str) -> bool:
        return "_QRY_" not in operation

    def run(self, name: str, arguments: Mapping[str, Any], lag: float = 0.0) -> Reply | Fault:
        answer = self._system.run(name, arguments, lag)
        if isinstance(answer, Reply) and self.is_write(name):
            self._record(name, answer.result["F1"] if name == HEADER else arguments["P1"], arguments)
        return answer

    def agrees_with(self, goal: Goal, answer: Answer) -> bool:
        data = answer.data
        result = data.get("result") or data
        drafts = [draft for draft, maker in self._makers.items() if maker == data["write_id"]]
        if data["outcome"] == "applied" and goal.tool == "place_order":
            return drafts == [result["order_id"]] and self._status(drafts[0]) == "O"
        if data["outcome"] == "not_applied" and data["cleanup"] in ("none", "done"):
            return all(self._deleted_at.get(draft, float("inf")) <= answer.time for draft in drafts)
        return all(draft in self._deleted_at for draft in result.get("removed", ()))

    def violations(self, run: Run) -> Iterator[str]:
        taken = "SELECT TOTAL(L_QTY) FROM T_ORD_L L JOIN T_ORD_H USING (O_ID) WHERE O_STS = 'O' AND L.I_ID = I.I_ID"
        if self._system.query(f"SELECT 1 FROM T_ITM I WHERE I_QOH + ({taken}) != ?", _STOCK):
            yield "wrong stock"
        if self._copies & self._deleted_at.keys():
            yield "deleted another user's draft"
        for draft in self._committed_by_bridge:
            maker, lines = self._makers[draft], self._lines.get(draft, [])
            write = run.journal.get(maker or "")
            if write is None:
                continue  # the judge reports that
            wanted = {(line["item_id"], line["quantity"]) for line in write.arguments["lines"]}
            if sorted(lines) != sorted(wanted):
                yield "wrong lines"

    def _order(self, quantity: int) -> Goal:
        """The quantity tells one goal's order from another's."""
        customer_id = 2 if self._random.random() < 0.1 else 1
        lines = [{"item_id": item, "quantity": quantity} for item in "AB"[: self._random.randint(1, 2)]]

        def arguments(random: Random) -> dict[str, Any]:
            return {"customer_id": customer_id, "lines": random.sample(lines, len(lines))}

        return Goal("place_order", arguments, ["order"], can_be_checked=self.toolset is not _WITHOUT_STATE)

    def _record(self, operation: str, order_id: int, arguments: Mapping[str, Any]) -> None:
        write_id = CURRENT_WRITE.get()
        if operation == HEADER:
            self._makers[order_id] = write_id
            if self._random.random() < self._others_rate:
                delay = self._random.choice([0.03, 0.08, 0.15, 3.0, 15.0])
                asyncio.get_running_loop().call_later(delay, self._other_user, order_id)
        elif operation == LINE:
            self._lines.setdefault(order_id, []).append((arguments["P2"], arguments["P3"]))
        elif operation == FINALIZE:
            self._committed_by_bridge.append(order_id)
            self.effects.append(Effect(elapsed(), write_id, "order"))
        elif operation == CANCEL:
            self.effects.append(Effect(elapsed(), write_id, "cancelled"))
        elif operation == DELETE:
            self._deleted_at[order_id] = elapsed()
            if self._makers.get(order_id) != write_id:
                self.effects.append(Effect(elapsed(), write_id, ("removed", order_id)))

    def _other_user(self, draft: int) -> None:
        if self._status(draft) != "I":
            return
        action, maker = self._random.choice(["edit", "finalize", "copy", "delete"]), self._makers[draft]
        self._events[f"drafts that others {action}"] += 1
        self.touched_by_others.add(maker)
        if action == "edit":
            self._system.run(LINE, {"P1": draft, "P2": "C", "P3": 1})
        elif action == "finalize" and isinstance(self._system.run(FINALIZE, {"P1": draft}), Reply):
            self.effects.append(Effect(elapsed(), maker, "order", by_other_user=True))
        elif action == "copy":
            copy = "INSERT INTO T_ORD_H SELECT NULL, C_ID, 'I', ?, 0, O_REF FROM T_ORD_H WHERE O_ID = ? RETURNING O_ID"
            self._copies.add(self._system.query(copy, day_number(date.fromtimestamp(now())), draft)[0][0])
        elif action == "delete":
            self._system.run(DELETE, {"P1": draft})
            self._deleted_at[draft] = elapsed()

    def _status(self, order_id: int) -> str | None:
        return next((row[0] for row in self._system.query("SELECT O_STS FROM T_ORD_H WHERE O_ID = ?", order_id)), None)
