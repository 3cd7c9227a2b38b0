import asyncio
import base64
import json
from contextlib import aclosing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.errors import ToolError
from bridge.json_values import leaves, value_at
from bridge.server.paging.json_encoding import encode
from bridge.server.paging.pages import ResultPages
from bridge.server.paging.result_cache import PAGE_LIFETIME
from bridge.server.paging.splitter import PAGE_BYTES, Splitter
from bridge.server.paging.stored_result import open_encoded
from bridge.server.paging.values import json_size
from bridge.server.toolbox import Toolbox
from bridge.server.tools.tool import Tool
from bridge.store import digest
from bridge.store.memory_cache import MemoryCache
from bridge.store.redis import RedisCache, RedisConnection
from bridge.testing.loop import now, run
from bridge.toolset.call_context import CallContext
from harness.large_results import SHAPES
from harness.metering import MeteredCache
from tests.server.paging.test_json_encoding import tiny_limits
from tests.virtual_desk import virtual

ROWS = [{"Id": n, "Owner": {"Name": f"né {n}", "Town": "Elmford"}, "Notes": "x" * 40} for n in range(2000)]
TABLE = {"result": {"Rows": {"Row": ROWS}, "Total": 2000}, "warnings": ["careful"]}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 10**12) | st.text(max_size=9).map(lambda text: text * 30),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=4), inner, max_size=8),
)


def joined(whole, piece, spans, path=()):
    if isinstance(whole, dict):
        return whole | {k: joined(whole[k], v, spans, (*path, k)) if k in whole else v for k, v in piece.items()}
    start = next(span.start for span in spans if span.path == path) if any(s.path == path for s in spans) else 0
    if isinstance(whole, list) and start < len(whole):  # it goes on inside the last item
        return [*whole[:-1], joined(whole[-1], piece[0], spans, (*path, start)), *piece[1:]]
    return whole + piece


async def pieces_of(value):
    pieces, position = [], ()
    while position is not None:
        splitter = Splitter(600)
        piece, position = await splitter.cut(value, position)
        pieces.append((piece, splitter.spans))
    return pieces


@given(VALUES)
def test_pieces_fit_their_page_and_join_to_the_whole(value):
    whole = {}
    for piece, spans in run(pieces_of({"result": value})):
        assert json_size(piece) <= 650
        whole = joined(whole, piece, spans)
    assert whole == {"result": value}


@given(VALUES, st.integers(1, 400), st.integers(0, 10))
def test_a_stored_result_is_cut_just_as_a_plain_one(value, run_bytes, at_once):
    async def stored_pieces():
        return await pieces_of(await open_encoded(await encode({"result": value})))

    with tiny_limits(run_bytes, at_once, node_bytes=2001, parts=8):
        assert run(stored_pieces()) == run(pieces_of({"result": value}))


class Reader:
    def __init__(self, result, cache=None):
        self.calls = 0

        async def give(arguments, request):
            self.calls += 1
            if isinstance(result, Exception):
                raise result
            return result

        self.cache = MeteredCache(cache or MemoryCache(2**26, now))
        pages = ResultPages(self.cache)
        self.toolbox = Toolbox([Tool("big", "", "", {}, give), pages.tool()], pages, [], "", [], lambda: 0.0)

    async def call(self, tool="read_result", caller="agent", **arguments):
        answer = await self.toolbox.call(tool, arguments, CallContext(caller))
        assert len(answer.text) < 30_000 and json.loads(answer.text) == answer.data
        return answer.data

    async def rest(self, page):
        pages = [page]
        while "next_cursor" in pages[-1]:
            pages.append(await self.call(cursor=pages[-1]["next_cursor"]))
        return pages


@virtual
async def test_a_long_list_comes_in_whole_rows_with_totals_from_one_call():
    reader = Reader(TABLE)
    pages = await reader.rest(await reader.call("big"))
    assert [row for page in pages for row in page["result"]["Rows"]["Row"]] == ROWS
    assert (pages[0]["result"]["Total"], pages[0]["warnings"], reader.calls) == (2000, ["careful"], 1)
    first, second = (len(page["result"]["Rows"]["Row"]) for page in pages[:2])
    assert pages[1]["page"] == [{"path": "result.Rows.Row", "from": first, "count": second, "total": 2000}]


@pytest.mark.parametrize("character", ["a", '"', "\x01", "😀"])
@virtual
async def test_one_huge_text_can_be_read_through(character):
    reader = Reader({"result": {"File": character * 100_000, "Name": "scan"}})
    pages = await reader.rest(await reader.call("big"))
    assert "".join(page["result"]["File"] for page in pages) == character * 100_000
    assert pages[0]["result"]["Name"] == "scan"


@virtual
async def test_fields_path_and_offset_choose_what_is_read():
    reader = Reader(TABLE)
    first = await reader.call("big")
    cursor, seen = first["next_cursor"], first["page"][0]["count"]
    narrow = await reader.rest(await reader.call(cursor=cursor, fields=["Id", "Owner.Name"]))
    rows = [row for page in narrow for row in page["result"]["Rows"]["Row"]]
    assert rows == [{"Id": n, "Owner": {"Name": f"né {n}"}} for n in range(seen, 2000)]
    assert (await reader.call(cursor=cursor, offset=1999))["result"]["Rows"]["Row"] == ROWS[1999:]
    assert (await reader.call(cursor=cursor, path="Rows.Row[7].Id"))["result"] == {"Rows": {"Row": [{"Id": 7}]}}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"fields": ["Note"]}, "there is Notes"),
        ({"path": "result.Rose"}, "its keys are Rows, Total"),
        ({"path": "Rows.Row[2000]"}, "a list of 2000"),
        ({"offset": 2000}, "less than 2000"),
        ({"path": "Total", "offset": 1}, "a path to a list"),
        ({"cursor": "1004"}, "exactly as given"),
    ],
)
@virtual
async def test_a_mistake_is_answered_with_what_there_is(arguments, says):
    reader = Reader(TABLE)
    refusal = await reader.call(**{"cursor": (await reader.call("big"))["next_cursor"], **arguments})
    assert (refusal["error"], says in refusal["meaning"]) == ("invalid_arguments", True)


@virtual
async def test_a_result_is_private_to_its_caller_and_expires():
    reader = Reader(TABLE)
    cursor = (await reader.call("big"))["next_cursor"]
    assert "result" in await reader.call(cursor=cursor)
    assert (await reader.call(cursor=cursor, caller="someone else"))["error"] == "result_expired"
    await asyncio.sleep(PAGE_LIFETIME)
    assert (await reader.call(cursor=cursor))["error"] == "result_expired"


@virtual
async def test_a_result_too_large_to_keep_says_so():
    page = await Reader(TABLE, MemoryCache(1000, now)).call("big")
    assert "next_cursor" not in page and "could not be kept" in page["warnings"][-1]


@virtual
async def test_a_huge_error_is_paged_with_its_code_first():
    page = await Reader(ToolError("backend_fault", "It failed.", "Read raw.", raw={"text": "x" * 90_000})).call("big")
    assert (page["error"], page["retry"], page["page"][0]["total"]) == ("backend_fault", "no", 90_000)


@pytest.mark.parametrize("key", ["a", "a_name_that_is_as_long_as_some_real_ones"])
@virtual
async def test_a_reply_at_the_nesting_limit_can_be_read_through(key):
    value = "x" * 80_000
    for _ in range(200):
        value = {key: value}
    reader = Reader({"result": value})
    first = await reader.call("big")
    for start in (first, await reader.call(cursor=first["next_cursor"], offset=0)):
        assert "".join(value_at(page, ["result", *[key] * 200]) for page in await reader.rest(start)) == "x" * 80_000


@pytest.mark.parametrize("forged", ["[" * 2900, '["r",["\\ud83d"],[],[]]', '["r",[],[],[1e400]]', '["r",[NaN],[],[]]'])
@virtual
async def test_a_forged_cursor_is_refused(forged):
    refusal = await Reader(TABLE).call(cursor=base64.urlsafe_b64encode(forged.encode()).decode())
    assert "exactly as given" in refusal["meaning"]


@virtual
async def test_several_files_are_read_by_path_or_together():
    file, lookalike = "QUJD" * 30_000, '","' + "A" * 100_000
    whole = {"result": {"files": [{"data": file, "name": "a"}, file + "="], "quoted": lookalike}}
    reader = Reader(whole)
    first = await reader.call("big")

    async def read(path):
        pages = await reader.rest(await reader.call(cursor=first["next_cursor"], path=path))
        return "".join(text for page in pages for _, text in leaves(page["result"]))

    assert [await read(path) for path in ("files[0].data", "files[1]", "quoted")] == [file, file + "=", lookalike]
    assert await read("files") == f"a{file}{file}="


@virtual
async def test_fields_reach_into_rows_that_are_larger_than_a_page():
    orders = [{"Id": n, "Scan": "x" * 50_000, "Lines": ROWS[: 600 * n]} for n in range(4)]
    reader = Reader({"result": orders})
    cursor = (await reader.call("big"))["next_cursor"]
    pages = await reader.rest(await reader.call(cursor=cursor, offset=0, fields=["Id", "Lines.Id"]))
    lines = [[{"Id": n} for n in range(600 * size)] for size in range(4)]
    assert [page["result"] for page in pages] == [
        [{"Id": 0}, {"Id": 1, "Lines": lines[1]}, {"Id": 2, "Lines": lines[2]}],
        [{"Id": 3, "Lines": lines[3]}],
    ]


@virtual
async def test_a_key_of_a_wide_object_is_searched_for_only_once():
    wide = SHAPES["a wide object"](4_000_000)["result"]
    reader = Reader({"result": {**wide, "last.one": "x" * 60_000}})
    page = await reader.call(cursor=(await reader.call("big"))["next_cursor"], path="last.one")
    reader.cache.reset()
    assert "".join(each["result"]["last.one"] for each in await reader.rest(page)) == "x" * 60_000
    assert reader.cache.bytes_read < 6 * PAGE_BYTES


@pytest.mark.parametrize("size", [500_000, 5_000_000])
@pytest.mark.parametrize("shape", SHAPES)
@virtual
async def test_every_page_costs_about_a_page_whatever_the_size_and_shape(shape, size):
    reader = Reader(SHAPES[shape](size))
    page, pages = await reader.call("big"), 1
    while "next_cursor" in page:
        reader.cache.reset()
        page, pages = await reader.call(cursor=page["next_cursor"]), pages + 1
        assert reader.cache.bytes_read < 4 * PAGE_BYTES and reader.cache.calls <= 12
    assert "error" not in page and pages >= size / PAGE_BYTES * 0.8


def test_redis_sends_about_a_page_for_a_page_to_any_replica(start_redis):
    redis, whole = start_redis(), SHAPES["one long list"](3_000_000)

    def bytes_sent():
        return redis.command("INFO")["total_net_output_bytes"]

    async def check():
        async with aclosing(RedisConnection(redis.url, None, assume_durable=False)) as link:
            first, other = (Reader(whole, RedisCache(link, "one", 2**24)) for _ in range(2))
            cursor, before = (await first.call("big"))["next_cursor"], bytes_sent()
            page = await other.call(cursor=cursor, offset=9000)
            assert page["result"]["Row"][:50] == whole["result"]["Row"][9000:9050]
            assert bytes_sent() - before < 4 * PAGE_BYTES
            redis.command("FLUSHALL")
            assert (await other.call(cursor=cursor))["error"] == "result_expired"

    asyncio.run(check())


@pytest.mark.parametrize("entry", [0, 1])
@virtual
async def test_a_result_that_loses_either_entry_in_the_middle_of_a_page_has_expired(entry):
    class Evicting(MemoryCache):
        """Loses one entry before a given read."""

        def __init__(self, reads_left):
            super().__init__(2**24, now)
            self.keys, self.reads_left, self.was_missed = [], reads_left, False

        async def set(self, key, value, seconds):
            self.keys.append(key)
            return await super().set(key, value, seconds)

        async def get(self, key):
            self.reads_left -= 1
            if self.reads_left < 0 and key == self.keys[entry]:
                self.was_missed = True
                return None
            return await super().get(key)

    whole, answers = SHAPES["one long list"](4_000_000), []
    for reads in range(8):
        cache = Evicting(reads)
        reader = Reader(whole, cache)
        page = await reader.call(cursor=(await reader.call("big"))["next_cursor"], offset=5000)
        answers.append(page.get("error") or page["result"]["Row"][:100])
        assert answers[-1] == ("result_expired" if cache.was_missed else whole["result"]["Row"][5000:5100])
    assert answers[1] == "result_expired" != answers[-1]


def cursor_text(*parts):
    return base64.urlsafe_b64encode(json.dumps(parts).encode()).decode()


@virtual
async def test_a_result_that_the_first_release_kept_is_fetched_whole_only_once():
    reader = Reader(None)
    await reader.cache.set(f"result/{digest(['agent', 'name'])}", json.dumps(TABLE).encode(), PAGE_LIFETIME)
    cursor = cursor_text("name", ["result", "Rows", "Row"], [], [1500])
    assert (await reader.call(cursor=cursor, caller="someone else"))["error"] == "result_expired"
    second = await reader.call(cursor=cursor)
    reader.cache.reset()
    pages = await reader.rest(second)
    assert [row for page in pages for row in page["result"]["Rows"]["Row"]] == ROWS[1500:]
    assert reader.cache.bytes_read < json_size(TABLE) / 2


@virtual
async def test_the_first_release_can_follow_a_cursor_of_ours():
    reader = Reader(TABLE)
    page = await reader.call(cursor=(await reader.call("big"))["next_cursor"], offset=7)
    name, path, _, (position,) = json.loads(base64.urlsafe_b64decode(page["next_cursor"] + "=="))
    assert json.loads(await reader.cache.get(f"result/{digest(['agent', name])}")) == TABLE
    assert (path, position) == (["result", "Rows", "Row"], 7 + page["page"][0]["count"])
