"""Comparing what was typed with a name, forgiving case, accents, word order and plurals."""

import re
import unicodedata

from anyascii import anyascii

_SHORTEST_PART = 3
"""A shorter word, such as "mm", must be a whole word of the name."""


def has_as_typed(name: str, typed: str) -> bool:
    """The order system's own test, which forgives only case."""
    return unicodedata.normalize("NFC", typed.casefold()) in unicodedata.normalize("NFC", name.casefold())


def has_words(name: str, typed: str) -> bool:
    """Whether each typed word is in the name: "12mm ropes" is in "Polyester rope, 12 mm"."""
    parts = [part for word in _words(name) for part in word]
    words = [word for word in _words(typed) if word != ["and"]]
    return bool(words) and all(_has_word(parts, word) for word in words)


def longest_number(typed: str) -> str | None:
    """Digits have no accents or plurals, so any name that has the words has this text too."""
    return max((part for word in _words(typed) for part in word if part.isdigit()), key=len, default=None)


def _words(text: str) -> list[list[str]]:
    """Each word in plain letters, split where letters meet digits: "Ø 08mm" is [["o"], ["8", "mm"]]."""
    plain = anyascii(text).lower().replace("'", "")
    words = [re.findall("[a-z]+|[0-9]+", word) for word in re.findall("[a-z0-9]+", plain)]
    return [[part.lstrip("0") or "0" for part in word] for word in words]


def _has_word(parts: list[str], word: list[str]) -> bool:
    first = word[0]
    if len(word) == 1 and first.isalpha() and len(first) >= _SHORTEST_PART:
        return any(first in part or _root(first) in _root(part) for part in parts)
    return any(parts[start : start + len(word)] == word for start in range(len(parts)))


def _root(word: str) -> str:
    """The English singular, with "ue" as "u" and so on, since Müller is also typed Mueller."""
    singular = re.sub("(?<=..)ies$", "y", word)
    singular = re.sub("(?<=ss|ch|sh|.x)es$|(?<=..[^s])s$", "", singular)
    return re.sub("(?<=[aou])e(?=.)", "", singular)
