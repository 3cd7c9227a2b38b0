import asyncio
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from bridge.server.paging import json_encoding, result_index
from bridge.server.paging.stored_result import open_encoded
from bridge.server.paging.values import Container, Text
from bridge.testing.loop import run
from harness.large_results import SHAPES

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=3), inner, max_size=6),
    max_leaves=40,
)


@contextmanager
def tiny_limits(run_bytes, at_once, node_bytes, parts):
    """So that small values have runs, nodes and groups."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_encoding, "_RUN_BYTES", run_bytes)
        patch.setattr(json_encoding, "_MAX_VALUES_AT_ONCE", at_once)
        patch.setattr(json_encoding, "_MIN_NODE_BYTES", node_bytes)
        patch.setattr(json_encoding, "_CHARACTERS_PER_VALUE", 1)
        patch.setattr(result_index, "_MAX_PARTS", parts)
        yield patch


async def loaded(value):
    if isinstance(value, Text):
        return await value.characters(0, len(value))
    if not isinstance(value, Container):
        return value
    members = [await value.member(number) for number in range(len(value))]
    plain = {key: await loaded(member) for key, member in members}
    if not value.is_object:
        return list(plain.values())
    assert await value.find(set(plain)) == {key: number for number, key in enumerate(plain)}
    return plain


@given(VALUES, st.integers(1, 20), st.integers(0, 5), st.integers(0, 20), st.integers(2, 4))
def test_the_pieces_make_the_same_json_as_one_go_and_the_index_finds_it_all(value, run_bytes, at_once, node, parts):
    async def check():
        encoded = await json_encoding.encode({"result": value})
        assert encoded.json == to_json({"result": value})
        assert to_json(await loaded(await open_encoded(encoded))) == encoded.json

    with tiny_limits(run_bytes, at_once, node, parts) as patch:
        patch.setattr(json_encoding, "MAX_KEYS_SORTED", parts)
        patch.setattr(json_encoding, "_MAX_MEMBERS_MEASURED", parts)
        run(check())


@pytest.mark.parametrize("shape", SHAPES)
def test_others_get_turns_while_a_large_result_is_encoded(shape):
    async def turns():
        task, count = asyncio.create_task(json_encoding.encode(SHAPES[shape](3_000_000))), 0
        while not task.done():
            await asyncio.sleep(0)
            count += 1
        return count

    assert 10 <= run(turns()) <= 20
