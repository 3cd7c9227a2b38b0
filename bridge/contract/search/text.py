"""Split names and texts into words, and reduce words to their stems."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import TypeAlias

from bridge.contract.keys import without_accents

Phrase: TypeAlias = tuple[str, ...]
"""One or more words in a row."""


def words(text: str) -> list[str]:
    """The words of a name or a text, in lower case: `getXMLData_v2` is get, xml, data, v and 2."""
    plain = text if text.isascii() else without_accents(text)
    found = re.findall(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+", plain)
    return [word.lower() for word in found]


def stems(vocabulary: Iterable[str]) -> dict[str, str]:
    """The stem of each word, from the Porter tokenizer of SQLite's FTS5: `ship` for `shipped` and `shipping`."""
    listed = list(set(vocabulary))
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize=porter)")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(listed))
        found = dict(db.execute("SELECT doc, term FROM stems"))
    return {word: found.get(row, word) if word.isascii() else word for row, word in enumerate(listed)}


def singular(word: str) -> str:
    """A form that an English noun shares with its plural. Unlike a stem, it keeps `customer` apart from `custom`."""
    return re.sub(r"(ies|es|s|e|y)$", "", word)
