"""Collect the warnings of one reply, counting repeats instead of listing them."""

from collections.abc import Callable, Hashable

from bridge.backends.soap.wsdl.documents import Element, tag_of

_MAX_WARNINGS = 100


class WarningLog:
    def __init__(self) -> None:
        self._sentences: dict[Hashable, str] = {}
        self._counts: dict[Hashable, int] = {}
        self._unlisted = 0

    def note(self, sentence: str) -> None:
        """Warn about the reply as a whole."""
        self._add(sentence, lambda: sentence)

    def at(self, element: Element, kind: Hashable, problem: Callable[[], str]) -> None:
        """Warn about an element. Warnings with the same `kind` are repeats: `problem` is called only for the first."""
        self._add(kind, lambda: f"{_path(element)}: {problem()}")

    def warnings(self) -> list[str]:
        listed = []
        for kind, sentence in self._sentences.items():
            count = self._counts[kind]
            listed.append(sentence if count == 1 else f"{sentence} ({count:,} times)")
        return [*listed, f"There are {self._unlisted:,} more warnings."] if self._unlisted else listed

    def _add(self, kind: Hashable, sentence: Callable[[], str]) -> None:
        if kind in self._counts:
            self._counts[kind] += 1
        elif len(self._counts) < _MAX_WARNINGS:
            self._counts[kind], self._sentences[kind] = 1, sentence()
        else:
            self._unlisted += 1


def excerpt(text: str, length: int = 60) -> str:
    """The start of a text, on one line and in quotes."""
    words = " ".join(text[: length * 4].split())
    return f'"{words}"' if len(words) <= length and len(text) <= length * 4 else f'"{words[:length]}..."'


def _path(element: Element) -> str:
    """The dotted path to an element, without the Envelope, the Body and the wrapper element."""
    names = [tag_of(each) for each in (element, *element.iterancestors())][::-1]
    return ".".join(names[3:] or names[-1:])[-200:]
