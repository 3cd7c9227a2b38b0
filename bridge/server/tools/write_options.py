"""The two arguments that every write tool takes."""

from typing import Annotated

from pydantic import Field

from bridge.errors import Json
from bridge.server.tools.signature import Signature
from bridge.writes.admission import WriteOptions

_MAX_KEY_LENGTH = 200

WRITE_OPTIONS: dict[str, Json] = {
    "idempotency_key": {
        "type": "string",
        "maxLength": _MAX_KEY_LENGTH,
        "description": "Any text that is unique to this write. Send the same one when you retry, and it is made once.",
    },
    "allow_duplicate": {
        "type": "boolean",
        "description": "True only if the user wants a second write that is identical to a recent one.",
    },
}


def take_write_options(arguments: dict[str, Json]) -> tuple[dict[str, Json], WriteOptions]:
    """The tool's own arguments, and the options. Raises `InvalidArguments`."""
    given = Signature(_options, skip=0).check({name: arguments[name] for name in WRITE_OPTIONS if name in arguments})
    rest = {name: value for name, value in arguments.items() if name not in WRITE_OPTIONS}
    return rest, WriteOptions(given["idempotency_key"].strip() or None, given["allow_duplicate"])


def _options(
    idempotency_key: Annotated[str, Field(max_length=_MAX_KEY_LENGTH)] = "", allow_duplicate: bool = False
) -> None:
    """Never called: `Signature` checks the options against these parameters."""
