"""python -m experiments.simulation"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click
from rich.console import Console
from rich.progress import track

from experiments.simulation.batch import Tally, simulate
from experiments.simulation.engines import ENGINES, REAL

_CHUNK = 200


@click.command()
@click.option("--seeds", default=100_000, show_default=True, help="Runs of the real engine.")
@click.option("--weakened", default=2_000, show_default=True, help="Runs of each weakened engine.")
@click.option("--first", default=0, help="The seed to start from.")
def main(seeds: int, weakened: int, first: int) -> None:
    """Exits with 1 if the real engine breaks a promise, or a weakened one gets away with it."""
    tallies = {}
    print("| Engine | Runs | Runs with a violation | Violations |\n| --- | ---: | ---: | --- |")
    with ProcessPoolExecutor() as pool:
        for engine in ENGINES:
            numbers = range(first, first + (seeds if engine == REAL else weakened))
            chunks = [numbers[start : start + _CHUNK] for start in range(0, len(numbers), _CHUNK)]
            tally = tallies[engine] = Tally()
            for part in track(
                pool.map(partial(simulate, engine), chunks), engine, len(chunks), console=Console(stderr=True)
            ):
                tally.add(part)
            kinds = ", ".join(f"{kind} {count}" for kind, count in tally.violations.most_common()) or "none"
            print(f"| {engine} | {len(numbers):,} | {len(tally.failed_seeds):,} | {kinds} |", flush=True)
    real = tallies.pop(REAL)
    print("\nThe real engine's runs held:", ", ".join(f"{n:,} {event}" for event, n in sorted(real.events.items())))
    if real.failed_seeds:
        print("Seeds to look into:", *real.failed_seeds[:20])
    sys.exit(bool(real.failed_seeds) or (weakened > 0 and not all(tally.failed_seeds for tally in tallies.values())))


if __name__ == "__main__":
    main()
