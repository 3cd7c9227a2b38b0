"""Giving freed memory back to the system.

glibc keeps the holes that large results leave in its heap, and a server that runs for long would seem to leak.
"""

import asyncio
import sys

_PAUSE = 10.0


async def keep_trimming() -> None:
    """Runs until cancelled, or ends where the C library has no such call."""
    await asyncio.sleep(_PAUSE)
    import ctypes  # not at the start, which it would slow

    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while trim:
        trim(ctypes.c_size_t(0))
        await asyncio.sleep(_PAUSE)
