"""A journal row as bytes. Replicas of the first release share the journal, and can read every row of format 1."""

import json
from dataclasses import asdict, fields

from bridge.store import StoreError
from bridge.writes.state_machine import Basis, Phase
from bridge.writes.write import StepCall, Write

FORMAT_VERSION = 2
_FORMAT_2_PHASES = (Phase.PARTIAL, Phase.DISPUTED)

_ADDED_FIELDS = (
    "login",
    "identity",
    "values",
    "basis",
    "calls_wanted",
    "clock_offset",
    "has_copies",
    "steps",
    "call",
    "has_stray",
    "sent_by",
    "preview",
)
_FIRST_FIELDS = [field.name for field in fields(Write) if field.name not in _ADDED_FIELDS]
_ADDED = "#added"
"""The first release refuses a row with an unknown field, but ignores an unknown key of `sent`. So the added fields are
kept there under this key, which no argument can have."""

_MAX_RESULT_CHARACTERS = 4_000_000


class UnreadableRow(StoreError):
    """One entry of the journal cannot be read. The others may be fine."""


def dump(write: Write) -> bytes:
    version = 2 if write.phase in _FORMAT_2_PHASES or write.steps is not None else 1
    values = {"format": version, **{name: getattr(write, name) for name in _FIRST_FIELDS}}
    added = {name: getattr(write, name) for name in _ADDED_FIELDS if getattr(write, name) is not None}
    values["sent"] = {**(write.sent or {}), _ADDED: {**added, "revision": write.revision}}
    if write.result and len(json.dumps(write.result)) > _MAX_RESULT_CHARACTERS:
        values["result"] = {"warnings": ["The result was too large to keep: only the first answer held it."]}
    return json.dumps(values, separators=(",", ":"), default=asdict).encode()


def load(stored: bytes) -> Write:
    """Raises `UnreadableRow`."""
    try:
        values = json.loads(stored)
        version = values.pop("format")
        if version > FORMAT_VERSION:
            raise UnreadableRow(
                f"the journal holds a row from a newer version (format {version}): upgrade legacy-bridge"
            )
        added = (values["sent"] or {}).pop(_ADDED, {})
        is_current = added.pop("revision", None) == values["revision"]  # the first release leaves `basis` as it was
        added["basis"] = Basis(added["basis"]) if is_current and "basis" in added else None
        if "steps" in added:
            added["steps"] = tuple(StepCall(**each) for each in added["steps"])
        if "call" in added:
            added["call"] = StepCall(**added["call"])
        due = None if values["due"] is None else float(values["due"])
        return Write(**{**values, **added, "phase": Phase(values["phase"]), "due": due, "sent": values["sent"] or None})
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UnreadableRow("the journal holds a corrupt row: restore it from a backup") from error
