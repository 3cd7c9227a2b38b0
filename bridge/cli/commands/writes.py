"""`legacy-bridge writes`: the journal, for the person on call."""

import asyncio
import sys
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextlib import aclosing, closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from bridge.cli.escaping import escape_controls
from bridge.cli.json_option import read_json_object
from bridge.cli.shared_flags import json_flag, os_user, with_settings
from bridge.cli.write_reports import details, print_details, print_summaries, summary
from bridge.clock import WatchedClock
from bridge.contract.values.coercion import require_valid_json
from bridge.errors import InvalidArguments, Json, UsageError
from bridge.settings import Settings
from bridge.store import StoreError
from bridge.store.state import backends_with_writes, open_state
from bridge.wiring import backend_name, open_backend, open_bridge
from bridge.writes.approval.decision import decide
from bridge.writes.approval.question import question
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import LEASE
from bridge.writes.manual_resolution import RULINGS, Ruling, resolve_manually
from bridge.writes.recovery import MAX_CONCURRENT
from bridge.writes.state_machine import Outcome
from bridge.writes.write import Write

T = TypeVar("T")


@click.group("writes")
def command() -> None:
    """See and settle the writes in the journal. Unless a backend is named, all those in the state folder are shown."""


@command.command("list", short_help="List the unresolved writes and the latest others.")
@click.option("--unresolved", is_flag=True, help="Leave out the closed ones.")
@click.option(
    "--limit",
    default=20,
    type=click.IntRange(0, 10**9),
    metavar="N",
    show_default=True,
    help="How many of the latest to show.",
)
@json_flag
@with_settings
def list_(settings: Settings, unresolved: bool, limit: int, as_json: bool) -> None:
    """List every unresolved write and the latest others, with what to do next."""

    async def collect() -> list[dict[str, Json]]:
        found = {}
        async for backend, journal in _journals(settings):
            for row in [*await journal.unresolved(), *await journal.latest(0 if unresolved else limit)]:
                found[row.write.id] = summary(row.write, backend, time.time())
        return [found[write_id] for write_id in sorted(found, reverse=True)]

    print_summaries(_run(collect()), as_json)


@command.command("show")
@click.argument("write_id")
@json_flag
@with_settings
def show(settings: Settings, write_id: str, as_json: bool) -> None:
    """Show one write, call by call."""
    print_details(_run(_find_and_act(settings, write_id)), as_json)


@command.command("recover", short_help="Try now to settle each unresolved write.")
@json_flag
@with_settings
def recover(settings: Settings, as_json: bool) -> None:
    """Try now to settle each unresolved write, even those left for a person. Exits with 1 if any remains.

    It needs the backend and toolset that made them. It reads, deletes the writes' own drafts, and finishes or
    undoes their steps as the plan says.
    """

    async def settle() -> list[dict[str, Json]]:
        async with open_bridge(settings, recovering=False) as bridge:
            name, engine = backend_name(settings, bridge.backend.endpoint), bridge.engine
            turns = asyncio.Semaphore(MAX_CONCURRENT)

            async def recheck(row: Row) -> dict[str, Json]:
                if row.write.owner and row.write.due:  # its owner may have just died
                    await asyncio.sleep(min(max(row.write.due - engine.gate.clock(), 0), LEASE) + 0.01)
                async with turns:
                    row = await engine.journal.get(row.write.id) or row
                    row = await engine.runner.recovery.recheck(row, None)
                return summary(row.write, name, engine.gate.clock())

            return await asyncio.gather(*map(recheck, await engine.journal.unresolved()))

    _require_state(settings)
    writes = _run(settle())
    print_summaries(writes, as_json)
    sys.exit(1 if any(map(_is_unsettled, writes)) else 0)


@command.command("resolve", short_help="Close a write that you have checked in the backend.")
@click.argument("write_id")
@click.option("--outcome", required=True, type=click.Choice([each.value for each in RULINGS]), help="What you found.")
@click.option("--note", default="", help="How you know; it is kept with the write.")
@click.option(
    "--result",
    metavar="JSON|FILE",
    callback=lambda _context, _option, value: None if value is None else _parse_result(value),
    help="An object that agents get as its result, such as the new record's id.",
)
@json_flag
@with_settings
def resolve(
    settings: Settings, write_id: str, outcome: str, note: str, result: dict[str, Json] | None, as_json: bool
) -> None:
    """Close a write that you have checked in the backend, having removed any draft that it left. Sends nothing."""
    ruling = Ruling(Outcome(outcome), os_user(), note, result)

    def close(journal: Journal, row: Row) -> Awaitable[Write]:
        clock = WatchedClock(time.time, time.monotonic)
        return resolve_manually(journal, row, ruling, settings.backend.settle_seconds, clock)

    print_details(_run(_find_and_act(settings, write_id, close)), as_json)


@command.command("approve")
@click.argument("write_id")
@json_flag
@with_settings
def approve(settings: Settings, write_id: str, as_json: bool) -> None:
    """Let a waiting write be sent, once. At a terminal it first shows the write, and asks."""
    print_details(_run(_find_and_act(settings, write_id, partial(_decide, approved=True))), as_json)


@command.command("deny", short_help="Refuse a waiting write.")
@click.argument("write_id")
@json_flag
@with_settings
def deny(settings: Settings, write_id: str, as_json: bool) -> None:
    """Refuse a waiting write, or withdraw an approval that has not been used."""
    print_details(_run(_find_and_act(settings, write_id, partial(_decide, approved=False))), as_json)


def _parse_result(text: str) -> dict[str, Json]:
    result = read_json_object(text, "--result", '{"order_id": 5001}')
    try:
        require_valid_json(result)
    except InvalidArguments as error:
        raise UsageError(f"--result cannot be stored: {error}") from error
    return result


async def _decide(journal: Journal, row: Row, *, approved: bool) -> Write:
    if approved and row.write.is_unstarted and sys.stdin.isatty():
        click.confirm(f"{escape_controls(await question(journal, row.write))}\nApprove?", abort=True, err=True)
    if write := await decide(journal, row, approved, os_user(), time.time):
        return write
    state = "has expired" if row.write.is_unstarted and row.write.is_due(time.time()) else "does not wait for that"
    raise UsageError(f"write {row.write.id} {state}: `legacy-bridge writes show {row.write.id}` tells where it stands")


async def _find_and_act(
    settings: Settings, write_id: str, act: Callable[[Journal, Row], Awaitable[Write]] | None = None
) -> dict[str, Json]:
    """The details of one write, after `act` if that is given."""
    write_id = write_id.strip().upper()
    async with aclosing(_journals(settings)) as journals:
        async for backend, journal in journals:
            if row := await journal.get(write_id):
                write = await act(journal, row) if act else row.write
                return details(write, backend, await journal.history(write_id), time.time())
    fix = "give the bridge's own --config or --state, and see `legacy-bridge writes list`"
    raise UsageError(f"the journal has no write {write_id}: {fix}")


async def _journals(settings: Settings) -> AsyncGenerator[tuple[str, Journal], None]:
    """The name and journal of the backend that the settings name, or else of every backend in the store."""
    _require_state(settings)
    addresses = {settings.backend.endpoint, *settings.backend.endpoints.values()}  # a port's own comes first
    if settings.backend.name or (settings.backend.endpoint and (len(addresses) == 1 or not settings.backend.wsdl)):
        names = [backend_name(settings, settings.backend.endpoint or "")]
    elif settings.backend.wsdl:
        with closing(open_backend(settings)) as backend:
            names = [backend_name(settings, backend.endpoint)]
    else:
        names = await backends_with_writes(settings.state)
    for name in names:
        async with open_state(settings.state, name) as state:
            yield name, Journal(state.journal)


def _require_state(settings: Settings) -> None:
    """Refuse a missing folder: a mistyped one would be created empty, and show that nothing is unresolved."""
    location = settings.state.location
    if location and "://" not in location and not Path(location).exists():
        raise UsageError(f"there is no state folder {location}: give the bridge's own --config or --state")


def _run(work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(work)
    except StoreError as error:
        raise UsageError(str(error)) from error


def _is_unsettled(write: dict[str, Json]) -> bool:
    return write["outcome"] in ("pending", "unknown") or write["cleanup"] in ("pending", "needs_person")
