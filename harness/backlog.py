"""Fills a journal with unresolved writes quickly, as this version or the first release would have left them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from bridge.store import BATCH, Store
from bridge.writes import journal_keys
from bridge.writes.row_format import dump
from bridge.writes.state_machine import Phase
from bridge.writes.write import Write


def left_to_a_person(number: int, now: float) -> Write:
    """A write in doubt that recovery has given up on."""
    return Write(f"W{number:019}", "agent", "", "PAY", {"P1": number}, f"{number:032}", None, now, Phase.IN_DOUBT)


def due_for_another_login(number: int, now: float) -> Write:
    return replace(left_to_a_person(number, now), login="another", due=now - 1)


async def add_writes(store: Store, writes: Iterable[Write], *, released: bool = False) -> None:
    """Only their rows, and their entries as unresolved and due."""
    remaining = iter(writes)
    while batch := list(islice(remaining, BATCH)):
        entries = {journal_keys.row(write.id): dump(write) for write in batch}
        for write in batch:
            entries |= dict.fromkeys(journal_keys.indexes(write), b"1" if released else journal_keys.label(write))
        await store.swap({}, entries)
