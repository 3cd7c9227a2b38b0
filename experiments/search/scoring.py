"""The model-labelled questions, their split, and how a search is scored on them."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path

from bridge.contract.search import SearchIndex

_FOLDER = Path(__file__).parent / "questions"
_SEED = 16


@dataclass(frozen=True)
class Question:
    contract: str
    text: str
    answers: frozenset[str]
    """The operations that answer it. Finding any one of them counts."""


def question_sets() -> dict[str, list[Question]]:
    """The questions by the name of their set. Of the first file, the third with the lowest seeded digests is apart."""
    first = sorted(_read("first.tsv"), key=lambda each: hashlib.sha256(f"{_SEED} {each.text}".encode()).digest())
    third = len(first) // 3
    later = {name: _read(f"{name}.tsv") for name in ("second", "third", "fourth", "fifth")}
    return {"tuning": first[third:], "kept-aside": first[:third], **later}


def rank(index: SearchIndex, question: Question) -> int | None:
    """The place of the first right operation in the results, from 1. None if it is not among them."""
    found = enumerate(index.search(question.text), 1)
    return next((place for place, name in found if name in question.answers), None)


def _read(name: str) -> list[Question]:
    with (_FOLDER / name).open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [Question(row["contract"], row["question"], frozenset(row["answers"].split())) for row in rows]
