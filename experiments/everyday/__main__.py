"""python -m experiments.everyday"""

from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.everyday.trial import Attempt, Surface, run
from experiments.reporting import print_table

_COSTS = {"tool calls": "tool_calls", "characters": "characters", "backend calls": "backend_calls"}


def main() -> None:
    with TemporaryDirectory() as folder:
        results = run(Path(folder))
    arms = [result.attempts for result in results.values()]
    rows = [[pair[0].job.name, *_costs([[tried] for tried in pair])] for pair in zip(*arms, strict=True)]
    heads = [f"{surface}: {cost}" for surface in Surface for cost in _COSTS]
    print_table(["Job", *heads], [*rows, ["All", *_costs(arms)]])
    for surface, result in results.items():
        right = sum(not tried.problem for tried in result.attempts)
        small = sum(tried.is_small for tried in result.attempts)
        listing = sum(len(tool.model_dump_json(exclude_none=True)) for tool in result.tools)
        print(f"\n{surface}: {right} right, {small} within the limits.")
        print(f"Its {len(result.tools)} tools are listed in {listing:,} characters.")
        for tried in result.attempts:
            if tried.problem:
                print(f"  {tried.job.name}: {tried.problem}")


def _costs(arms: list[list[Attempt]]) -> list[str]:
    return [f"{sum(getattr(tried, cost) for tried in arm):,}" for arm in arms for cost in _COSTS.values()]


if __name__ == "__main__":
    main()
