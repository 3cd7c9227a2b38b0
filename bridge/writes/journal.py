"""The write journal: a row and a history for each write, and their indexes, in a durable store."""

import json
import logging
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bridge.errors import Json
from bridge.store import BATCH, Store, StoreError, update
from bridge.toolset.legacy import Authorship
from bridge.writes import journal_keys as keys
from bridge.writes.journal_keys import Standing
from bridge.writes.responses import journal_unavailable
from bridge.writes.row_format import UnreadableRow, dump, load
from bridge.writes.state_machine import Phase
from bridge.writes.write import Write

log = logging.getLogger(__name__)

_NO_LIMIT = 1_000_000
_MAX_ENTRIES_SCANNED = 1000
_MAX_ROWS_READ = 100
"""This and the one above bound the cost of listing one caller's writes."""
_APPROVAL_KEY_LENGTH = 64


@dataclass(frozen=True, slots=True)
class Row:
    write: Write
    stored: bytes
    """Exactly what the store holds, to compare before a swap."""


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """One line of a write's history."""

    at: float
    what: str
    operation: str | None = None
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class EarlierWrites:
    """The writes of the same caller and login that a new one may repeat."""

    same_key: Row | None
    same_arguments: list[Row]
    """Oldest first."""
    seen: dict[str, bytes | None]
    """The index entries that were read to find them. The new write goes in only if none has changed."""


class Journal:
    """Every lookup is by key or by the head of an index, so none slows down as the journal grows.

    All the logins of one endpoint share the indexes, so an entry lists ids, and each row says whose it is.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reported: set[str] = set()

    async def get(self, write_id: str) -> Row | None:
        stored = await self._store.get(keys.row(write_id))
        return Row(load(stored), stored) if stored else None

    async def get_if_readable(self, write_id: str) -> Row | None:
        """As `get`, for work on many rows that one bad row must not stop. That row is logged once."""
        return self._row_if_readable(write_id, await self._store.get(keys.row(write_id)))

    async def by_key(self, caller: str, key: str, login: str | None) -> Row | None:
        """The write that has this key or, failing that, the one with whose outcome the key was answered."""
        rows = await self._rows_in(await self._store.get(keys.idempotency(caller, key)), login)
        return rows[0] if rows else await self.answered_with(caller, key, login)

    async def answered_with(self, caller: str, key: str, login: str | None) -> Row | None:
        write_id = await self._store.get(keys.answered(caller, key, login))
        return await self.get(write_id.decode()) if write_id else None

    async def record_answer(self, repeat: Write, first: Write) -> None:
        """Remember that the key of `repeat`, which was not sent, was answered with the outcome of `first`."""
        key = keys.answered(repeat.caller, repeat.key or "", repeat.login)
        await self._store.swap({}, {key: first.id.encode(), f"{keys.answers_prefix(first.id)}{key}": b"1"})

    async def authorship(self, reference: str, draft_id: Json = None) -> Authorship:
        """See `Legacy.authorship`. Raises `ToolError`."""
        try:
            row = await self.get(reference)
        except UnreadableRow:
            return "live"  # some bridge may be able to read it
        except StoreError as error:
            raise journal_unavailable(error) from error
        if not row:
            return "foreign"
        write = row.write
        has_ended = write.closed or write.due is None
        may_be_its_draft = str(draft_id) == str(write.draft_id) or (write.draft_id is None and not has_ended)
        if draft_id is not None and not may_be_its_draft:
            return "foreign"
        return "ended" if has_ended else "live"

    async def earlier_writes(self, write: Write, *, duplicates: bool) -> EarlierWrites:
        seen: dict[str, bytes | None] = {}

        async def rows_at(index_key: str) -> list[Row]:
            seen[index_key] = ids = await self._store.get(index_key)
            return await self._rows_in(ids, write.login)

        # In this order, a concurrent write with the same key is never mistaken for a mere duplicate.
        alike: dict[str, Row] = {}
        for index_key in keys.duplicates(write) if duplicates else ():
            alike |= {row.write.id: row for row in await rows_at(index_key) if write.is_same_as(row.write)}
        same_key = await rows_at(keys.idempotency(write.caller, write.key)) if write.key else []
        alike |= {row.write.id: row for row in same_key if row.write.id in alike}  # the later reading of one row
        return EarlierWrites(same_key[0] if same_key else None, [alike[each] for each in sorted(alike)], seen)

    async def insert(self, write: Write, earlier: EarlierWrites, *, forget: Sequence[Row] = ()) -> Row | None:
        """The new row, or None if `earlier` is out of date because another write got in first.

        It takes over the key. `forget` are earlier writes that no later one needs to be compared with.
        """
        row = Row(write, dump(write))
        changes = {
            keys.row(write.id): row.stored,
            keys.caller_prefix(write.caller) + write.id: b"1",
            **_index_entries(write),
        }
        for index_key, ids in earlier.seen.items():
            is_key = index_key == keys.idempotency(write.caller, write.key or "")
            replaced = filter(None, [earlier.same_key]) if is_key else forget
            kept = _without(ids, *(each.write.id for each in replaced))
            changes[index_key] = b" ".join([*kept, write.id.encode()])
        return row if await self._store.swap({**earlier.seen, keys.row(write.id): None}, changes) else None

    async def restore(self, write: Write) -> Row | None:
        """Put back a row that has vanished from the store. Returns None if another write got in first."""
        seen = {key: await self._store.get(key) for key in keys.lists_of_ids(write)}
        return await self.insert(write, EarlierWrites(None, [], seen))

    async def swap(self, old: Row, new: Row, history: Sequence[HistoryEntry]) -> bool:
        """Compare-and-swap a row, and append to its history. Returns False if the row is no longer `old`."""
        write_id = new.write.id
        changes = {
            **dict.fromkeys(keys.indexes(old.write)),
            **_index_entries(new.write),
            keys.row(write_id): new.stored,
        }
        if new.write.phase is Phase.APPROVED:
            changes[keys.LAST_APPROVAL] = write_id.encode()  # never compared, so approvals do not collide
        for number, entry in enumerate(history, old.write.entries):
            line = [entry.at, entry.what, entry.operation, entry.detail]
            changes[keys.history(write_id, number)] = json.dumps(line).encode()
        return await self._store.swap({keys.row(write_id): old.stored}, changes)

    async def delete(self, row: Row) -> None:
        write = row.write
        expected: dict[str, bytes | None] = {keys.row(write.id): row.stored}
        history = (keys.history(write.id, number) for number in range(write.entries))
        answers = [key for key, _ in await self._store.scan(keys.answers_prefix(write.id), _NO_LIMIT)]
        changes: dict[str, bytes | None] = dict.fromkeys([*expected, *keys.indexes(write), *history, *answers])
        changes |= dict.fromkeys([keys.caller_prefix(write.caller) + write.id, *await self._orphans_of(write.caller)])
        answered = (key.removeprefix(keys.answers_prefix(write.id)) for key in answers)
        for index_key in (*keys.lists_of_ids(write), *answered):
            expected[index_key] = ids = await self._store.get(index_key)
            changes[index_key] = b" ".join(_without(ids, write.id)) or None
        await self._store.swap(expected, changes)

    async def approval_key(self) -> bytes:
        """The secret for `ApprovalQuestion.key`. It is made at first use, and anew if it is lost or damaged."""

        def keep_or_make(stored: bytes | None) -> tuple[bytes, bytes]:
            if not stored or len(stored) != _APPROVAL_KEY_LENGTH:
                stored = secrets.token_hex(_APPROVAL_KEY_LENGTH // 2).encode()
            return stored, stored

        return await update(self._store, keys.APPROVAL_SECRET, keep_or_make)

    async def last_approval(self) -> bytes | None:
        """A mark that changes with each approval, unless the first release records that."""
        return await self._store.get(keys.LAST_APPROVAL)

    async def awaiting_approval_among(self, write_ids: Sequence[str]) -> set[str]:
        labels: dict[str, bytes] = {}
        for batch in _batches(write_ids):
            found = await self._store.get_many([keys.UNRESOLVED + write_id for write_id in batch])
            labels |= {write_id: label for write_id, label in zip(batch, found, strict=True) if label}
        standings = await self._standings(labels)
        return {write_id for write_id, standing in standings.items() if standing is Standing.AWAITING_APPROVAL}

    async def history(self, write_id: str) -> list[HistoryEntry]:
        return [_history_entry(line) for _, line in await self._store.scan(keys.history_prefix(write_id), _NO_LIMIT)]

    async def due(self, toolset: str, now: float, limit: int) -> list[str]:
        """The ids of rows whose time has come, longest overdue first."""
        prefix = keys.due_prefix(toolset)

        async def due_among_first(count: int) -> list[str]:
            heads = (key.removeprefix(prefix).split("/") for key, _ in await self._store.scan(prefix, count))
            return [write_id for due, write_id in heads if float(due) <= now]

        if not await due_among_first(1):  # the usual case, which then costs the same in a journal of any size
            return []
        return await due_among_first(limit)

    async def unresolved(self) -> list[Row]:
        return await self._readable_rows(
            [keys.id_in(key) for key, _ in await self._store.scan(keys.UNRESOLVED, _NO_LIMIT)]
        )

    async def count_unresolved(self) -> Counter[Standing]:
        """The store counts the labels, so no row is read, except once after the first release has changed it."""
        tally = await self._store.tally(keys.UNRESOLVED, keys.STANDING_BYTES)
        counts = {standing: count for start, count in tally.items() if (standing := keys.standing_in(start))}
        if len(counts) == len(tally):
            return Counter(counts)
        labels = {keys.id_in(key): label for key, label in await self._store.scan(keys.UNRESOLVED, _NO_LIMIT)}
        return Counter((await self._standings(labels)).values())

    async def latest(self, limit: int) -> list[Row]:
        entries = await self._store.scan(keys.ROWS, limit, backwards=True)
        return list(filter(None, (self._row_if_readable(keys.id_in(key), stored) for key, stored in entries)))

    async def latest_of(self, caller: str, login: str | None, toolset: str, limit: int) -> tuple[list[Write], bool]:
        """A caller's latest writes, newest first, and whether older ones may follow.

        The first release keeps no list for each caller, so its rows are looked for among those that ended last.
        """
        listed = await self._store.scan(keys.caller_prefix(caller), _MAX_ROWS_READ + 1, backwards=True)
        ended = await self._store.scan(keys.due_prefix(toolset), _MAX_ENTRIES_SCANNED, backwards=True)
        write_ids = {keys.id_in(key) for key, _ in listed} | keys.ids_that_may_be_of(caller, ended)
        return await self._newest_of(caller, login, write_ids, limit)

    async def unresolved_of(self, caller: str, login: str | None, limit: int) -> tuple[list[Write], bool]:
        """As `latest_of`, for the writes that are not closed."""
        entries = await self._store.scan(keys.UNRESOLVED, _MAX_ENTRIES_SCANNED, backwards=True)
        writes, has_more = await self._newest_of(caller, login, keys.ids_that_may_be_of(caller, entries), limit)
        return writes, has_more or len(entries) == _MAX_ENTRIES_SCANNED

    async def _newest_of(
        self, caller: str, login: str | None, write_ids: set[str], limit: int
    ) -> tuple[list[Write], bool]:
        writes: list[Write] = []
        for write_id in sorted(write_ids, reverse=True)[:_MAX_ROWS_READ]:
            row = await self.get_if_readable(write_id)
            if row and row.write.caller == caller and row.write.is_visible_to(login):
                if len(writes) == limit:
                    return writes, True
                writes.append(row.write)
        return writes, len(write_ids) > _MAX_ROWS_READ

    async def _orphans_of(self, caller: str) -> list[str]:
        """The oldest entries of a caller's list whose rows are gone: the first release deletes only the row."""
        oldest = await self._store.scan(keys.caller_prefix(caller), 5)
        return [key for key, _ in oldest if not await self._store.get(keys.row(keys.id_in(key)))]

    async def _rows_in(self, ids: bytes | None, login: str | None) -> list[Row]:
        rows: list[Row] = []
        for batch in _batches((ids or b"").decode().split()):
            rows += (Row(load(stored), stored) for stored in await self._stored_rows(batch) if stored)
        return [row for row in rows if row.write.is_visible_to(login)]

    async def _standings(self, labels: dict[str, bytes]) -> dict[str, Standing]:
        """By write id. Where a label does not tell, the row is read, and the label replaced for the next time."""
        standings = {write_id: standing for write_id, label in labels.items() if (standing := keys.standing_in(label))}
        may_write = True
        for batch in _batches([write_id for write_id in labels if write_id not in standings]):
            rows = [row for row in await self._readable_rows(batch) if not row.write.closed]
            standings |= {row.write.id: Standing.of(row.write) for row in rows}
            if rows and may_write:
                may_write = await self._relabel(rows)
        return standings

    async def _relabel(self, rows: Sequence[Row]) -> bool:
        """False if the store takes no writes, which must not stop a read."""
        labels = {keys.UNRESOLVED + row.write.id: keys.label(row.write) for row in rows}
        try:
            await self._store.swap({keys.row(row.write.id): row.stored for row in rows}, labels)
        except StoreError:
            return False
        return True

    async def _readable_rows(self, write_ids: Sequence[str]) -> list[Row]:
        rows: list[Row] = []
        for batch in _batches(write_ids):
            rows += filter(None, map(self._row_if_readable, batch, await self._stored_rows(batch)))
        return rows

    async def _stored_rows(self, batch: Sequence[str]) -> list[bytes | None]:
        return await self._store.get_many([keys.row(write_id) for write_id in batch])

    def _row_if_readable(self, write_id: str, stored: bytes | None) -> Row | None:
        try:
            return Row(load(stored), stored) if stored else None
        except UnreadableRow as error:
            if write_id not in self._reported:
                self._reported.add(write_id)
                log.warning("Write %s is left out, because %s.", write_id, error)
            return None


def _history_entry(stored: bytes) -> HistoryEntry:
    try:
        return HistoryEntry(*json.loads(stored))
    except (ValueError, TypeError):
        return HistoryEntry(0.0, "unreadable")


def _without(ids: bytes | None, *unwanted: str) -> list[bytes]:
    return [each for each in (ids or b"").split() if each.decode() not in unwanted]


def _index_entries(write: Write) -> dict[str, bytes | None]:
    return dict.fromkeys(keys.indexes(write), keys.label(write))


def _batches(write_ids: Sequence[str]) -> list[Sequence[str]]:
    return [write_ids[first : first + BATCH] for first in range(0, len(write_ids), BATCH)]
