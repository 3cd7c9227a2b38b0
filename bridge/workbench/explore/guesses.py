"""What a language model proposes for the fields and operations that were explored. None of it is evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bridge.workbench.explore.findings import Place


@dataclass(frozen=True, slots=True)
class Guess:
    name: str
    """Matches `[a-z][a-z0-9_]*`, has at most 40 characters, and is no keyword of Python."""
    meaning: str
    """One line of printable text, perhaps empty. It is untrusted, and may quote business data."""


@dataclass(frozen=True, kw_only=True)
class Guesses:
    """Show each as a model's guess, and let none decide whether an operation reads, writes or is safe to retry."""

    names: Mapping[Place, Guess] = field(default_factory=dict)
    """For fields, and under `Place(operation)` for operations. The places of one column share a guess.

    No two operations have one name. Two columns may.
    """
    code_words: Mapping[Place, Mapping[str, str]] = field(default_factory=dict)
    """For the place of a `CodeFinding`, a word for some of its values, by `str(value)`.

    The words of one place differ, and have the form of a name.
    """
    warnings: Sequence[str] = ()
