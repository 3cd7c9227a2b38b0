import pytest

from experiments.chaos.agent import Agent, ReceivedAnswer
from experiments.chaos.judge import Violation, violations
from harness.orders import Header, Order

LINES = [("A", 1), ("B", 2)]
PLACED = Header(7, "W1", False, LINES)
DRAFT = Header(6, "W0", True, [])
APPLIED = {"outcome": "applied", "write_id": "W1", "order_id": 7, "total": "7.50"}


def judged(told, headers=(PLACED,), taken=LINES):
    class Ended(Order):
        def headers(self):
            return list(headers)

        def stock_taken(self):
            return dict(taken)

    return violations(Agent(Ended(None, 1, LINES), told=[ReceivedAnswer(*each) for each in told]))


def failed(write_id, cleanup):
    return {"outcome": "not_applied", "write_id": write_id, "cleanup": cleanup}


def test_an_admitted_draft_that_is_later_deleted_is_no_violation():
    assert judged([(failed("W0", "pending"), [DRAFT]), (APPLIED, [DRAFT, PLACED])]) == []


@pytest.mark.parametrize(
    "told",
    [
        [({**APPLIED, "order_id": 8}, [PLACED])],
        [({**APPLIED, "total": "7.51"}, [PLACED])],
        [(APPLIED, [Header(7, "W1", True, LINES)])],
        [(failed("W1", "pending"), []), (APPLIED, [PLACED])],
        [(failed("W0", "done"), [DRAFT]), (APPLIED, [PLACED])],
        [(failed("W0", "none"), []), (APPLIED, [DRAFT, PLACED])],
    ],
    ids=["wrong id", "wrong total", "applied too soon", "applied after all", "draft not deleted", "draft lands later"],
)
def test_judge_catches_a_false_report(told):
    assert judged(told) == [Violation.FALSE_REPORT]


def test_judge_catches_a_line_that_was_added_twice():
    doubled = Header(7, "W1", False, [*LINES, ("B", 2)])
    found = judged([(APPLIED, [doubled])], [doubled], {"A": 1, "B": 4})
    assert found == [Violation.WRONG_LINES, Violation.WRONG_STOCK]


def test_judge_does_not_pass_a_server_that_does_nothing():
    found = judged([({"outcome": "unknown"}, [])], [], {})
    assert found == [Violation.NO_ORDER, Violation.WRONG_STOCK, Violation.NEVER_CONFIRMED]
