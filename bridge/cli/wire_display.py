"""Show a person what travels on the wire."""

from contextlib import suppress

import click
from lxml import etree

from bridge.backends.soap.charsets import decode
from bridge.cli.terminal import escape_controls


def readable(body: bytes) -> str:
    """Indented if it is sound XML, and as it came otherwise."""
    if b"<!DOCTYPE" not in body:
        with suppress(etree.XMLSyntaxError):
            root = etree.fromstring(body, etree.XMLParser(resolve_entities=False, remove_blank_text=True))
            return escape_controls(etree.tostring(root, encoding="unicode", pretty_print=True))
    return escape_controls(decode(body).replace("\r\n", "\n"))


def print_envelope(direction: str, body: bytes) -> None:
    """To standard error, which leaves standard output to the answer."""
    click.echo(f"--- {direction} ---\n{readable(body).rstrip()}", err=True)
