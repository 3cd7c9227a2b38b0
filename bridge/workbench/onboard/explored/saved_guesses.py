"""A model's guesses as a file, so that a later run gives the tools the same names."""

from pathlib import Path
from typing import Literal

import pydantic

from bridge.errors import UsageError
from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.guesses import Guess, Guesses


class _Saved(pydantic.BaseModel):
    version: Literal[1] = 1
    names: list[tuple[Place, Guess]]
    code_words: list[tuple[Place, dict[str, str]]]


def guesses_text(guesses: Guesses) -> str:
    words = [(place, dict(each)) for place, each in guesses.code_words.items()]
    return _Saved(names=list(guesses.names.items()), code_words=words).model_dump_json() + "\n"


def guesses_from(file: Path) -> Guesses:
    """Raises `UsageError`."""
    try:
        saved = _Saved.model_validate_json(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"{file} is damaged, or from a newer legacy-bridge: delete it, and use --explore") from error
    return Guesses(names=dict(saved.names), code_words=dict(saved.code_words))
