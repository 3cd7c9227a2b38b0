"""python -m experiments.benchmark"""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import click
from lxml import etree
from matplotlib.figure import Figure

from experiments.benchmark import contract, costs, crowds, layers
from experiments.benchmark.backend import running_backend
from experiments.benchmark.bench import Bench, Row
from experiments.benchmark.subjects import BRIDGE, EMPTY, PEERS, THE_BRIDGE, ZEEP, installed_peer
from experiments.reporting import GOOD, HELD, new_figure, print_table, save

MEASURES: dict[str, Callable[[Bench], Coroutine[None, None, list[Row]]]] = {
    "small": costs.small_read,
    "spyne": costs.small_read_on_spyne,
    "layers": layers.layers,
    "large": costs.large_replies,
    "huge": costs.huge_reply,
    "start": costs.start_up,
    "help": costs.help_text,
    "slow": crowds.slow_reads,
    "pacing": crowds.pacing,
    "identical": crowds.identical_reads,
}


@click.command()
@click.argument("measures", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--contract", "own", type=click.File("rb"), help="The large WSDL. Default: 1,604 made-up operations.")
@click.option("--no-peers", is_flag=True, help="Install nothing, and measure only the bridge and its yardsticks.")
def main(measures: Sequence[str], own: BinaryIO | None, no_peers: bool) -> None:
    """Take every measure and draw the picture, or take only those named."""
    if sys.platform != "linux":
        raise click.UsageError("the benchmark reads /proc, so it needs Linux")
    os.environ |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "NO_PROXY": "127.0.0.1"}  # nothing leaves the machine
    subjects = [THE_BRIDGE, *(() if no_peers else map(installed_peer, PEERS))]
    names, rows = [ZEEP, EMPTY, *(subject.name for subject in subjects)], []
    with TemporaryDirectory(prefix="benchmark-") as folder, running_backend() as backend:
        try:
            large = contract.on_loopback(own.read(), backend.endpoint) if own else contract.wsdl(backend.endpoint, 1604)
        except (ValueError, etree.XMLSyntaxError) as error:
            raise click.BadParameter(str(error), param_hint="--contract") from error
        for name in measures or MEASURES:
            print(f"Measuring: {name}", file=sys.stderr)
            for row in asyncio.run(MEASURES[name](Bench(backend, subjects, Path(folder), large))):
                print(f"  {row.measure}: {_cell(row, BRIDGE)}", file=sys.stderr)
                rows.append(row)
    print_table(["Measure", *names], [(row.measure, *(_cell(row, name) for name in names)) for row in rows])
    if not measures and not no_peers:
        save(_plot([row for row in rows if row.relative and ZEEP in row.figures]), "benchmark")


def _cell(row: Row, name: str) -> str:
    figure = row.figures.get(name)
    if figure is None:
        return ""
    digits = 1 if figure >= 10 else 2
    if figure >= 100 or not row.unit:
        digits = 0
    space = " " if row.unit.endswith("s") else ""
    text = f"{figure:,.{digits}f}{space}{row.unit}"
    if row.relative and name != next(iter(row.figures)):
        text += f" ({_ratio(row, name):.2f}x)"
    return f"{text}, {row.notes[name]}" if row.notes else text


def _ratio(row: Row, name: str) -> float:
    return row.figures[name] / next(iter(row.figures.values()))


def _plot(rows: Sequence[Row]) -> Figure:
    figure, names = new_figure(height=4.8), [*reversed(PEERS), BRIDGE]
    for axes, row in zip(figure.subplots(len(rows) // 2, 2, sharey=True).flat, rows, strict=True):
        ratios = [_ratio(row, name) for name in names]
        bars = axes.barh(names, ratios, color=[GOOD if name == BRIDGE else HELD for name in names])
        axes.bar_label(bars, [f"{ratio:.2f}x" for ratio in ratios], padding=3, size=9)
        axes.axvline(1, color="black", ls=":", lw=1, zorder=0)
        axes.set_xlim(0, 1.2 * max(1, *ratios))
        axes.set_title(row.measure, size=10, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("time through MCP, as a multiple of a bare zeep call (dotted); shorter is better", size=10)
    return figure


if __name__ == "__main__":
    main()
