"""Giving freed memory back to the system.

glibc keeps the holes that large results leave in its heap, and a server that runs for long would seem to leak.
"""

import asyncio
import ctypes
import sys

_PAUSE = 5.0
_MMAP_THRESHOLD = -3
_LARGE = 128 * 1024


async def keep_trimming() -> None:
    """Runs until cancelled, or ends at once where the C library is another."""
    if sys.platform != "linux" or not hasattr(glibc := ctypes.CDLL(None), "malloc_trim"):
        return
    glibc.mallopt(_MMAP_THRESHOLD, _LARGE)  # its default, which it would raise for good at the first large result
    while True:
        await asyncio.sleep(_PAUSE)
        glibc.malloc_trim(ctypes.c_size_t(0))
