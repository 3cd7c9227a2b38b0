"""Shows how much of a budget of calls is spent."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bridge.cli.terminal import log_line

_CALLS_PER_LINE = 50


class CallProgress:
    """A bar on a terminal, and otherwise a line now and then."""

    def __init__(self, bar: Progress, budget: int) -> None:
        self.calls = 0
        self._bar, self._budget = bar, budget
        self._task = bar.add_task("", total=budget)

    def __call__(self, calls: int, stage: str) -> None:
        self._bar.update(self._task, completed=calls, description=stage)
        if self._bar.disable and calls // _CALLS_PER_LINE > self.calls // _CALLS_PER_LINE:
            log_line(f"{calls} of at most {self._budget} calls: {stage}")
        self.calls = calls


@contextmanager
def call_progress(budget: int) -> Iterator[CallProgress]:
    errors = Console(stderr=True, markup=False)
    columns = (
        TextColumn("Calls"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        yield CallProgress(bar, budget)
