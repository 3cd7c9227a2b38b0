"""Read a function's summary and its parameters' descriptions from a Sphinx, Google, NumPy or Epytext docstring."""

import re
from dataclasses import dataclass, field

import docstring_parser

_END_OF_SUMMARY = re.compile(r"(?im)^ *(>>>|(examples?|usage|see also|references|notes?):* *$)")
_SPHINX_TYPE = re.compile(r"^ *:type +(\w+): *(.+)", re.MULTILINE)
"""The library drops a `:type x:` that has no `:param x:`."""
_MAX_NOTE = 600
_MAX_SUMMARY = 1200


@dataclass(slots=True)
class Docstring:
    """`notes` and `types` hold what the docstring says of each parameter, by its name."""

    summary: str
    notes: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)


def read_docstring(text: str) -> Docstring:
    text = text.encode(errors="replace").decode()  # a lone surrogate could not be stored or sent
    text = re.sub(r"\n *(?=:[\w:]+:`)", " ", text)  # a line that starts with :class:`X` would be read as a field
    try:
        # The library dedents all lines but the first, which would flatten a section that starts there.
        parsed = docstring_parser.parse(f"\n{text}")
    except (docstring_parser.ParseError, IndexError):  # the latter for a field without a name, such as `: :`
        return Docstring(_summary(text))
    docstring = Docstring(_summary(parsed.description or ""), types=dict(_SPHINX_TYPE.findall(text)))
    for parameter in parsed.params:
        name = parameter.arg_name.strip("*\\`")
        docstring.notes.setdefault(name, " ".join((parameter.description or "").split())[:_MAX_NOTE])
        docstring.types.setdefault(name, parameter.type_name or "")
    return docstring


def _summary(description: str) -> str:
    """The prose before any example, on one line and without the underlines of headings."""
    lines = _END_OF_SUMMARY.split(description)[0].splitlines()
    prose = " ".join(line for line in lines if line.strip(" =-~"))
    return " ".join(prose.split())[:_MAX_SUMMARY].removesuffix("::")
