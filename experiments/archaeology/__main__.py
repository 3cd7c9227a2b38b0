"""python -m experiments.archaeology [PART]..."""

from collections.abc import Sequence
from itertools import groupby

import click

from experiments.archaeology import services
from experiments.archaeology.large_recording import analyse
from experiments.archaeology.score import KINDS, Score
from experiments.archaeology.trial import STAND_IN, Result, on_service, on_the_stand_in
from experiments.reporting import print_table

_RECORDINGS = "recordings"
_PARTS = (STAND_IN, *services.NAMES, _RECORDINGS)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--seeds", default=5, show_default=True, help="For each service but the stand-in.")
@click.option("--reads-only", is_flag=True, help="Leave out the runs with --test-system.")
@click.option("--mistakes", is_flag=True, help="Also list each miss and each wrong finding.")
def main(parts: Sequence[str], seeds: int, reads_only: bool, mistakes: bool) -> None:
    """Explore each of PARTS, or all of them, and print the report's tables."""
    parts, results = parts or _PARTS, []
    for writes in (False,) if reads_only else (False, True):
        if STAND_IN in parts:
            results.append(on_the_stand_in(writes=writes))
        for name in services.NAMES:
            if name in parts and (services.build(name, 1).key.writes or not writes):
                results += [on_service(name, seed, writes=writes) for seed in range(1, seeds + 1)]
    arms = {arm: list(runs) for arm, runs in groupby(results, _arm)}
    if arms:
        _print_shares(arms)
        _print_kinds(arms)
    for arm, runs in arms.items() if mistakes else ():
        for seed, result in enumerate(runs, 1):
            print(f"\n{arm}, run {seed}", *result.score.mistakes(), sep="\n  ")
    if _RECORDINGS in parts:
        _print_costs(mistakes)


def _arm(result: Result) -> str:
    return f"{result.service}, {'with writes' if result.writes else 'reads'}"


def _print_shares(arms: dict[str, list[Result]]) -> None:
    heads = ["Service", "Runs", "Recovered", "Right", "Calls", "Busy faults", "Seconds"]
    rows = [
        (
            arm,
            len(runs),
            _span([f"{each:.0%}" for each in sorted(run.score.share_recovered for run in runs)]),
            _span([f"{each:.0%}" for each in sorted(run.score.share_right for run in runs)]),
            _span([str(each) for each in sorted(len(run.calls) for run in runs)]),
            "" if runs[0].busy_faults is None else runs[0].busy_faults,
            _span([f"{each:.0f}" for each in sorted(run.seconds for run in runs)]),
        )
        for arm, runs in arms.items()
    ]
    print_table(heads, rows)


def _print_kinds(arms: dict[str, list[Result]]) -> None:
    print("\nRecovered of the truths, summed over the runs, with any wrong findings in brackets:\n")
    rows = []
    for arm, runs in arms.items():
        scores = [run.score for run in runs]
        causes = [each for score in scores for each in score.causes.values()]
        found = f"{sum(found for found, _ in causes)}/{sum(total for _, total in causes)}" if causes else ""
        rows.append((arm, *(_cell(scores, kind) for kind in KINDS), found))
    print_table(["Service", *KINDS, "causes"], rows)


def _print_costs(mistakes: bool) -> None:
    costs = [analyse(exchanges) for exchanges in (10_000, 100_000)]
    print()
    print_table(
        ["Exchanges", "File, MB", "Seconds", "Peak memory, MB", "Recovered", "Right"],
        [
            (
                f"{each.exchanges:,}",
                f"{each.file_bytes / 1e6:.0f}",
                f"{each.seconds:.1f}",
                f"{each.peak_bytes / 1e6:.0f}",
                f"{each.score.share_recovered:.0%}",
                f"{each.score.share_right:.0%}",
            )
            for each in costs
        ],
    )
    for each in costs if mistakes else ():
        print(f"\n{each.exchanges:,} exchanges", *each.score.mistakes(), sep="\n  ")


def _cell(scores: Sequence[Score], kind: str) -> str:
    tallies = [score.kinds[kind] for score in scores]
    truths, wrong = sum(each.truths for each in tallies), sum(len(each.wrong) for each in tallies)
    recovered = f"{sum(each.recovered for each in tallies)}/{truths}" if truths else ""
    return f"{recovered} ({wrong})".strip() if wrong else recovered


def _span(ordered: Sequence[str]) -> str:
    return ordered[0] if ordered[0] == ordered[-1] else f"{ordered[0]} to {ordered[-1]}"


if __name__ == "__main__":
    main()
