"""A whole HTTP reply, as plain data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field


class Headers(Mapping[str, str]):
    """Names match in any case. The values of a repeated header are joined with commas."""

    def __init__(self, fields: Iterable[tuple[str, str]] = ()) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in fields:
            self._values.setdefault(name.lower(), []).append(value)

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def each(self, name: str) -> list[str]:
        """The values apart, for a header such as Set-Cookie, whose own commas would make joining ambiguous."""
        return list(self._values.get(name.lower(), ()))


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    """After decompression."""
    url: str = field(repr=False)
    """After redirects, with its userinfo and query: not for messages."""
    cookies: tuple[str, ...] = field(default=(), repr=False)
    """The value of each Set-Cookie header."""
