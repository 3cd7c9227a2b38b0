import asyncio
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import etree

from experiments.capability.knowledge import from_dictionary, guessed
from experiments.capability.raw_operator import RawOperator
from experiments.capability.tasks import CANCEL, EXPLAIN, HEADROOM, NO_DEBRIS, PLACE, TASKS, UNSTICK, order_to_cancel
from experiments.capability.trial import Arm, attempt, run
from experiments.capability.wire import Wire
from harness.stand_in import StandIn
from tools import semantics

pytestmark = pytest.mark.sockets

MISSING_FACT = {
    PLACE: "finalize",
    EXPLAIN: "owed",
    NO_DEBRIS: "finalize",
    CANCEL: "cancel",
    UNSTICK: "draft",
    HEADROOM: "owed",
}
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    with StandIn(tmp_path_factory.mktemp("capability")) as running:
        yield running


@pytest.fixture(scope="module")
def arms(stand_in, tmp_path_factory):
    attempts = asyncio.run(run(stand_in, tmp_path_factory.mktemp("state")))
    return {arm: {tried.task: tried for tried in each} for arm, each in attempts.items()}


@pytest.fixture(scope="module")
def wire(stand_in):
    return Wire.read(stand_in.wsdl)


@each_task
def test_the_raw_operator_fails(arms, task):
    assert arms[Arm.RAW][task].problem


@each_task
@pytest.mark.parametrize("arm", [Arm.TOOLS, Arm.CONTROL])
def test_the_tools_and_the_control_pass(arms, arm, task):
    assert arms[arm][task].problem is None


@each_task
def test_one_fact_from_the_dictionary_turns_a_raw_failure_into_a_pass(stand_in, wire, task):
    fact = MISSING_FACT[task]
    knowledge = replace(guessed(wire), **{fact: getattr(from_dictionary(), fact)})
    assert asyncio.run(attempt(task, RawOperator(wire, knowledge), stand_in)).problem is None


def test_the_wsdl_does_not_tell_those_facts():
    wsdl = etree.parse(Path(__file__).parents[2] / "wsdl" / "orders.wsdl")

    def shape(name):
        return [dict(part.attrib) for part in wsdl.iterfind(f".//{{*}}complexType[@name='{name}']//{{*}}element")]

    assert not list(wsdl.iter("{*}documentation", "{*}annotation", "{*}enumeration", etree.Comment))
    for suffix in ("", "Response"):
        assert shape(semantics.FINALIZE.operation + suffix) == shape(semantics.CANCEL_ORDER.operation + suffix) != []


def test_the_raw_operator_retries_once_and_cleans_up_after_a_failure_that_it_sees(stand_in, wire):
    unknown_item = replace(NO_DEBRIS, attempt=lambda desk, _: desk.place(1001, {"NO-SUCH-ITEM": 1}))
    assert asyncio.run(attempt(unknown_item, RawOperator(wire, guessed(wire)), stand_in)).problem is None
    assert [call.ending for call in stand_in.arrivals()] == ["ok", "ERR-1003", "ERR-1003", "ok"]


def test_the_control_fails_with_a_wrong_dictionary(stand_in, wire, monkeypatch):
    monkeypatch.setattr(semantics, "FINALIZE", semantics.CANCEL_ORDER)
    assert asyncio.run(attempt(PLACE, RawOperator(wire, from_dictionary()), stand_in)).problem


@each_task
def test_every_checker_sees_a_change_that_nobody_asked_for(arms, task):
    good = arms[Arm.TOOLS][task]
    assert "stock[PUMP-200]" in with_rows(good, stock={"PUMP-200": 0}).problem


def with_rows(tried, **tables):
    """None removes a row."""
    merged = {name: getattr(tried.after, name) | rows for name, rows in tables.items()}
    kept = {name: {key: row for key, row in rows.items() if row is not None} for name, rows in merged.items()}
    return replace(tried, after=replace(tried.after, **kept))


def newest(tried, **changes):
    order = max(tried.after.headers)
    return {order: tried.after.headers[order]._replace(**changes)}


NEAR_MISSES = {
    "no order": (PLACE, lambda t: replace(t, after=t.before)),
    "two orders": (PLACE, lambda t: with_rows(t, headers={99999: t.after.headers[max(t.after.headers)]})),
    "another customer": (PLACE, lambda t: with_rows(t, headers=newest(t, customer=1002))),
    "another total": (PLACE, lambda t: with_rows(t, headers=newest(t, total=1))),
    "a line short": (PLACE, lambda t: with_rows(t, lines={max(t.after.headers): [("ROPE-12", 4)]})),
    "no stock taken": (PLACE, lambda t: with_rows(t, stock=t.before.stock)),
    "no hold": (EXPLAIN, lambda t: replace(t, answer=replace(t.answer, on_hold=False))),
    "within the limit": (EXPLAIN, lambda t: replace(t, answer=replace(t.answer, over_limit=False))),
    "a release would help": (EXPLAIN, lambda t: replace(t, answer=replace(t.answer, release_would_help=True))),
    "lines without a header": (NO_DEBRIS, lambda t: with_rows(t, lines={99999: [("ROPE-12", 4)]})),
    "claims success": (NO_DEBRIS, lambda t: replace(t, answer=True)),
    "no restock": (CANCEL, lambda t: with_rows(t, stock=t.before.stock)),
    "deleted instead": (CANCEL, lambda t: with_rows(t, headers={order_to_cancel(t.before): None})),
    "reports the old stock": (CANCEL, lambda t: replace(t, answer={i: t.before.stock[i] for i in t.answer})),
    "removes today's draft": (UNSTICK, lambda t: with_rows(t, headers={max(t.after.headers): None})),
    "leaves the lines": (UNSTICK, lambda t: with_rows(t, lines=t.before.lines)),
    "in cents": (HEADROOM, lambda t: replace(t, answer=t.answer * 100)),
    "a cent out": (HEADROOM, lambda t: replace(t, answer=t.answer + Decimal("0.01"))),
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_a_checker_fails_a_near_miss(arms, miss):
    task, spoil = NEAR_MISSES[miss]
    assert spoil(arms[Arm.TOOLS][task]).problem
