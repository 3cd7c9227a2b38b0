"""Markdown tables."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([_row(header), "|---" * len(header) + "|", *map(_row, rows)])


def code_list(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _row(cells: Sequence[str]) -> str:
    on_one_line = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    return "| " + " | ".join(on_one_line) + " |"
