"""`legacy-bridge record`"""

from contextlib import suppress
from pathlib import Path

import click

from bridge.cli.escaping import escape_controls
from bridge.cli.shared_flags import PATH, with_settings
from bridge.cli.terminal import log_line
from bridge.cli.until_stopped import stopping_on_sigterm, wait_until_stopped
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.workbench.recording.relay.server import Relay
from bridge.workbench.recording.sources import Sources
from bridge.workbench.recording.traffic import Tally


@click.command("record")
@click.argument("files", nargs=-1, type=PATH)
@click.option("--out", required=True, type=PATH, metavar="FILE", help="The recording to create, or to add to.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The relay's. By default, a free one.")
@with_settings
def command(settings: Settings, files: tuple[Path, ...], out: Path, port: int | None) -> None:
    """Relay a client's calls to the backend on 127.0.0.1 and save them with secrets masked, until Ctrl-C.

    Given FILES, which are HAR files, SoapUI projects or recordings, import those and call nothing.
    """
    if settings.python:
        raise UsageError("only a SOAP service can be recorded: give --wsdl")
    if files and port is not None:
        raise UsageError("--port is for the relay, and an import starts none: leave it out")
    with stopping_on_sigterm():
        if files:
            _import(settings, files, out)
        else:
            _relay(settings, out, port or 0)


def _import(settings: Settings, files: tuple[Path, ...], out: Path) -> None:
    tallies = Sources(settings).convert(files, out)
    for path, tally in zip(files, tallies, strict=True):
        _report(tally, f"from {path} in {out}")
    if not any(tally.saved for tally in tallies):
        raise SystemExit(1)


def _relay(settings: Settings, out: Path, port: int) -> None:
    relay = Relay(settings, out, port, log_line)
    with suppress(KeyboardInterrupt), relay:
        first, *others = relay.endpoints
        click.echo(escape_controls(f"The relay is ready at {first} and its WSDL is at {first}?wsdl"))
        for address in others:
            click.echo(escape_controls(f"Another WSDL is at {address}?wsdl"))
        wait_until_stopped()
    _report(relay.tally, f"in {out}")


def _report(tally: Tally, where: str) -> None:
    for line in (f"Saved {tally.saved:,} call{'' if tally.saved == 1 else 's'} {where}.", *tally.reasons()):
        click.echo(escape_controls(line))
