"""A thread with an event loop for HTTP alone, so that any other thread or loop can send a request."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


def on_http_thread(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        loop = _running_loop()
    return asyncio.run_coroutine_threadsafe(work, loop)


@cache
def _running_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="http", daemon=True).start()
    return loop
