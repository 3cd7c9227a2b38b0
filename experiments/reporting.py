"""How the experiments report: a Markdown table to paste into the report, and a picture saved beside it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
GOOD, BAD, HELD = "#0072b2", "#d55e00", "#767676"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(heads), *([str(cell).replace("|", r"\|") for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def new_figure(height: float) -> Figure:
    return Figure(figsize=(8, height), dpi=110, layout="constrained")


def save(figure: Figure, name: str) -> None:
    figure.savefig(Path(__file__).parent / name / f"{name}.png", metadata={"Software": None})
    print(f"\nDrew experiments/{name}/{name}.png")
