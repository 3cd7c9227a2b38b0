"""XSD regular expressions: match a text against one, or generate texts that match."""

import math
import re
import string
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, TypeAlias

from bridge.contract.values.lexical import InvalidValue

if TYPE_CHECKING:
    import regex

_Branches: TypeAlias = "list[list[tuple[str | _Branches, int, int | None]]]"
"""A parsed pattern: its alternatives, each a list of (atom or group, fewest repeats, most repeats)."""

_ESCAPE = r"\\[pP]\{[^}]*\}|\\."
_CHARACTER_CLASS = r"\[(?:\\.|[^\]\\])*\]+"  # a subtraction, such as [a-z-[aeiou]], ends in several brackets
_ATOM_AND_QUANTIFIER = re.compile(rf"({_ESCAPE}|{_CHARACTER_CLASS}|.)([?*+]|\{{\d+,?\d*\}})?", re.DOTALL)
_SHORT_QUANTIFIERS = {"": (1, 1), "?": (0, 1), "*": (0, None), "+": (1, None)}
_PREFERRED_ALPHABETS = (string.ascii_uppercase, string.digits, string.ascii_lowercase, string.punctuation + " ")
_SAMPLE_COUNT = 400
_BASE_SECONDS = 0.2
_SECONDS_PER_TEXT = 20e-6
_SECONDS_PER_CHARACTER = 1e-6
_MAX_SECONDS = 1.0
_MAX_UNROLLED_SIZE = 200_000


class PatternTooCostly(InvalidValue):
    """A text could not be checked against a pattern in time. The message follows the field's name."""


class PatternBudget:
    """The CPU time that the patterns of one call or one reply share, so that many slow values cost one time-out.

    It grows a little with each text, so that long or many texts still pass a pattern that does not backtrack.
    With `on_unchecked`, a text that cannot be checked in time calls that function and passes.
    """

    def __init__(self, on_unchecked: Callable[[], None] | None = None) -> None:
        self._on_unchecked = on_unchecked
        self._allowed = _BASE_SECONDS
        self._spent = 0.0

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Charge every `matches` in the block to this budget."""
        token = _current_budget.set(self)
        try:
            yield
        finally:
            _current_budget.reset(token)

    def matches(self, pattern: str, text: str) -> bool:
        try:
            return self._match_in_time(pattern, text)
        except PatternTooCostly:
            if self._on_unchecked is None:
                raise
            self._on_unchecked()
            return True

    def _match_in_time(self, pattern: str, text: str) -> bool:
        compiled = _compile(pattern)
        if compiled is None:
            return True
        self._allowed += _SECONDS_PER_TEXT + len(text) * _SECONDS_PER_CHARACTER
        seconds_left = min(self._allowed, _MAX_SECONDS) - self._spent
        if seconds_left > 0:
            started = time.thread_time()
            try:
                # The time-out counts the CPU time of the whole process, so other threads must not run meanwhile.
                return compiled.fullmatch(text, concurrent=False, timeout=seconds_left) is not None
            except TimeoutError:
                self._spent = math.inf
            finally:
                self._spent += time.thread_time() - started
        raise PatternTooCostly(f"could not be checked against {pattern} in time; send shorter or fewer texts")


_current_budget: ContextVar[PatternBudget | None] = ContextVar("pattern_budget", default=None)


def matches(pattern: str, text: str) -> bool:
    """Raises `PatternTooCostly`. A pattern that is not valid XSD matches everything: only the backend can judge."""
    budget = _current_budget.get() or PatternBudget()
    return budget.matches(pattern, text)


def samples(pattern: str, length: int) -> Iterator[str]:
    """Texts built from the pattern, always the same ones; the later ones try harder to reach `length`."""
    try:
        if _compile(pattern) is None:
            return
    except PatternTooCostly:
        return
    branches = _parse(pattern)
    random = Random(0)
    for attempt in range(_SAMPLE_COUNT):
        spare_repeats = [max(length, 1) if attempt % 2 else attempt // 8]
        yield _sample(branches, random, spare_repeats)


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> "regex.Pattern[str] | None":
    """None for a pattern that is not valid XSD. Raises `PatternTooCostly`."""
    import regex  # both are slow to import, and few calls need them
    from elementpath.regex import RegexError, translate_pattern

    try:
        with warnings.catch_warnings(action="ignore"):
            python = translate_pattern(pattern, back_references=False, lazy_quantifiers=False, anchors=False)
            if _unrolled_size(_parse(pattern)) > _MAX_UNROLLED_SIZE:
                raise PatternTooCostly(f"cannot be checked, because the pattern {pattern} demands too many repeats")
            return regex.compile(python)
    except (RegexError, regex.error, OverflowError, RecursionError):
        return None


def _unrolled_size(atom: "str | _Branches") -> int:
    """The atoms in the compiled pattern. `regex` copies an atom for each required repeat, with no limit on memory."""
    if isinstance(atom, str):
        return 1
    return sum(max(least, 1) * _unrolled_size(inner) for branch in atom for inner, least, _ in branch)


def _parse(pattern: str) -> _Branches:
    """Parse a pattern that is known to be valid."""
    open_groups: list[_Branches] = [[[]]]
    for token, quantifier in _ATOM_AND_QUANTIFIER.findall(pattern):
        if token == "(":
            open_groups.append([[]])
        elif token == "|":
            open_groups[-1].append([])
        else:
            atom = open_groups.pop() if token == ")" else token
            open_groups[-1][-1].append((atom, *_repeat_bounds(quantifier)))
    return open_groups[0]


def _repeat_bounds(quantifier: str) -> tuple[int, int | None]:
    if quantifier in _SHORT_QUANTIFIERS:
        return _SHORT_QUANTIFIERS[quantifier]
    bounds = quantifier.strip("{}").split(",")
    return int(bounds[0]), int(bounds[-1]) if bounds[-1] else None


def _sample(branches: _Branches, random: Random, spare_repeats: list[int]) -> str:
    """One random text. `spare_repeats` is a shared counter of the optional repeats that may still be added."""
    text = []
    for atom, least, most in random.choice(branches):
        room = spare_repeats[0] if most is None else min(spare_repeats[0], most - least)
        extra = random.choice((room, room, random.randint(0, room)))
        spare_repeats[0] -= extra
        for _ in range(min(least + extra, 10_000)):
            text.append(
                random.choice(_matching_characters(atom))
                if isinstance(atom, str)
                else _sample(atom, random, spare_repeats)
            )
    return "".join(text)


@lru_cache(maxsize=1024)
def _matching_characters(atom: str) -> str:
    if len(atom) == 1 and atom != ".":
        return atom
    for letters in _PREFERRED_ALPHABETS:
        fitting = "".join(letter for letter in letters if matches(atom, letter))
        if fitting:
            return fitting
    others = chain("\t\n\r", map(chr, range(0xA0, 0xD800)))
    return next((letter for letter in others if matches(atom, letter)), "?")
