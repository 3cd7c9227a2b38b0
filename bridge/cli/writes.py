"""`legacy-bridge writes`: the journal, for the person on call."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, closing
from typing import Any, TypeVar

import click

from bridge.cli.options import json_flag, os_user, with_settings
from bridge.cli.write_reports import details, print_details, print_summaries, summary
from bridge.errors import Json, UsageError
from bridge.settings import Settings
from bridge.store import StoreError
from bridge.store.state import backends_with_writes, open_state
from bridge.wiring import backend_name, open_backend, open_bridge
from bridge.writes.journal import Journal, Row
from bridge.writes.lease import LEASE
from bridge.writes.rulings import rule
from bridge.writes.state import Outcome

T = TypeVar("T")


@click.group("writes")
def command() -> None:
    """See and settle the writes in the journal. Unless a backend is named, all those in the state folder are shown."""


@command.command("list")
@click.option("--unresolved", is_flag=True, help="Leave out the closed ones.")
@click.option("--limit", default=20, type=click.IntRange(0), show_default=True, help="How many of the latest to show.")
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

    _print_list(_run(collect()), as_json)


@command.command("show")
@click.argument("write_id")
@json_flag
@with_settings
def show(settings: Settings, write_id: str, as_json: bool) -> None:
    """Show one write, call by call."""
    _print_one(_run(_one(settings, write_id)), as_json)


@command.command("recover")
@json_flag
@with_settings
def recover(settings: Settings, as_json: bool) -> None:
    """Try now to settle each unresolved write, even those left for a person. Exits with 1 if any remains.

    It needs the backend and toolset that made them. It only reads, and deletes the writes' own drafts.
    """

    async def settle() -> list[dict[str, Json]]:
        async with open_bridge(settings, recovering=False) as bridge:
            name, engine = backend_name(settings, bridge.backend.endpoint), bridge.engine

            async def look(row: Row) -> dict[str, Json]:
                if row.write.owner and row.write.due:  # its owner may have just died
                    await asyncio.sleep(min(max(row.write.due - engine.clock(), 0), LEASE) + 0.01)
                    row = await engine.journal.get(row.write.id) or row
                return summary((await engine.runner.recovery.look(row, None)).write, name, engine.clock())

            return await asyncio.gather(*map(look, await engine.journal.unresolved()))

    writes = _run(settle())
    _print_list(writes, as_json)
    sys.exit(1 if any(write["outcome"] in ("pending", "unknown") or _has_debris(write) for write in writes) else 0)


@command.command("resolve")
@click.argument("write_id")
@click.option("--outcome", required=True, type=click.Choice(["applied", "not_applied"]), help="What you found.")
@click.option("--note", default="", help="How you know; it is kept with the write.")
@json_flag
@with_settings
def resolve(settings: Settings, write_id: str, outcome: str, note: str, as_json: bool) -> None:
    """Close a write that you have checked in the backend, having removed any draft that it left. Sends nothing."""
    _print_one(_run(_one(settings, write_id, (Outcome(outcome), note))), as_json)


async def _one(settings: Settings, write_id: str, ruling: tuple[Outcome, str] | None = None) -> dict[str, Json]:
    write_id = write_id.strip().upper()
    async with aclosing(_journals(settings)) as journals:
        async for backend, journal in journals:
            if row := await journal.get(write_id):
                write = await rule(journal, row, ruling[0], os_user(), ruling[1], time.time) if ruling else row.write
                return details(write, backend, await journal.history(write_id), time.time())
    raise UsageError(f"the journal has no write {write_id}: `legacy-bridge writes list` shows those that it has")


async def _journals(settings: Settings) -> AsyncGenerator[tuple[str, Journal], None]:
    if settings.backend.name or settings.backend.endpoint:
        names = [backend_name(settings, settings.backend.endpoint or "")]
    elif settings.backend.wsdl:
        with closing(open_backend(settings)) as backend:
            names = [backend_name(settings, backend.endpoint)]
    else:
        names = await backends_with_writes(settings.state.location)
    for name in names:
        async with open_state(settings.state.location, name, time.time) as state:
            yield name, Journal(state.journal)


def _run(work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(work)
    except StoreError as error:
        raise UsageError(str(error)) from error


def _has_debris(write: dict[str, Json]) -> bool:
    return write["cleanup"] in ("pending", "needs_person")


def _print_list(writes: list[dict[str, Json]], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"writes": writes}, indent=2))
    else:
        print_summaries(writes)


def _print_one(write: dict[str, Json], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(write, indent=2))
    else:
        print_details(write)
