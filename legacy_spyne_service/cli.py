"""The legacy-spyne-service command: wires the service together, and runs it until told to stop."""

import logging
import math
import os
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import click

from legacy_spyne_service.database import Database, UnusableFile
from legacy_spyne_service.endpoint import Endpoint
from legacy_spyne_service.service import Service
from legacy_spyne_service.traffic import MAX_SECONDS, Conditions, Traffic
from legacy_spyne_service.web import HOST, WebServer


class CannotStart(click.ClickException):
    exit_code = 2


@click.command()
@click.option("--db", required=True, type=Path, metavar="FILE", help="The SQLite database. A new file is seeded.")
@click.option("--port", required=True, type=click.IntRange(0, 65535), metavar="N", help="0 picks a free port.")
@click.option(
    "--ceiling",
    default=5,
    show_default=True,
    type=click.IntRange(0),
    metavar="N",
    help="Calls in any one second above which it answers SYSTEM BUSY. 0 lifts the limit.",
)
@click.option(
    "--latency", default=0.0, type=click.FloatRange(0, MAX_SECONDS), metavar="SECONDS", help="A delay for every call."
)
@click.option("--faults", is_flag=True, help="Open the fault injection routes under /_faults/.")
@click.option("--exit-with-stdin", is_flag=True, hidden=True)
def main(db: Path, port: int, ceiling: int, latency: float, faults: bool, exit_with_stdin: bool) -> None:
    """Serve a faithfully awful order system over SOAP on 127.0.0.1. Its WSDL is at /?wsdl."""
    if math.isnan(latency):
        raise click.BadParameter("it must be a number of seconds.", param_hint="'--latency'")
    logging.basicConfig(format="%(asctime)s %(message)s")
    stops = _stop_requests(exit_with_stdin)
    try:
        database = Database(db)
    except UnusableFile as error:
        raise CannotStart(str(error)) from error
    with closing(database):
        traffic = Traffic(Conditions(ceiling, latency), logged=faults)
        server = _listen(port, Service(Endpoint(), database, traffic, controllable=faults))
        try:
            threading.Thread(target=server.serve, daemon=True).start()
            click.echo(f"The order system is ready. Its WSDL is at {server.address}?wsdl")
            _wait(stops)
        finally:
            traffic.close()
            server.stop()


def _listen(port: int, service: Service) -> WebServer:
    server = WebServer(port, service.handle)
    try:
        server.prepare()
    except OSError as error:
        # cheroot keeps only the text of the system's error, after a preamble of its own.
        cause = str(error).rpartition("] ")[2].removesuffix(")")
        raise CannotStart(
            f"cannot listen on {HOST}:{port} ({cause}). Choose another --port, or 0 for a free one."
        ) from error
    return server


def _stop_requests(with_stdin: bool) -> SimpleQueue[None]:
    # Unlike an Event, a SimpleQueue is safe to use in a signal handler.
    stops: SimpleQueue[None] = SimpleQueue()

    def watch_stdin() -> None:
        # Not sys.stdin: a thread blocked there holds a lock that the interpreter needs in order to exit.
        with suppress(OSError):
            while os.read(0, 4096):
                pass
        stops.put(None)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stops.put(None))
    if with_stdin:
        threading.Thread(target=watch_stdin, daemon=True).start()
    return stops


def _wait(stops: SimpleQueue[None]) -> None:
    # Python runs a signal handler only once the main thread wakes, and not every signal wakes it.
    while True:
        with suppress(Empty):
            return stops.get(timeout=0.2)
