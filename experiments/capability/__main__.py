"""python -m experiments.capability"""

import asyncio
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from experiments.capability.tasks import TASKS
from experiments.capability.trial import Arm, Attempt, run
from experiments.reporting import BAD, GOOD, new_figure, print_table, save
from harness.stand_in import StandIn


def main() -> None:
    with TemporaryDirectory() as folder, StandIn(Path(folder)) as stand_in:
        arms = asyncio.run(run(stand_in, Path(folder, "state")))
    verdicts = ([f"fail: {tried.problem}" if tried.problem else "pass" for tried in arm] for arm in arms.values())
    rows = zip([task.name for task in TASKS], *verdicts, strict=True)
    print_table(["Task", *arms], [*rows, ["Passed", *map(_score, arms.values())]])
    save(_plot(arms), "capability")


def _score(attempts: list[Attempt]) -> str:
    return f"{sum(not tried.problem for tried in attempts)}/{len(attempts)}"


def _plot(arms: dict[Arm, list[Attempt]]) -> Figure:
    figure = new_figure(height=3.6)
    axes = figure.subplots()
    for column, attempts in enumerate(arms.values()):
        for row, tried in enumerate(attempts):
            axes.barh(row, 0.97, 0.9, left=column - 0.485, color=BAD if tried.problem else GOOD)
            label = textwrap.fill(tried.problem or "pass", 20)
            axes.text(column, row, label, ha="center", va="center", color="white", size=9, weight="bold")
    axes.set_xticks(range(len(arms)), [f"{arm}\n{_score(attempts)}" for arm, attempts in arms.items()])
    axes.set_yticks(range(len(TASKS)), [task.name for task in TASKS])
    axes.set(xlim=(-0.5, len(arms) - 0.5), ylim=(len(TASKS) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9)
    figure.suptitle("Scripted operators on the stand-in, judged by its database")
    return figure


if __name__ == "__main__":
    main()
