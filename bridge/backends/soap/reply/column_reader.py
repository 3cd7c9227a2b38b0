"""Reading a run of like rows by column, which leaves the walk over their cells to libxml2.

It knows one case: a cell that is plain text and fits its type. Any other cell goes to the decoder, and so does the
whole run if a row holds anything but its declared cells, once each.
"""

import re
from collections.abc import Callable
from typing import Any

from lxml import etree

from bridge.backends.soap.reply.type_lookup import FieldLookup, RecordLookup
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract import keys
from bridge.contract.values.lexical import InvalidValue
from bridge.errors import Json

_ROWS = "*[position() < last()]"  # the last is still being parsed
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_WIDEST = 100  # each column's query passes over all the cells before it
_ABSENT = object()

_CELLS = etree.XPath(f"count({_ROWS}/*)")
_ODD = etree.XPath(
    f"boolean({_ROWS}/@* | {_ROWS}/text()[normalize-space()] | text()[preceding-sibling::*[1]][normalize-space()])"
)
_MARKED = etree.XPath(f"{_ROWS}/*/@*/.. | {_ROWS}/*/*/.. | {_ROWS}/*/text()[2]/..")
"""The cells that are more than one text."""


class Table:
    def __init__(self, shape: RecordLookup) -> None:
        self._shape = shape
        self._columns = [_Column(str(tag), entry) for tag, entry in shape.elements.items()]

    @staticmethod
    def suits(shape: RecordLookup) -> bool:
        return (
            shape.is_object
            and not shape.groups
            and 0 < len(shape.elements) <= _WIDEST
            and shape.required <= {entry.key for entry in shape.elements.values()}
            and all(
                not entry.repeats and _PLAIN_NAME.fullmatch(keys.local_name(str(tag)))
                for tag, entry in shape.elements.items()
            )
        )

    def read(self, parent: Element, decode: Callable[[Element, RecordLookup], Json]) -> list[Json] | None:
        """All the children but the last. None, with nothing decoded, if they are better read one by one."""
        rows = parent[:-1]
        if _ODD(parent) or len(marked := _MARKED(parent)) > len(rows) * len(self._columns) / 4:
            return None
        special = {cell.tag for cell in marked}
        plain = {each: None if each.tag in special else each.values(parent, len(rows)) for each in self._columns}
        cells = {each: each.cells(parent) for each, values in plain.items() if values is None}
        counts = {each.entry.key: len(cells.get(each, rows)) for each in self._columns}
        if sum(counts.values()) != _CELLS(parent) or any(counts[key] < len(rows) for key in self._shape.required):
            return None
        for column, found in cells.items():
            by_row = {cell.getparent(): decode(cell, column.entry.shape) for cell in found}
            plain[column] = [by_row.get(row, _ABSENT) for row in rows]
        present = [each for each in self._columns if counts[each.entry.key]]
        if not present:
            return None
        objects: list[dict[str, Any]] = [self._shape.new_object().__dict__ for _ in rows]
        for column in present:
            key = column.entry.key
            for row, value in zip(objects, plain[column] or (), strict=True):
                if value is not _ABSENT:
                    row[key] = value
        return objects


class _Column:
    def __init__(self, tag: str, entry: FieldLookup) -> None:
        self.tag = tag
        self.entry = entry
        spaces = {"c": space} if (space := keys.namespace_of(tag)) else {}
        path = f"{_ROWS}/{'c:' * bool(spaces)}{keys.local_name(tag)}[1]"
        self.cells = etree.XPath(path, namespaces=spaces)
        self._texts = etree.XPath(f"{path}/text()", namespaces=spaces, smart_strings=False)

    def values(self, parent: Element, rows: int) -> list[Json] | None:
        """None unless every row has a text here that fits. Only for a column with no marked cell."""
        if not (read := self.entry.read) or len(texts := self._texts(parent)) != rows:
            return None
        try:
            if len(distinct := set(texts)) > rows / 2:
                return list(map(read, texts))
            return list(map({text: read(text) for text in distinct}.__getitem__, texts))
        except InvalidValue:
            return None
