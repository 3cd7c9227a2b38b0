"""For commands that serve until Ctrl-C or SIGTERM. Both raise `KeyboardInterrupt`."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def wait_until_stopped() -> NoReturn:
    while True:
        time.sleep(0.2)  # a signal that another thread receives does not end a longer wait
