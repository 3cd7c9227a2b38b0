"""Finding customers and items by the words that a person would use."""

from dataclasses import dataclass
from typing import Annotated, Literal, cast

from pydantic import Field

from bridge import Legacy, Procedure, Record, ToolError
from tools.credit import Credit, unpaid_by_customer, unpaid_orders
from tools.desk import toolset
from tools.reading.lists import Cursor, Found, Keep, Limit, Reader, collect, number_in
from tools.reading.words import has_as_typed, has_words, longest_number
from tools.results import Customers, Items
from tools.semantics import LIST_CUSTOMERS, LIST_ITEMS

Words = Annotated[str, Field(max_length=200, description="Case, accents, word order and plurals do not matter.")]
Exact = Annotated[bool, Field(description="Find only the text as typed, in any case. That is quicker.")]

_SEARCH_CALLS = 20
"""A search by words is made often, so its budget is small."""

_LOOSE = "loose:"
"""Starts a cursor that is past the rows which have the text as typed."""


@toolset.read
async def find_customers(
    desk: Legacy,
    name: Words = "",
    status: Literal["active", "on_hold", "closed"] | None = None,
    credit: Literal["blocked", "near_limit"] | None = None,
    near_percent: Annotated[int, Field(ge=0, le=100, description="For `near_limit`. The default is 80.")] = 80,
    exact: Exact = False,
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Customers:
    """Find customers by any of name, status and credit; without filters, list them all. `blocked` are those who
    cannot order, for whatever reason. `near_limit` are those who owe at least `near_percent` of their limit, or are
    over it. Both come with exposure, headroom and reasons. For one customer's credit, call get_customer_credit."""
    after = number_in(cursor.removeprefix(_LOOSE))
    search = _Search(LIST_CUSTOMERS, ("name",), name, exact, {"status": status})
    # Asking for one customer's unpaid orders takes two calls, so it is cheaper only while the customers are few.
    are_few = bool(name) or status in ("on_hold", "closed")
    unpaid = await unpaid_by_customer(Reader(desk, 50, max_seconds=12)) if credit and not are_few else None
    reader = Reader(desk, 50, max_seconds=13) if credit else Reader(desk, _SEARCH_CALLS)

    async def with_credit(customer: Record) -> Record | None:
        customer_id = customer["customer_id"]
        figures = Credit.of(
            customer, await unpaid_orders(reader, customer_id) if unpaid is None else unpaid[customer_id]
        )
        if credit == "blocked" and figures.can_order:
            return None
        if credit == "near_limit" and figures.exposure * 100 < figures.credit_limit * near_percent:
            return None
        return customer | {key: getattr(figures, key) for key in ("exposure", "headroom", "can_order", "reasons")}

    found = await search.run(reader, cursor, after, limit, with_credit if credit else None)
    return cast(Customers, {"customers": found.rows, **found.continuation})


@toolset.read
async def find_items(
    desk: Legacy, query: Words = "", exact: Exact = False, limit: Limit = 20, cursor: Cursor = ""
) -> Items:
    """Find items, with their price and stock, by their id or by words of their description, such as "12mm ropes";
    without a query, list them all."""
    search = _Search(LIST_ITEMS, ("item_id", "description"), query, exact, {})
    found = await search.run(Reader(desk, _SEARCH_CALLS), cursor, cursor.removeprefix(_LOOSE) or None, limit)
    return cast(Items, {"items": found.rows, **found.continuation})


@dataclass(frozen=True)
class _Search:
    """First the rows that have the text as typed, which the order system finds, and then those that have its words.

    A hit of the first kind does not end the search, or "nautica" would find Nautica and hide Náutica.
    """

    procedure: Procedure
    fields: tuple[str, ...]
    typed: str
    exact: bool
    filters: Record

    async def run(self, reader: Reader, cursor: str, after: object, limit: int, keep: Keep | None = None) -> Found:
        if cursor.startswith(_LOOSE):
            return await self._by_words(reader, after, limit, keep)
        entries = reader.entries(self.procedure, after, text=self.typed or None, **self.filters)
        found = await collect(reader, entries, limit, keep)
        is_an_id = any(row.get("item_id") == self.typed.upper() for row in found.rows)
        if found.next_cursor or self.exact or is_an_id or len(self.typed) < 2:
            return found
        if len(found.rows) == limit:
            return Found(found.rows, _LOOSE)
        try:
            rest = await self._by_words(reader, None, limit - len(found.rows), keep)
        except ToolError as error:  # such as another customer's damaged record, which must not hide these
            if not found.rows:
                raise
            note = f"These have the text as typed. The search for other spellings failed: {error.meaning}"
            return Found(found.rows, stopped_early=f"{note} {error.remediation}")
        return Found(found.rows + rest.rows, rest.next_cursor, rest.stopped_early)

    async def _by_words(self, reader: Reader, after: object, limit: int, keep: Keep | None) -> Found:
        async def if_new_match(row: Record) -> Record | None:
            texts = [row[field] or "" for field in self.fields]
            if any(has_as_typed(text, self.typed) for text in texts) or not has_words(" ".join(texts), self.typed):
                return None
            return await keep(row) if keep else row

        entries = reader.entries(self.procedure, after, text=longest_number(self.typed), **self.filters)
        found = await collect(reader, entries, limit, if_new_match)
        return Found(found.rows, _LOOSE + found.next_cursor if found.next_cursor else None, found.stopped_early)
