"""python -m experiments.ceiling"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from experiments.ceiling.trial import ARMS, CEILING, READS, Result, run
from experiments.reporting import BAD, GOOD, HELD, new_figure, print_table, save
from harness.stand_in import Ending, StandIn


def main() -> None:
    with TemporaryDirectory() as folder, StandIn(Path(folder), ceiling=CEILING) as stand_in:
        results = [asyncio.run(run(arm, stand_in)) for arm in ARMS]
    print_table(
        ["Arm", "Answered", "Backend calls", "Faults", "Most in one second", "Seconds"],
        [(r.arm.name, r.answered, len(r.arrivals), r.faults, max(r.crowds), f"{r.seconds:.2f}") for r in results],
    )
    save(_plot(results), "ceiling")


def _plot(results: list[Result]) -> Figure:
    figure = new_figure(height=5.4)
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for axes, result in zip(panels, results, strict=True):
        start = result.arrivals[0].time
        for label, colour, marker, served in (("served", GOOD, "o", True), ("fault", BAD, "x", False)):
            calls = [(number, a) for number, a in enumerate(result.arrivals, 1) if (a.ending == Ending.OK) == served]
            times, numbers = [a.time - start for _, a in calls], [number for number, _ in calls]
            axes.scatter(times, numbers, 18, colour, marker=marker, label=label)
        axes.axvline(READS // CEILING - 1, color=HELD, ls=":", label="soonest end without a fault")
        axes.set_title(f"{result.arm.name}\n{result.faults} faults, {result.seconds:.2f} s", size=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(loc="lower right", fontsize=9, framealpha=1)
    figure.suptitle(f"{READS} reads at once, against a ceiling of {CEILING} calls a second")
    figure.supxlabel("seconds", size=10)
    figure.supylabel("arrival in the backend's log", size=10)
    return figure


if __name__ == "__main__":
    main()
