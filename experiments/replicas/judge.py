"""Judging a run from the stand-in's log and tables, against everything that the agents were told."""

from collections import Counter
from collections.abc import Sequence

from experiments.chaos.agent import ReceivedAnswer
from experiments.chaos.judge import Violation, violations
from experiments.replicas.trial import AT_A_LINE, REDIS, Run
from harness.stand_in import Ending

LEAST_SHARE = 0.9

Span = tuple[float, float]


def share(times: Sequence[float], ceiling: int, whole: Span, left_out: Sequence[Span] = ()) -> float:
    """Calls as a part of what the ceiling allows. The spans that are left out lie apart, within the whole."""
    calls = sum(_within(time, whole) and not any(_within(time, span) for span in left_out) for time in times)
    seconds = whole[1] - whole[0] - sum(end - start for start, end in left_out)
    return calls / (ceiling * seconds)


def shares(run: Run) -> tuple[float, float]:
    """Outside the outages, and over the whole run."""
    served = [arrival.time for arrival in run.arrivals if arrival.ending != Ending.BUSY]
    whole, outages = (run.start, run.end), [(outage.start, outage.end) for outage in run.outages]
    return share(served, run.plan.ceiling, whole, outages), share(served, run.plan.ceiling, whole)


def calls_without_redis(run: Run) -> int:
    down = [(outage.start, outage.restart) for outage in run.outages if outage.name == REDIS]
    return sum(_within(arrival.time, span) for arrival in run.arrivals for span in down)


def faults(run: Run) -> dict[str, int]:
    """How often each thing happened that never may. The stand-in must still have its tables."""
    found = Counter(
        wrong for shopper in run.shoppers for planned in shopper.planned_orders for wrong in violations(planned.agent)
    )
    denials = sum(_denies_a_placed_order(told) for s in run.shoppers for e in s.planned_orders for told in e.agent.told)
    missed = sum(
        # A replica that outlives Redis records the outcome itself, unless another one gets there first.
        (not taken_over and outage.name != REDIS) or outage.held.header.is_draft != (outage.name == AT_A_LINE)
        for outage, taken_over in zip(run.outages, run.taken_over, strict=True)
    )
    return {
        "Busy faults": sum(arrival.ending == Ending.BUSY for arrival in run.arrivals),
        "Duplicate orders": found[Violation.DUPLICATE],
        "Stranded drafts": found[Violation.DRAFT_LEFT],
        "False reports of a write": found[Violation.FALSE_REPORT] + denials,
        "Orders with wrong lines or stock": found[Violation.WRONG_LINES] + found[Violation.WRONG_STOCK],
        "Orders never confirmed": found[Violation.NEVER_CONFIRMED],
        "Wrong reads": sum(not read.is_right for shopper in run.shoppers for read in shopper.reads),
        "Writes left unsettled": run.unsettled,
        # Tokens that were handed out before the kill may still be used.
        "Unpaced calls while Redis was down": max(calls_without_redis(run) - run.plan.ceiling, 0),
        "Tracebacks in the replicas' logs": sum(replica.log.count("Traceback") for replica in run.replicas),
        "Kills that missed their order": missed,
    }


def _denies_a_placed_order(told: ReceivedAnswer) -> bool:
    """Without a write_id, an agent can only take `not_applied` to be about its order."""
    denies = told.answer.get("outcome") == "not_applied" and "write_id" not in told.answer
    return denies and not all(header.is_draft for header in told.headers)


def _within(time: float, span: Span) -> bool:
    return span[0] <= time < span[1]
