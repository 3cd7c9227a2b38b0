"""Every way of paging, with every sign of more rows, gives the whole list once or an error."""

import asyncio
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge import Dictionary, Field, Legacy, Pages, Procedure, ToolError
from bridge.backends.interface import Reply
from bridge.dictionary.markdown import render
from bridge.toolset import pager

WAYS = {
    "key": {"after": ("at", "key")},
    "repeated key": {"after": ("at", "key"), "repeats_key": True},
    "offset from 0": {"offset": ("at", 0)},
    "offset from 1": {"offset": ("at", 1)},
    "page from 0": {"number": ("at", 0)},
    "page from 1": {"number": ("at", 1)},
    "token": {"token": ("at", "NEXT")},
}
SIGNS = {
    "flag": {"more": ("MORE", 1)},
    "blank": {"until": ("NEXT", None)},
    "end mark": {"until": ("MARK", "*END")},
    "total": {"total": "ALL"},
    "rows left": {"total": "LEFT"},
    "full page": {},
}


def listing(**paging):
    takes = {"AT": Field("at", ""), "N": Field("size", ""), "Q": Field("query", "")}
    gives = {"K": Field("key", "")}
    return Procedure("List", "", writes=False, takes=takes, gives=gives, pages=Pages("R", **paging))


def backend(way, length):
    def answer(arguments):
        at, size = arguments.get("AT"), arguments["N"]
        if at is None:
            start = 0
        elif "key" in way:
            start = at // 10 + (way == "key")
        elif way == "token":
            start = int(at[1:])
        else:
            start = (at - int(way[-1])) * (size if "page" in way else 1)
        more = start + size < length
        rows = [{"K": 10 * n} for n in range(start, min(start + size, length))]
        signs = {"MORE": str(int(more)), "NEXT": f"t{start + size}" if more else " ", "MARK": "*" if more else "*END"}
        return {"R": rows, **signs, "ALL": length, "LEFT": max(0, length - start)}

    return answer


def desk(answer, clock=lambda: 0.0):
    async def read(operation, arguments):
        return Reply(answer(arguments))

    return Legacy(read, None, clock)


@pytest.mark.parametrize("way", WAYS)
@settings(derandomize=True, max_examples=40)
@given(st.sampled_from(list(SIGNS)), st.integers(0, 25), st.integers(2, 6), st.integers(1, 9))
def test_each_row_comes_once_whether_read_at_once_or_by_cursor(way, sign, length, size, at_least):
    procedure = listing(**WAYS[way], **SIGNS[sign], size=size, size_argument="size")
    legacy = desk(backend(way, length))

    async def read():
        rows, cursor = await legacy.rows_from(procedure, None, at_least)
        while cursor:
            further, cursor = await legacy.rows_from(procedure, cursor, at_least)
            rows += further
        return [rows, await legacy.rows(procedure)]

    assert asyncio.run(read()) == [[{"key": 10 * n} for n in range(length)]] * 2
    assert "call again with" in render(Dictionary("", procedures=[procedure]))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("at_least", [1, 100])
def test_a_backend_that_ignores_the_position_is_an_error_even_across_cursors(way, at_least):
    procedure = listing(**WAYS[way], more=("MORE", 1), size=3, size_argument="size")
    legacy = desk(lambda arguments: backend(way, 9)({"N": 3}))

    async def read():
        _, cursor = await legacy.rows_from(procedure, None, at_least)
        await legacy.rows_from(procedure, cursor, at_least)

    with pytest.raises(ToolError, match="does not move on"):
        asyncio.run(read())


@pytest.mark.parametrize(
    ("paging", "answer", "flaw"),
    [
        ({"offset": ("at", 0), "total": "ALL"}, lambda n: {"R": [] if n else [{"K": 1}], "ALL": 5}, "does not move on"),
        ({"offset": ("at", 0), "total": "ALL"}, lambda n: {"R": [{"K": n}]}, "how many rows"),
        ({"token": ("at", "T")}, lambda n: {"R": [{"K": n}], "T": f"t{n % 3}"}, "does not move on"),
        ({"token": ("at", "T")}, lambda n: {"T": f"t{n}"}, "does not move on"),
        ({"token": ("at", "T"), "more": ("M", "Y")}, lambda n: {"R": [{"K": n}], "M": "Y"}, "does not move on"),
        ({"number": ("at", 1), "size": 1}, lambda n: {"R": [{"K": n}]}, "after 200 pages"),
        ({"size": 1}, lambda n: {"R": [{"K": n}]}, "nothing is declared"),
    ],
)
def test_a_list_that_ends_early_or_never_is_an_error(paging, answer, flaw, monkeypatch):
    monkeypatch.setattr(pager, "MAX_PAGES", 200)
    calls = count()
    with pytest.raises(ToolError, match=flaw):
        asyncio.run(desk(lambda arguments: answer(next(calls))).rows(listing(**paging)))


def test_an_empty_page_with_a_token_is_not_the_end_and_a_lone_row_is_a_row():
    replies = iter([{"T": "a"}, {"R": {"K": 7}}])
    assert asyncio.run(desk(lambda _: next(replies)).rows(listing(token=("at", "T")))) == [{"key": 7}]


def test_a_slow_list_gives_a_cursor_in_time_which_holds_for_no_other_list():
    procedure = listing(**WAYS["token"], size=2, size_argument="size")
    legacy = desk(backend("token", 50), count(0, 8).__next__)
    rows, cursor = asyncio.run(legacy.rows_from(procedure, None, 100, query="a"))
    assert len(rows) == 6
    assert asyncio.run(legacy.rows_from(procedure, cursor, 1, query="a"))[0][0] == {"key": 60}
    for other, query in ((cursor, "b"), (cursor[:-9], "a"), ("é", "a"), ("MTI", "a")):
        with pytest.raises(ToolError, match="cursor: needs"):
            asyncio.run(legacy.rows_from(procedure, other, 1, query=query))


@pytest.mark.parametrize(
    "paging",
    [
        {"offset": ("at", 0)},
        {"offset": ("at", 0), "token": ("at", "T"), "size": 5},
        {"more": ("M", "Y"), "total": "ALL"},
        {"repeats_key": True, "size": 5},
        {"size_argument": "size"},
    ],
)
def test_paging_that_cannot_work_is_refused_when_it_is_declared(paging):
    with pytest.raises(ValueError, match="Pages"):
        Pages("R", **paging)
