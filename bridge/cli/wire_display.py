"""Show a person what travels on the wire."""

import click
from lxml import etree

from bridge.backends.soap.charsets import decode
from bridge.cli.terminal import escape_controls


def readable(body: bytes) -> str:
    """Indented if it is sound XML, and as it came otherwise."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_blank_text=True)
    try:
        if b"<!DOCTYPE" not in body:
            return escape_controls(
                etree.tostring(etree.fromstring(body, parser), encoding="unicode", pretty_print=True)
            )
    except etree.XMLSyntaxError:
        pass
    return escape_controls(decode(body)[0].replace("\r\n", "\n"))


def print_envelope(direction: str, body: bytes) -> None:
    """To standard error, which leaves standard output to the answer."""
    click.echo(f"--- {direction} ---\n{readable(body).rstrip()}", err=True)
