"""Follows a list through its pages. A list is whole or an error: it is never cut short, and never goes round."""

import base64
import hashlib
import json
import re
from dataclasses import astuple, dataclass

from bridge.dictionary.codec import Record, as_rows, decode, encode, find
from bridge.dictionary.entries import Procedure
from bridge.errors import InvalidArguments, Json, ToolError

MAX_PAGES = 100_000
MAX_EMPTY_PAGES = 100
"""In a row. A backend that filters after it has cut a page may give an empty one with a token."""

_STUCK = "promises more rows but does not move on to them"


@dataclass
class _Progress:
    """How far a list has been read: all that a cursor must carry."""

    position: Json = None
    """What leads to the next page, as the wire has it. None at the start."""
    rows: int = 0
    total: int = 0
    """The largest that any page gave, since a later page may count only the rows that are left."""
    last_page: str = ""
    """A digest of its rows."""


class Pager:
    """Gives the `values` for each call, and takes its reply. Raises `ToolError`."""

    def __init__(self, procedure: Procedure, values: Record, cursor: str | None = None) -> None:
        if not procedure.pages:
            raise TypeError(f"{procedure.operation} gives no list: use call()")
        self.procedure, self._pages = procedure, procedure.pages
        pages = self._pages
        if pages.size_argument and values.get(pages.size_argument) is not None:
            raise TypeError(f"{pages.size_argument} of {procedure.operation} is set by its Pages")
        self._values = {**values, pages.size_argument: pages.size} if pages.size_argument else values
        self._argument = next((way[0] for way in (pages.after, pages.offset, pages.number, pages.token) if way), None)
        self._progress = self._parse(cursor) if cursor else _Progress()
        self._positions = {str(self._progress.position)} if cursor else set()
        self._digests = {self._progress.last_page}
        self._count = self._empty_in_a_row = 0
        self.has_more = True

    def values(self) -> Record:
        """The business values that fetch the next page."""
        if not self._argument:
            if self._count:
                raise self._broken("promises more rows, and nothing is declared that fetches them")
            return self._values
        return {**self._values, self._argument: self._current()}

    def take(self, reply: Json, warnings: list[str]) -> list[Record]:
        """The new rows of a page."""
        pages, progress = self._pages, self._progress
        page = rows = as_rows(find(reply, pages.rows))
        if pages.repeats_key and page and str(self._decoded_key(self._key_of(page[0]))) == str(self._current()):
            rows = page[1:]
        self._count += 1
        if rows and self._argument:
            progress.last_page = _digest(page)
            if progress.last_page in self._digests:
                raise self._broken(_STUCK)
            self._digests.add(progress.last_page)
        progress.rows += len(rows)
        self.has_more = self._says_more(reply, len(page), len(rows))
        if self.has_more and self._argument:
            self._move_on(reply, rows)
        return [decode(self.procedure.gives, row, warnings) for row in rows]

    def cursor(self) -> str:
        """A text from which another `Pager` goes on."""
        self.values()  # raises if there is no way on
        text = json.dumps([self._list_digest(), *astuple(self._progress)], separators=(",", ":"))
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    def _current(self) -> object:
        """The value of the argument that moves on. A tool may give the first one itself."""
        position, counter = self._progress.position, self._pages.offset or self._pages.number
        if position is not None:
            return self._decoded_key(position) if self._pages.after else position
        given = self._values.get(self._argument or "")
        return counter[1] if counter and given is None else given

    def _says_more(self, reply: Json, page_rows: int, new_rows: int) -> bool:
        pages = self._pages
        if pages.more:
            flag = find(reply, pages.more[0])
            if flag is None:
                raise self._broken("does not say whether more rows follow")
            return _is_same(flag, pages.more[1])
        if pages.total:
            return self._is_short_of_total(find(reply, pages.total), new_rows)
        if end := pages.until or (pages.token and (pages.token[1], None)):
            sign = find(reply, end[0])
            return not (_is_blank(sign) or (end[1] is not None and _is_same(sign, end[1])))
        return bool(pages.size and new_rows and page_rows >= pages.size)

    def _is_short_of_total(self, total: Json, new_rows: int) -> bool:
        progress = self._progress
        if _is_blank(total) and not (new_rows or progress.rows):
            return False
        if not re.fullmatch(r"[0-9]{1,18}", str(total).strip()):
            raise self._broken("does not say how many rows there are")
        progress.total = max(progress.total, int(total))
        if new_rows:
            return progress.rows != progress.total  # more rows than it counts prove nothing about the end
        started_within = self._values.get(self._argument or "") is not None
        return progress.rows < int(total) and not started_within

    def _move_on(self, reply: Json, rows: list[Json]) -> None:
        pages = self._pages
        self._empty_in_a_row = 0 if rows else self._empty_in_a_row + 1
        if self._empty_in_a_row > (MAX_EMPTY_PAGES if pages.token else 0):
            raise self._broken(_STUCK)
        if self._count >= MAX_PAGES:
            raise self._broken(f"still promises more rows after {MAX_PAGES:,} pages")
        if pages.after:
            position = self._key_of(rows[-1])
        elif pages.token:
            position = find(reply, pages.token[1])
        else:
            position = int(str(self._current())) + (len(rows) if pages.offset else 1)
        if position is None or (pages.token and _is_blank(position)) or str(position) in self._positions:
            raise self._broken(_STUCK)
        self._positions.add(str(position))
        self._progress.position = position

    def _key_place(self) -> str:
        name = self._pages.after[1] if self._pages.after else None
        for place, field in self.procedure.gives.items():
            if field.name == name:
                return place
        raise TypeError(f"the rows of {self.procedure.operation} have no field {name}")

    def _key_of(self, row: Json) -> Json:
        return find(row, self._key_place())

    def _decoded_key(self, raw: Json) -> object:
        field = self.procedure.gives[self._key_place()]
        key = decode({"": field}, raw, [])[field.name]
        if key is None:  # sending none would start the list again
            raise self._broken(_STUCK)
        return key

    def _list_digest(self) -> str:
        return _digest([self.procedure.operation, encode(self.procedure, self._values)])

    def _parse(self, cursor: str) -> _Progress:
        try:
            parts = json.loads(base64.urlsafe_b64decode(cursor.strip() + "=="))
        except (ValueError, RecursionError):
            parts = None
        is_counted = self._pages.offset or self._pages.number
        match parts:
            case [str(made_for), str() | int() | float() as position, int(rows), int(total), str(last_page)]:
                if made_for == self._list_digest() and (isinstance(position, int) or not is_counted):
                    return _Progress(position, rows, total, last_page)
        problem = (
            "cursor: needs the last call's cursor exactly as given, and the same other arguments; on a result with a "
            "`page` key, that is `tool_cursor`, and `next_cursor` is for read_result"
        )
        raise InvalidArguments([problem])

    def _broken(self, problem: str) -> ToolError:
        meaning = f"The reply of {self.procedure.operation} {problem}, so the list cannot be trusted to be whole."
        return ToolError("bad_reply", meaning, "Tell whoever runs the backend.")


def _is_blank(value: Json) -> bool:
    return value is None or not str(value).strip()


def _is_same(value: Json, declared: Json) -> bool:
    """Whatever the contract made of it: 1 is "1", and true is "TRUE"."""
    return bool(value == declared) or str(value).strip().lower() == str(declared).strip().lower()


def _digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
