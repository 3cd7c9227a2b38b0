"""Limits the log messages that HTTP clients can cause, so that a flood of bad requests does not flood stderr."""

import logging
import time

from bridge.clock import Clock

_LIMITED_LOGGERS = ("asyncio.", "bridge.server.transports.", "mcp.", "sse_starlette.", "uvicorn.")
_MESSAGES_PER_PERIOD = 5
_PERIOD = 60.0


class LogLimit(logging.Filter):
    """Passes a few messages a minute from each line of the server's code. Others, as about writes, always pass."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._counts: dict[tuple[str, int], tuple[float, int]] = {}
        """For each file and line that logs: when its period ends, and its messages in that period."""

    def filter(self, record: logging.LogRecord) -> bool:
        if not f"{record.name}.".startswith(_LIMITED_LOGGERS):
            return True
        now, source = self._clock(), (record.pathname, record.lineno)
        period_ends, count = self._counts.get(source, (now, 0))
        if now >= period_ends:
            period_ends, count = now + _PERIOD, 0
        count += 1
        self._counts[source] = (period_ends, count)
        if count == _MESSAGES_PER_PERIOD:
            record.msg = f"{str(record.msg).rstrip()} (more like this are dropped for up to a minute)"
        return count <= _MESSAGES_PER_PERIOD


def limit_server_logs() -> None:
    """Filter at the handlers, because a logger's filter does not see the messages of its children."""
    for handler in logging.getLogger().handlers:
        handler.addFilter(LogLimit(time.monotonic))
