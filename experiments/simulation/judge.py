"""Judging a run from the backend's tables, against everything that the agents were told."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from experiments.simulation.world import OLD_ORDER, STOCK, Goal, ReceivedAnswer, Run


def violations(run: Run) -> list[str]:
    found = [*_of_tables(run), *_of_journal(run)]
    for goal in run.goals:
        found += _of_order(run, goal) if goal.tool == "place_order" else _of_cancel(run, goal)
        found += ["internal error" for told in goal.told if "internal_error" in told.data.values()]
        if goal.key_strategy == "same key" and any(
            told.data.get("error") == "possible_duplicate" for told in goal.told
        ):
            found.append("own key taken for a duplicate")
    return sorted(set(found))


def _of_tables(run: Run) -> Iterator[str]:
    query = run.system.query
    if query("SELECT 1 FROM T_ORD_H WHERE O_STS = 'I'"):
        yield "debris"
    taken = (
        "SELECT COALESCE(SUM(L_QTY), 0) FROM T_ORD_L L JOIN T_ORD_H USING (O_ID) WHERE O_STS = 'O' AND L.I_ID = I.I_ID"
    )
    if query(f"SELECT 1 FROM T_ITM I WHERE I_QOH + ({taken}) != ?", STOCK):
        yield "wrong stock"


def _of_journal(run: Run) -> Iterator[str]:
    for write in run.journal:
        if not write.closed:
            yield "never settled"
        elif write.tool == "place_order" and (write.outcome == "applied") != bool(_placed(run, write.id)):
            yield "false journal"


def _of_order(run: Run, goal: Goal) -> Iterator[str]:
    wanted = [(line["item_id"], line["quantity"]) for line in goal.arguments["lines"]]
    orders: dict[int, list[tuple[str, int]]] = {}
    for order_id, *line in run.system.query(
        "SELECT O_ID, I_ID, L_QTY FROM T_ORD_L JOIN T_ORD_H USING (O_ID) WHERE O_STS = 'O' AND L_QTY = ?", wanted[0][1]
    ):
        orders.setdefault(order_id, []).append(tuple(line))
    if len(orders) > 1:
        yield "duplicate"
    if any(Counter(lines) != Counter(wanted) for lines in orders.values()):
        yield "wrong lines"
    for told in goal.told:
        if "write_id" in told.data and not _is_true(run, told):
            yield "false report"


def _is_true(run: Run, told: ReceivedAnswer) -> bool:
    data = told.data
    placed = _placed(run, data["write_id"])
    if data["outcome"] == "applied":
        return placed == [data.get("result", data)["order_id"]]
    if data["outcome"] != "not_applied":
        return True
    return not placed and (data["cleanup"] not in ("none", "done") or not _had_a_draft_after(run, told))


def _had_a_draft_after(run: Run, told: ReceivedAnswer) -> bool:
    landed = [landing for landing in run.system.landings if landing.result is not None]
    drafts = {x.result["F1"] for x in landed if x.result and x.arguments.get("P2") == told.data["write_id"]}
    deleted = {x.arguments["P1"] for x in landed if x.operation == "PROC_DEL_45" and x.time <= told.time}
    return bool(drafts - deleted)


def _of_cancel(run: Run, goal: Goal) -> Iterator[str]:
    cancelled = run.system.query("SELECT 1 FROM T_ORD_H WHERE O_ID = ? AND O_STS = 'X'", OLD_ORDER)
    said = [(told.data["write_id"], told.data["outcome"]) for told in goal.told if "write_id" in told.data]
    final = {write.id: write.outcome for write in run.journal if write.tool == "cancel_order"}
    if bool(cancelled) != ("applied" in final.values()):
        yield "false journal"
    for write_id, outcome in said:
        if outcome in ("applied", "not_applied") and outcome != final.get(write_id):
            yield "false report"


def _placed(run: Run, reference: str) -> list[Any]:
    return [row[0] for row in run.system.query("SELECT O_ID FROM T_ORD_H WHERE O_REF = ? AND O_STS != 'I'", reference)]
