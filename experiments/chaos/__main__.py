"""python -m experiments.chaos"""

import asyncio
import json
import sys
from collections import Counter

import click

from experiments.chaos.judge import Violation
from experiments.chaos.long_order import CEILING, LINES, LongOrder, run_long_order
from experiments.chaos.matrix import CALLS, MISHAPS, Case, Verdict, run_matrix
from experiments.chaos.subjects import Plain
from harness.desk_bridge import Bridge

Verdicts = dict[Case, Verdict]


@click.command()
@click.option("--answers", is_flag=True, help="Also print all that the bridge told each agent.")
def main(answers: bool) -> None:
    """Takes about 70 s. Exits with 1 if the bridge breaks a promise, or the judge finds no fault with the wrapper."""
    click.echo("Running; this takes about 70 s.", err=True)
    bridge, plain, long = asyncio.run(_run())
    _print_table(bridge, plain)
    print(f"\nlegacy-bridge: {_tally(bridge)}\nPlain wrapper: {_tally(plain)}")
    print(
        f"\n{LINES} lines at {CEILING} calls/s: answered `{long.first_outcome}` after {long.answered_s:.1f} s, ended "
        f"after {long.finished_s:.1f} s; {long.busy_faults} busy faults; {', '.join(long.violations) or 'correct'}."
    )
    for case, verdict in bridge.items():
        if answers or verdict.violations:
            print(f"\n{case}:", *(json.dumps(told.answer) for told in verdict.agent.told), sep="\n  ")
    sys.exit(bool(_wrong(bridge)) or not _wrong(plain) or not long.passed)


async def _run() -> tuple[Verdicts, Verdicts, LongOrder]:
    return await asyncio.gather(run_matrix(Bridge), run_matrix(Plain), run_long_order())


def _print_table(bridge: Verdicts, plain: Verdicts) -> None:
    print("| Fault | Call | legacy-bridge | Plain wrapper |\n| --- | --- | --- | --- |")
    for mishap in MISHAPS:
        for call in CALLS:
            cells = [_cell(run[Case(mishap, call, True)], run[Case(mishap, call, False)]) for run in (bridge, plain)]
            print(f"| {mishap.name} | {call} | {' | '.join(cells)} |")


def _cell(keyed: Verdict, keyless: Verdict) -> str:
    with_key, without = (", ".join(verdict.violations) or "correct" for verdict in (keyed, keyless))
    return with_key if with_key == without else f"with a key: {with_key}; without: {without}"


def _wrong(verdicts: Verdicts) -> int:
    return sum(bool(verdict.violations) for verdict in verdicts.values())


def _tally(verdicts: Verdicts) -> str:
    kinds: Counter[Violation] = Counter(kind for verdict in verdicts.values() for kind in verdict.violations)
    counts = "".join(f"; {kind} {count}" for kind, count in kinds.most_common())
    return f"{len(verdicts) - _wrong(verdicts)} of {len(verdicts)} runs correct{counts}."


if __name__ == "__main__":
    main()
