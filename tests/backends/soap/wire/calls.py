"""Deadlines and sizes for calls to a raw server."""

import time

from bridge.backends.interface import Deadline
from bridge.settings import MIB

READ = Deadline(10)
UNSENDABLE = 32 * MIB
"""More than the buffers of a loopback connection hold."""


def write():
    return Deadline(10, send_by=time.time() + 10)
