"""A list that the backend gives in pages is whole, or an error."""

from dataclasses import replace

import pytest

from bridge import Legacy, Toolset
from tests.virtual_desk import Desk, virtual
from tools.semantics import DICTIONARY, LIST_ITEMS


async def count(items, **paging):
    toolset = Toolset("lists", DICTIONARY)

    @toolset.read
    async def count_items(desk: Legacy) -> dict:
        """Counts them."""
        return {"count": len(await desk.rows(replace(LIST_ITEMS, pages=replace(LIST_ITEMS.pages, **paging))))}

    desk = Desk(toolset)
    desk.system.query("DELETE FROM T_ITM")
    for number in range(items):
        desk.system.query("INSERT INTO T_ITM VALUES (?, 'A', 1, 1)", f"I{number:02}")
    return await desk.call("count_items")


@virtual
async def test_rows_come_from_every_page():
    assert await count(25) == {"count": 25}


@virtual
async def test_a_list_that_fits_one_page_needs_no_way_to_continue():
    assert await count(10, after=None) == {"count": 10}


@pytest.mark.parametrize(
    ("paging", "flaw"),
    [
        ({"after": None}, "nothing is declared"),
        ({"after": ("after", "description")}, "does not move on"),
        ({"more": ("NO_SUCH_FLAG", "Y")}, "does not say whether"),
    ],
)
@virtual
async def test_a_list_that_cannot_be_read_to_its_end_is_not_passed_off_as_whole(paging, flaw):
    answer = await count(25, **paging)
    assert answer.get("error") == "bad_reply"
    assert flaw in answer["meaning"]
