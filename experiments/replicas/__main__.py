"""python -m experiments.replicas"""

import asyncio
import math
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
from matplotlib.figure import Figure

from experiments.replicas.incidents import Outage
from experiments.replicas.judge import LEAST_SHARE, calls_without_redis, faults, shares
from experiments.replicas.trial import REPLICAS, Plan, Run, run, site
from experiments.reporting import BAD, GOOD, HELD, new_figure, print_table, save
from harness.stand_in import Ending


@click.command()
@click.option("--timeout", default=Plan.timeout, show_default=True, help="The replicas' time-out for a backend call.")
def main(timeout: float) -> None:
    plan = Plan(timeout=timeout)
    with TemporaryDirectory(prefix="replicas-") as folder, site(plan, Path(folder)) as running:
        result = asyncio.run(run(plan, running))
        found = faults(result)
        sys.stderr.writelines(replica.log for replica in running.replicas if "Traceback" in replica.log)
    outside, overall = shares(result)
    print_table(["Measure", "Result"], [*_work(result), *found.items(), *_use(outside, overall)])
    print()
    print_table(
        ["Killed", "At", "Down for", "The order then", "Its agent was told"],
        [_outage_row(outage, result.start) for outage in result.outages],
    )
    if plan == Plan():
        save(_plot(result, outside), "replicas")
    sys.exit(1 if any(found.values()) or outside < LEAST_SHARE else 0)


def _work(result: Run) -> list[tuple[str, object]]:
    reads = [read for shopper in result.shoppers for read in shopper.reads]
    waits = [[read.seconds for read in reads if read.replica is replica] for replica in result.replicas]
    errors = sum((shopper.errors for shopper in result.shoppers), Counter[str]())
    return [
        ("Orders", sum(len(shopper.planned_orders) for shopper in result.shoppers)),
        ("Reads answered", len(reads)),
        ("Median wait for a read, by replica", ", ".join(f"{median(each):.1f} s" for each in waits if each)),
        ("Errors that agents met", ", ".join(f"{count} {code}" for code, count in errors.most_common())),
        ("Backend calls", len(result.arrivals)),
        ("Backend calls while Redis was down", calls_without_redis(result)),
    ]


def _use(outside: float, overall: float) -> list[tuple[str, str]]:
    return [
        ("Ceiling used outside the outages", f"{outside:.1%}"),
        ("Ceiling used over the whole run", f"{overall:.1%}"),
    ]


def _outage_row(outage: Outage, start: float) -> list[str]:
    words = (
        " ".join(filter(None, (answer.get("error"), answer.get("outcome"), answer.get("replayed") and "(replayed)")))
        for answer in outage.held.answers_since
    )
    return [
        outage.name,
        f"{outage.start - start:.0f} s",
        f"{outage.end - outage.start:.1f} s",
        "a draft" if outage.held.header.is_draft else "placed",
        ", then ".join(word for word, _ in groupby(words)),
    ]


def _plot(result: Run, outside: float) -> Figure:
    figure, plan = new_figure(height=3.4), result.plan
    axes, edges = figure.subplots(), range(math.floor(result.end - result.start) + 1)
    served, busy = (
        [a.time - result.start for a in result.arrivals if (a.ending == Ending.BUSY) == turned_away]
        for turned_away in (False, True)
    )
    axes.hist([served, busy], edges, stacked=True, rwidth=1, color=[GOOD, BAD])
    axes.axhline(plan.ceiling, color=HELD, ls=":")
    for outage in result.outages:
        start, end = outage.start - result.start, outage.end - result.start
        axes.axvspan(start, end, color=HELD, alpha=0.3, lw=0)
        axes.text(end + 1, plan.ceiling * 1.08, outage.name.replace(", ", " killed\n"), size=9)
    axes.set(xlim=(0, edges[-1]), ylim=(0, plan.ceiling * 1.35), xlabel="seconds", ylabel="backend calls a second")
    axes.set_title(
        f"{plan.agents} agents on {REPLICAS} replicas: {len(busy)} busy faults, "
        f"{outside:.0%} of the ceiling used outside the outages (grey)",
        size=11,
    )
    axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    main()
