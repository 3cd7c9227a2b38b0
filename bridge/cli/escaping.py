"""Keep text from backends and agents from acting on the terminal. Unlike `terminal`, this is quick to import."""

import logging
import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """`text` with control characters, text-direction controls and lone surrogates written as escapes.

    JSON text stays valid and keeps its values: those that it can hold raw get JSON's own escape.
    """
    return _CONTROLS.sub(_escape, text)


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code:02x}" if code < 0x20 else f"\\u{code:04x}"


class EscapingFormatter(logging.Formatter):
    """Escapes a whole log record, with its traceback."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))
