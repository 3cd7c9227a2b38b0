"""Walk a JSON file that is too large for memory, with `json` decoding one member at a time."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from bridge.errors import Json

_CHUNK = 1024 * 1024
_SIGN = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder(strict=False)


class JsonStream:
    """Each method raises `ValueError`, with a clause about what is at `line`."""

    def __init__(self, file: TextIO, max_value: int) -> None:
        """`max_value` is the most characters of a value that is decoded whole."""
        self._file = file
        self._max_value = max_value
        self._text = ""
        self._at = 0
        self._lines_dropped = 0

    @property
    def line(self) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at) + 1

    def peek(self) -> str:
        """The next character that is no blank. Empty at the end of the file."""
        while not (found := _SIGN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller reads each value before it asks for another key."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._broken()
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[Json]:
        """The items of the array that comes next."""
        for _ in self._members("[", "]"):
            yield self.value()

    def value(self) -> Json:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if len(self._text) - self._at > self._max_value:
                    raise ValueError(f"this is not JSON, or an entry of over {self._max_value:,} characters") from None
                if not self._read_more():
                    self._at = error.pos
                    raise self._broken() from None
            except RecursionError:
                raise ValueError("this is nested too deeply to read") from None
            except ValueError:
                raise ValueError("a number has too many digits") from None
            else:
                if end + 2 < len(self._text) or not self._read_more():  # a number may go on in the next chunk
                    self._at = end
                    return value

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._take(",")
                yield
        self._take(closing)

    def _take(self, sign: str) -> None:
        if self.peek() != sign:
            raise self._broken()
        self._at += 1

    def _broken(self) -> ValueError:
        return ValueError("the JSON is broken or cut off here; export the file again")

    def _read_more(self) -> bool:
        """At least doubles what is not yet decoded, so that a long value is not parsed over and over."""
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._lines_dropped += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
