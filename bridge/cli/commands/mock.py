"""`legacy-bridge mock`"""

import math
from contextlib import suppress
from itertools import chain
from pathlib import Path

import click

from bridge.backends.soap.mock.fault_injection import FaultInjector
from bridge.backends.soap.mock.published_wsdl import ServiceFiles
from bridge.backends.soap.mock.replayer import RecordedAnswers
from bridge.backends.soap.mock.server import MockServer
from bridge.cli.escaping import escape_controls
from bridge.cli.shared_flags import PATH
from bridge.cli.terminal import log_line
from bridge.cli.until_stopped import stopping_on_sigterm, wait_until_stopped
from bridge.contract.wording import listed
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.settings.file import load_settings


@click.command("mock")
@click.option("--wsdl", multiple=True, metavar="PATH_OR_URL", help="The contract to serve, or a zip. Repeatable.")
@click.option("--config", type=PATH, metavar="FILE", help="Serve the contract of these settings.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), metavar="N", help="By default, a free one.")
@click.option("--latency", default=0.0, type=click.FloatRange(0, 86_400), metavar="SECONDS", help="Be this slow.")
@click.option(
    "--ceiling", default=0, type=click.IntRange(0, 10**6), metavar="N", help="Be busy above N calls a second."
)
@click.option("--drop", default=0, type=click.IntRange(0), metavar="N", help="Lose the reply to every Nth call.")
@click.option("--recording", "recordings", multiple=True, type=PATH, metavar="FILE", help="Replay it. Repeatable.")
def command(
    wsdl: tuple[str, ...],
    config: Path | None,
    recordings: tuple[Path, ...],
    port: int,
    latency: float,
    ceiling: int,
    drop: int,
) -> None:
    """Serve any WSDL on 127.0.0.1 with made-up or recorded replies, until Ctrl-C. It never calls the real service."""
    if math.isnan(latency):
        raise UsageError("--latency needs a number of seconds")
    settings = load_settings(config, wsdl=wsdl)
    files = ServiceFiles.named_in(settings)
    injector, recorded = (
        FaultInjector(latency, ceiling, drop),
        _replay(recordings, files, settings) if recordings else None,
    )
    mock = MockServer(files, port=port, injector=injector, settings=settings, log=log_line, recorded=recorded)
    for note in mock.contract.notes:
        log_line(note)
    for name, reason in mock.contract.broken.items():
        log_line(f"{name} is not served: {reason}.")
    with suppress(KeyboardInterrupt), stopping_on_sigterm(), mock:
        click.echo(escape_controls(f"The mock is ready at {mock.endpoint} and its WSDL is at {mock.wsdl}"))
        for endpoint in mock.endpoints[1:]:
            click.echo(f"Another WSDL is at {endpoint}?wsdl")
        wait_until_stopped()


def _replay(recordings: tuple[Path, ...], files: ServiceFiles, settings: Settings) -> RecordedAnswers:
    from bridge.workbench.recording.replay import Replay  # slow to import
    from bridge.workbench.recording.sources import Sources

    sources = Sources(settings, files)
    replay = Replay(chain.from_iterable(map(sources.calls, recordings)), files.service.contract, sources.known)
    unknown = listed(list(replay.unknown), 5)
    if not len(replay):
        problem = f"is of another service: the WSDL lacks {unknown}" if unknown else "holds no calls"
        raise UsageError(f"the recording {listed(list(map(str, recordings)), 5)} {problem}")
    if unknown:
        log_line(f"The WSDL lacks {unknown}, so {replay.unknown.total():,} of the recorded calls are not replayed.")
    return replay.answer
