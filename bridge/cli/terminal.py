"""Printing for people. Text from backends and agents is never read as markup or as terminal codes."""

import re
from collections.abc import Iterable, Sequence

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

_PIPED_WIDTH = 200


def console() -> Console:
    terminal = Console(markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = _PIPED_WIDTH
    return terminal


def escape_controls(text: str) -> str:
    """`text` with terminal control codes and text-direction overrides written as escapes."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda c: ascii(c[0])[1:-1], text)


def log_line(line: str) -> None:
    """Print to standard error, which leaves standard output to the result."""
    click.echo(escape_controls(line), err=True)


def grid(rows: Iterable[Sequence[object]], heads: Sequence[str] = ()) -> Table:
    """A table without borders."""
    cells = [[Text(escape_controls(str(cell))) for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(heads), pad_edge=False)
    for number, head in enumerate(heads or [""] * len(cells[0])):
        table.add_column(head, overflow="fold", no_wrap=number == 0)
    for row in cells:
        table.add_row(*row)
    return table
