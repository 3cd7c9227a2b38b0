"""Time as the engine sees it."""

from collections.abc import Callable
from typing import TypeAlias

Clock: TypeAlias = Callable[[], float]
"""Seconds since the epoch: the only time that processes can compare. Waiting is left to the event loop."""
