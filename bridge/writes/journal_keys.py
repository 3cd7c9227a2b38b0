"""The journal's keys, and the labels in its indexes. No I/O. The first release shares those that it knows."""

import enum

from bridge.store import digest
from bridge.writes.state_machine import Cleanup, Outcome, Phase
from bridge.writes.write import Write

APPROVAL_SECRET = "approval-key/1"
LAST_APPROVAL = "last-approval/1"
ROWS = "write/"
UNRESOLVED = "open/"

_LABEL_VERSION = b"2"
"""A label is this, a `Standing` and a digest of the caller. The first release puts `1` alone whenever it changes a row,
so a label is never out of date."""
STANDING_BYTES = 2


class Standing(enum.Enum):
    """Where a write stands while it is unresolved. The values are stored."""

    AWAITING_APPROVAL = b"W"
    PENDING = b"P"
    UNKNOWN = b"U"
    CLEANING_UP = b"C"
    NEEDS_PERSON = b"N"

    @classmethod
    def of(cls, write: Write) -> "Standing":
        if write.cleanup is Cleanup.NEEDS_PERSON:
            return cls.NEEDS_PERSON
        if write.phase is Phase.AWAITING_APPROVAL:
            return cls.AWAITING_APPROVAL
        return {Outcome.PENDING: cls.PENDING, Outcome.UNKNOWN: cls.UNKNOWN}.get(write.outcome, cls.CLEANING_UP)


_STANDINGS = {_LABEL_VERSION + standing.value: standing for standing in Standing}


def label(write: Write) -> bytes:
    """The value of its index entries, by which it can be counted and listed without being read."""
    return _LABEL_VERSION + Standing.of(write).value + _caller_tag(write.caller)


def standing_in(label: bytes) -> Standing | None:
    """None if the label is of another version."""
    return _STANDINGS.get(label[:STANDING_BYTES])


def ids_that_may_be_of(caller: str, entries: list[tuple[str, bytes]]) -> set[str]:
    tag = _caller_tag(caller)
    return {id_in(key) for key, label in entries if label[STANDING_BYTES:] == tag or not standing_in(label)}


def row(write_id: str) -> str:
    return ROWS + write_id


def indexes(write: Write) -> list[str]:
    """The entries that list a write as unresolved, and by its due time."""
    keys = [] if write.closed else [UNRESOLVED + write.id]
    if write.due is not None:
        keys.append(f"{due_prefix(write.toolset)}{write.due:016.3f}/{write.id}")
    return keys


def id_in(index_key: str) -> str:
    return index_key.rpartition("/")[2]


def due_prefix(toolset: str) -> str:
    return f"due/{digest(toolset)[:12]}/"


def caller_prefix(caller: str) -> str:
    return f"caller/{digest(caller)}/"


def history_prefix(write_id: str) -> str:
    return f"history/{write_id}/"


def history(write_id: str, number: int) -> str:
    return f"{history_prefix(write_id)}{number:06}"


def idempotency(caller: str, key: str) -> str:
    return f"key/{digest([caller, key])}"


def answered(caller: str, key: str, login: str | None) -> str:
    return f"answered/{digest([caller, key, login])}"


def answers_prefix(write_id: str) -> str:
    """Lists the `answered/` entries that lead to a write, so that they are deleted with it."""
    return f"answers/{write_id}/"


def duplicates(write: Write) -> list[str]:
    """Usually one key, since most arguments are spelt in their canonical form."""
    digests = dict.fromkeys(filter(None, (write.fingerprint, write.identity)))
    return [f"twins/{digest([write.caller, each])}" for each in digests]


def lists_of_ids(write: Write) -> list[str]:
    """The entries by which a later write finds that it repeats this one."""
    return [*duplicates(write), *([idempotency(write.caller, write.key)] if write.key else [])]


def _caller_tag(caller: str) -> bytes:
    return digest(caller)[:12].encode()
