"""Printing for people. Text from backends and agents is never read as markup or as terminal codes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click
from lxml import etree
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bridge.backends.soap.charsets import decode
from bridge.cli.escaping import escape_controls
from bridge.errors import UsageError

_PIPED_WIDTH = 200
_MAX_SIZE_DIGITS = 6


def console() -> Console:
    """Raises `UsageError`."""
    for variable in ("COLUMNS", "LINES"):
        size = os.environ.get(variable, "")
        if size.isdigit() and len(size) > _MAX_SIZE_DIGITS:
            raise UsageError(f"the environment variable {variable} is too large for a terminal: unset it")
    terminal = Console(markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = _PIPED_WIDTH
    return terminal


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


def readable(body: bytes) -> str:
    """A request or reply: indented if it is sound XML, and as it came otherwise."""
    if b"<!DOCTYPE" not in body:
        with suppress(etree.XMLSyntaxError):
            root = etree.fromstring(body, etree.XMLParser(resolve_entities=False, remove_blank_text=True))
            return escape_controls(etree.tostring(root, encoding="unicode", pretty_print=True))
    return escape_controls(decode(body).replace("\r\n", "\n"))


def print_envelope(direction: str, body: bytes) -> None:
    """To standard error, which leaves standard output to the answer."""
    click.echo(f"--- {direction} ---\n{readable(body).rstrip()}", err=True)
