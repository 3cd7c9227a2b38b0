import asyncio
import json
import threading

import pytest

from bridge.store import parse_stored


@pytest.mark.parametrize(("rows", "on_the_loop"), [(10, True), (10_000, False)])
def test_only_a_small_value_is_parsed_on_the_event_loop(monkeypatch, rows, on_the_loop):
    value = [{"id": number, "name": "Zoë", "lines": [{"price": "1.50"}, None]} for number in range(rows)]
    threads, loads = [], json.loads

    def watched(*arguments, **options):
        threads.append(threading.current_thread())
        return loads(*arguments, **options)

    monkeypatch.setattr(json, "loads", watched)
    assert asyncio.run(parse_stored(json.dumps(value, ensure_ascii=False).encode())) == value
    assert [thread is threading.current_thread() for thread in threads] == [on_the_loop]
