"""A docstring's account of a function and of its parameters, in Sphinx, Google, NumPy or Epytext style."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

_SECTION = re.compile(
    r"(args|arguments|parameters|params|keyword arg\w*|returns?|yields?|raises|examples?|usage|see also"
    r"|references|notes?):*|>>>.*|[:@]\w+[^:]*:(?!`).*",
    re.IGNORECASE,
)
_FIELD = re.compile(r"[:@](param|parameter|arg|keyword|type) +(?:(?P<type>[^:]+) +)?\**(?P<name>\w+) *: *(?P<text>.*)")
_GOOGLE = re.compile(r"[-* ]*`*(?P<name>\w+)`* *(?:\((?P<type>[^)]*)\) *)?(?::|--?)(?: +(?P<text>.*))?")
_NUMPY = re.compile(r"\**(?P<name>\w+) +: +(?P<type>.+)")
_LONGEST = 600


@dataclass(slots=True)
class Docstring:
    summary: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)


def read_docstring(text: str, parameters: Collection[str]) -> Docstring:
    lines = text.encode(errors="replace").decode().splitlines()
    end = next((number for number, line in enumerate(lines) if _SECTION.fullmatch(line.strip())), len(lines))
    prose = " ".join(line for line in lines[:end] if line.strip(" =-~"))
    found = Docstring(" ".join(prose.split())[: 2 * _LONGEST].removesuffix("::"))
    for number, line in enumerate(lines[end:], end):
        entry = _FIELD.fullmatch(line.strip()) or _NUMPY.fullmatch(line.strip()) or _GOOGLE.fullmatch(line.strip())
        if not entry or entry["name"] not in parameters:
            continue
        said = " ".join([entry.groupdict().get("text") or "", *_continuation(lines, number)]).strip()
        if entry.re is _FIELD and entry[1] == "type":
            found.types.setdefault(entry["name"], said)
            continue
        found.notes.setdefault(entry["name"], said[:_LONGEST])
        if entry["type"]:
            found.types.setdefault(entry["name"], entry["type"])
    return found


def _continuation(lines: list[str], number: int) -> list[str]:
    following = []
    for line in lines[number + 1 :]:
        if not line.strip() or _indent(line) <= _indent(lines[number]):
            break
        following.append(line.strip())
    return following


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
