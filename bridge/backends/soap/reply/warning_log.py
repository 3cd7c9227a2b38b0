"""The warnings of one reply, with those that repeat summed up."""

from collections.abc import Callable, Hashable

from bridge.backends.soap.wsdl.documents import Element, tag_of

_MOST = 100


class WarningLog:
    def __init__(self) -> None:
        self._sentences: dict[Hashable, str] = {}
        self._counts: dict[Hashable, int] = {}
        self._unlisted = 0

    def note(self, sentence: str) -> None:
        self._add(sentence, lambda: sentence)

    def at(self, element: Element, kind: Hashable, problem: Callable[[], str]) -> None:
        """`kind` tells a repeat from a new problem. Only the first of each kind is put into words."""
        self._add(kind, lambda: f"{_path(element)}: {problem()}")

    def warnings(self) -> list[str]:
        listed = [
            sentence if (count := self._counts[kind]) == 1 else f"{sentence} ({count:,} times)"
            for kind, sentence in self._sentences.items()
        ]
        return [*listed, f"There are {self._unlisted:,} more warnings."] if self._unlisted else listed

    def _add(self, kind: Hashable, sentence: Callable[[], str]) -> None:
        if kind in self._counts:
            self._counts[kind] += 1
        elif len(self._counts) < _MOST:
            self._counts[kind], self._sentences[kind] = 1, sentence()
        else:
            self._unlisted += 1


def excerpt(text: str, length: int = 60) -> str:
    words = " ".join(text[: length * 4].split())
    return f'"{words}"' if len(words) <= length and len(text) <= length * 4 else f'"{words[:length]}..."'


def _path(element: Element) -> str:
    names = [tag_of(each) for each in (element, *element.iterancestors())][::-1]
    return ".".join(names[3:] or names[-1:])[-200:]
