"""One call of a tool, as seen from inside: who asks, and how to reach them while it runs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

PATIENCE = 45.0
"""Seconds within which a tool answers; clients give up at 50 or later."""


@dataclass(frozen=True, slots=True)
class Request:
    caller: str
    progress: Callable[[float, float | None, str], Awaitable[None]] | None = None
    in_person: bool = False
    """From the command line, where the process ends with the answer: so it is given whole, and only when final."""
