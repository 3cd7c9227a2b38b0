"""python -m experiments.degraded"""

import asyncio
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from experiments.degraded.trial import Call, Trial, run
from experiments.reporting import BAD, GOOD, HELD, new_figure, print_table, save

_COLOURS = {"answered": GOOD, "backend_degraded": HELD}


def main() -> None:
    with TemporaryDirectory() as folder:
        trial = asyncio.run(run(Path(folder)))
    rows = [
        (number, _told(call), f"{call.seconds:.3f}", call.circuit, call.backend_calls)
        for number, call in enumerate(trial.calls, 1)
    ]
    print_table(["Call", "The agent gets", "Seconds", "Circuit afterwards", "Backend calls so far"], rows)
    save(_plot(trial), "degraded")


def _told(call: Call) -> str:
    wait = call.answer.data.get("retry_after_s")
    return f"{call.ending}, retry in {wait}s" if wait else call.ending


def _plot(trial: Trial) -> Figure:
    figure = new_figure(height=3.8)
    axes = figure.subplots()
    start, count = trial.calls[0].started, len(trial.calls)
    for ending, group in groupby(enumerate(trial.calls, 1), lambda numbered: numbered[1].ending):
        numbers, calls = zip(*group, strict=True)
        colour, starts = _COLOURS.get(ending, BAD), [call.started - start for call in calls]
        # The edge keeps a call of a few milliseconds visible.
        axes.barh(numbers, [call.seconds for call in calls], 0.6, starts, color=colour, ec=colour, lw=2, label=ending)
    opened = [call.started + call.seconds - start for call in trial.calls if call.circuit == "open"]
    if opened:
        axes.axvspan(opened[0], trial.calls[-1].started - start, color=HELD, alpha=0.1, lw=0, label="circuit open")
    arrived = [arrival.time - start for arrival in trial.arrivals]
    axes.scatter(arrived, [count + 1] * len(arrived), marker="v", color="black")
    axes.set_yticks(range(1, count + 2), [*(f"call {n}" for n in range(1, count + 1)), "reached the backend"])
    axes.set(xlabel="seconds", title=f"{count} calls from the agent, {len(arrived)} to the backend")
    axes.set_xlim(left=-0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", bbox_to_anchor=(0.92, 1))
    return figure


if __name__ == "__main__":
    main()
