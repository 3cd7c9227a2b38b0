import logging

from bridge.server.transports.log_limit import LogLimit


def passed(limit, logger, count, line=1):
    records = [logging.LogRecord(logger, logging.WARNING, "file.py", line, f"bad {n}", (), None) for n in range(count)]
    return [record.getMessage() for record in records if limit.filter(record)]


def test_a_flood_is_cut_short_each_minute_and_says_so():
    times = [0.0]
    limit = LogLimit(lambda: times[-1])
    messages = passed(limit, "uvicorn.error", 100)
    assert messages[3:] == ["bad 3", "bad 4 (more like this are dropped for up to a minute)"]
    times.append(59.0)
    assert passed(limit, "uvicorn.error", 100) == []
    times.append(60.0)
    assert passed(limit, "uvicorn.error", 100) == messages


def test_a_flood_hides_no_other_message():
    limit = LogLimit(lambda: 0.0)
    assert len(passed(limit, "asyncio", 100)) == 5
    assert passed(limit, "asyncio", 1, line=2) == ["bad 0"]
    assert len(passed(limit, "bridge.writes.recovery", 100)) == 100
