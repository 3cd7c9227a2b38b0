"""The `[tools.glossary]` table: the user's own synonyms for the search."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def _check_phrase(phrase: str) -> str:
    if not any(each.isalnum() for each in phrase):
        raise ValueError("needs a word, with a letter or a digit")
    if re.search(r"[,;|\n\uff0c\u3001]", phrase):
        raise ValueError(
            'takes one word or phrase in each pair of quotes, as in customer = ["debtor", "sold-to party"]'
        )
    return phrase


def _as_list(value: object) -> object:
    if not value or not isinstance(value, str | list):
        raise ValueError('needs the words that mean the same, as in customer = ["debtor", "sold-to party"]')
    return [value] if isinstance(value, str) else value


_Phrase = Annotated[str, AfterValidator(_check_phrase)]
GlossarySettings = dict[_Phrase, Annotated[list[_Phrase], BeforeValidator(_as_list)]]
