"""Decode the exchanges of a file in their order. Past the first few thousand, worker processes share the work."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeAlias

from bridge.backends.soap.service import Service
from bridge.errors import UsageError
from bridge.settings import LimitSettings
from bridge.workbench.recording.call import RecordedCall
from bridge.workbench.recording.decoder import ExchangeDecoder
from bridge.workbench.recording.traffic import RawExchange, Skipped

Entry: TypeAlias = tuple[str, RawExchange | Skipped]
"""Where in its file an exchange is, and the exchange or why there is none."""
Decoded: TypeAlias = tuple[str, tuple[RecordedCall, list[str]] | Skipped]

_WITHOUT_WORKERS = 3000
"""So many take about as long as starting the workers does."""
_MAX_WORKERS = 3
_BATCH_ENTRIES = 250
_BATCH_BYTES = 2 * 1024 * 1024

_workers_decoder: ExchangeDecoder


def decode_all(entries: Iterator[Entry], parts: Sequence[Service], limits: LimitSettings) -> Iterator[Decoded]:
    """Raises `UsageError`."""
    decoder, workers = ExchangeDecoder(parts, limits), min(os.cpu_count() or 1, _MAX_WORKERS)
    yield from (_decode(decoder, each) for each in islice(entries, _WITHOUT_WORKERS if workers > 1 else None))
    batches = _batches(entries)
    first = next(batches, None)
    if first is None:
        return
    waiting: deque[Future[list[Decoded]]] = deque()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (parts, limits)) as pool:
        try:
            for batch in chain([first], batches):
                waiting.append(pool.submit(_decode_batch, batch))
                if len(waiting) > 2 * workers:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        except BrokenExecutor:
            raise UsageError(
                "a process that decoded the file was ended, perhaps for want of memory: try again"
            ) from None


def _batches(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for where, exchange in entries:
        batch.append((where, exchange))
        if isinstance(exchange, RawExchange):
            size += len(exchange.request.body) + len(exchange.reply.body if exchange.reply else b"")
        if len(batch) == _BATCH_ENTRIES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _decode(decoder: ExchangeDecoder, entry: Entry) -> Decoded:
    where, exchange = entry
    try:
        return where, exchange if isinstance(exchange, Skipped) else decoder.decode(exchange)
    except Skipped as skipped:
        return where, skipped


def _start_worker(parts: Sequence[Service], limits: LimitSettings) -> None:
    global _workers_decoder
    _workers_decoder = ExchangeDecoder(parts, limits)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _decode_batch(batch: list[Entry]) -> list[Decoded]:
    return [_decode(_workers_decoder, each) for each in batch]
