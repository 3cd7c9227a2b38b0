"""The bytes of a reply are freed before its result is cached and paged, which takes as much memory again."""

import asyncio
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

from bridge.backends.interface import Deadline
from tests.backends.soap.canned import XML, call, document, envelope, sequence

SIZE = 2_000_000


def test_a_thread_that_is_slow_to_drop_its_finished_work_does_not_keep_the_reply(desk, monkeypatch):
    kept, submit = [], ThreadPoolExecutor.submit

    def submit_and_keep(pool, *work):
        kept.append(work)
        return submit(pool, *work)

    async def read():
        async with backend.serving():  # so that no other thread sees the reply
            return await backend.call("Do", {}, Deadline(20))

    backend = desk.open(document(reply=sequence(v="string")))
    call(backend, "Do", {})  # loads what any call needs
    desk.endpoint.reply = (200, XML, envelope(f"<t:Out><v>small</v>{' ' * SIZE}</t:Out>"))
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_and_keep)
    tracemalloc.start()
    try:
        assert asyncio.run(read()).result == {"v": "small"}
        snapshot = tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()

    assert kept
    assert max(block.size for block in snapshot.traces) < SIZE
