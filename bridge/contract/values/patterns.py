"""XSD regular expressions: whether a text matches one, and texts that do."""

import re
import string
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from random import Random
from typing import TypeAlias

_Branches: TypeAlias = "list[list[tuple[str | _Branches, int, int | None]]]"

_QUANTIFIER = re.compile(r"[?*+]|\{(\d+)(,(\d*))?\}")
_ESCAPE = re.compile(r"\\[pP]\{[^}]*\}|\\.", re.DOTALL)
_READABLE = (string.ascii_uppercase, string.digits, string.ascii_lowercase, string.punctuation + " ")
_ATTEMPTS = 400


def matches(pattern: str, text: str) -> bool:
    """A pattern that is not valid XSD matches everything: the backend is then the only judge."""
    if (compiled := _compile(pattern)) is None:
        return True
    if treacherous := _treacherous(pattern):
        return len(text) in _ends(treacherous, text, {0})
    return compiled.fullmatch(text) is not None


def samples(pattern: str, length: int) -> Iterator[str]:
    """Texts built from the pattern, always the same ones; the later ones try harder to reach `length`."""
    if _compile(pattern) is None:
        return
    branches, _ = _parse(pattern, 0)
    random = Random(0)
    for attempt in range(_ATTEMPTS):
        spare = [max(length, 1) if attempt % 2 else attempt // 8]
        yield _sample(branches, random, spare)


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> re.Pattern[str] | None:
    from elementpath.regex import RegexError, translate_pattern  # slow to import, and few calls need it

    try:
        with warnings.catch_warnings(action="ignore"):
            python = translate_pattern(pattern, back_references=False, lazy_quantifiers=False, anchors=False)
            return re.compile(python)
    except (RegexError, re.error, OverflowError, RecursionError):
        return None


@lru_cache(maxsize=4096)
def _treacherous(pattern: str) -> "_Branches | None":
    """The parsed pattern if it is like `(\\w+ ?)*`, on which `re` can take for ever and hold up the whole process."""
    branches, _ = _parse(pattern, 0)
    groups = [(branches, False)]
    for group, repeated in groups:
        pieces = [piece for branch in group for piece in branch]
        if repeated and (len(group) > 1 or any(least != most for _, least, most in pieces)):
            return branches
        groups += [(atom, repeated or most is None or most > 3) for atom, _, most in pieces if isinstance(atom, list)]
    return None


def _ends(atom: "str | _Branches", text: str, starts: set[int]) -> set[int]:
    """Where a match that begins at any of `starts` can end. Following all ways at once needs no backtracking."""
    if isinstance(atom, str):
        return {at + 1 for at in starts if at < len(text) and matches(atom, text[at])}
    found: set[int] = set()
    for branch in atom:
        reached = starts
        for inner, least, most in branch:
            for _ in range(min(least, len(text) + 1)):
                reached = _ends(inner, text, reached)
            newest, reached = reached, set(reached)
            for _ in range(len(text) if most is None else most - least):
                if not (newest := _ends(inner, text, newest) - reached):
                    break
                reached |= newest
        found |= reached
    return found


def _parse(pattern: str, at: int) -> tuple[_Branches, int]:
    branches: _Branches = [[]]
    while at < len(pattern) and pattern[at] != ")":
        if pattern[at] == "|":
            branches.append([])
            at += 1
            continue
        atom: str | _Branches
        if pattern[at] == "(":
            atom, end = _parse(pattern, at + 1)
            end += 1
        else:
            end = _end_of_atom(pattern, at)
            atom = pattern[at:end]
        quantifier = _QUANTIFIER.match(pattern, end)
        branches[-1].append((atom, *_bounds(quantifier)))
        at = quantifier.end() if quantifier else end
    return branches, at


def _end_of_atom(pattern: str, at: int) -> int:
    depth = 0
    while at < len(pattern):
        if escape := _ESCAPE.match(pattern, at):
            at = escape.end()
        else:
            depth += {"[": 1, "]": -1}.get(pattern[at], 0)
            at += 1
        if depth <= 0:
            break
    return at


def _bounds(quantifier: re.Match[str] | None) -> tuple[int, int | None]:
    if quantifier is None:
        return 1, 1
    if quantifier[1] is None:
        return int(quantifier[0] == "+"), 1 if quantifier[0] == "?" else None
    if quantifier[2] is None:
        return int(quantifier[1]), int(quantifier[1])
    return int(quantifier[1]), int(quantifier[3]) if quantifier[3] else None


def _sample(branches: _Branches, random: Random, spare: list[int]) -> str:
    """`spare` holds how many optional repeats are still to be spent."""
    text = []
    for atom, least, most in random.choice(branches):
        room = spare[0] if most is None else min(spare[0], most - least)
        extra = random.choice((room, room, random.randint(0, room)))
        spare[0] -= extra
        for _ in range(min(least + extra, 10_000)):
            text.append(random.choice(_letters(atom)) if isinstance(atom, str) else _sample(atom, random, spare))
    return "".join(text)


@lru_cache(maxsize=1024)
def _letters(atom: str) -> str:
    if len(atom) == 1 and atom != ".":
        return atom
    for letters in _READABLE:
        if fitting := "".join(letter for letter in letters if matches(atom, letter)):
            return fitting
    others = chain("\t\n\r", map(chr, range(0xA0, 0xD800)))
    return next((letter for letter in others if matches(atom, letter)), "?")
