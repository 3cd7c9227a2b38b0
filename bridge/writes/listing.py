"""A caller's own writes, in brief."""

import json

from bridge.errors import Json
from bridge.store import StoreError
from bridge.writes import responses
from bridge.writes.context import WriteContext
from bridge.writes.write import Write

MAX_UNRESOLVED = 25

_KEPT_KEYS = ("write_id", "tool", "started", "outcome", "evidence", "idempotency_key", "cause", "state", "reason")
_BRIEF_CHARACTERS = 200


async def list_writes(context: WriteContext, caller: str, limit: int) -> dict[str, Json]:
    """The latest `limit` writes and the unresolved ones, as the journal has them. It never calls the backend."""
    journal, login = context.journal, context.login
    try:
        latest, has_older = await journal.latest_of(caller, login, context.toolset, limit)
        unresolved, has_more_unresolved = await journal.unresolved_of(caller, login, MAX_UNRESOLVED)
    except StoreError as error:
        raise responses.journal_unavailable(error) from error
    writes = {write.id: write for write in (*latest, *unresolved)}
    listed: dict[str, Json] = {"writes": [_entry(writes[each]) for each in sorted(writes, reverse=True)]}
    if has_older:
        listed["has_older"] = True
    if has_more_unresolved:
        listed["warnings"] = ["There may be older unresolved writes too. `legacy-bridge writes list` shows all."]
    return listed


def _entry(write: Write) -> dict[str, Json]:
    status = responses.status(write)
    entry = {key: status[key] for key in _KEPT_KEYS if key in status}
    if not write.closed:
        entry |= {"unresolved": True, "cleanup": status["cleanup"]}
    for key, whole in {"arguments": write.arguments, "result": status.get("result")}.items():
        if whole is not None:
            entry[key] = _brief(whole)
            if entry[key] != whole:
                entry["abridged"] = True
    return entry


def _brief(record: dict[str, Json], room: int = _BRIEF_CHARACTERS) -> dict[str, Json]:
    """The members that fit the room. Only an object may lose a part: half a list or a text would mislead."""
    kept = {}
    for key, value in record.items():
        room_for_value = room - _size(key) - 2
        is_cut = isinstance(value, dict) and bool(value) and room_for_value > 0
        brief = _brief(value, room_for_value - 2) if is_cut else value
        if _size(brief) <= room_for_value and (brief or not is_cut):
            kept[key] = brief
            room = room_for_value - _size(brief)
    return kept


def _size(value: Json) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
