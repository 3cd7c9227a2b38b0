"""Values of simple types: parse them with their facets, normalise a caller's, and describe them in words."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import TypeAlias, TypeGuard

from bridge.contract.model import Kind, ListOf, OneOf, Scalar, Type
from bridge.contract.values.coercion import to_lexical
from bridge.contract.values.lexical import BLANKS, InvalidValue, magnitude, parser, to_text
from bridge.contract.values.patterns import PatternTooCostly, matches
from bridge.contract.wording import listed
from bridge.errors import Json
from bridge.json_values import LARGEST_EXACT

Reader: TypeAlias = Callable[[str], Json]
_FacetTest: TypeAlias = Callable[[str, Json], bool]

_CHOICES_SHOWN = 25
NUMERIC_KINDS = ("integer", "decimal", "float")
_OTHER_BOOLEAN_SPELLING = {"true": "1", "false": "0", "1": "true", "0": "false"}
_JSON_TYPES = {"boolean": "boolean", "integer": "integer", "float": "number"}
_FORMS: dict[Kind, str] = {
    "string": "text",
    "boolean": "true or false",
    "integer": "an integer",
    "decimal": 'a decimal in a string, like "12.50"',
    "float": "a number",
    "date": "a date, YYYY-MM-DD",
    "time": "a time, hh:mm:ss",
    "dateTime": "a date and time, like 2024-01-31T09:30:00Z",
    "duration": "a duration, like P1DT2H",
    "gYear": "a year, YYYY",
    "gYearMonth": "a month, YYYY-MM",
    "gMonth": "a month, --MM",
    "gMonthDay": "a day, --MM-DD",
    "gDay": "a day, ---DD",
    "base64Binary": "base64",
    "hexBinary": "hexadecimal bytes",
    "anyURI": "a URI",
    "QName": "a name, as local or {namespace}local",
    "Name": "an XML name",
    "NCName": "an XML name without a colon",
    "ID": "a unique XML name",
    "NMTOKEN": "one word",
    "language": "a language code, like en-US",
}


def is_simple(type_: Type) -> TypeGuard[Scalar | OneOf | ListOf]:
    """Whether a value of this type is sent as one text."""
    return isinstance(type_, Scalar | OneOf) or (isinstance(type_, ListOf) and type_.packed)


def reader(type_: Type, types: Mapping[str, Type]) -> Reader:
    """A function from text to exact JSON that raises `InvalidValue`. It is `str` itself where any text will do."""
    match type_:
        case Scalar():
            return _scalar_reader(type_)
        case OneOf():
            return _union_reader(type_, [reader(types[member], types) for member in type_.members])
        case ListOf():
            return _list_reader(type_, reader(types[type_.item], types))
    return str


def accept(type_: Scalar | OneOf | ListOf, read: Reader, value: Json) -> Json:
    """The normal form of a caller's value, which `to_text` turns into valid text. Raises `InvalidValue`."""
    kind = type_.kind if isinstance(type_, Scalar) else None
    text = to_lexical(kind, value)
    if kind == "QName" and ":" in text.rpartition("}")[2]:
        raise InvalidValue  # a prefix means nothing outside the document that declared it
    if kind == "boolean" and text in _OTHER_BOOLEAN_SPELLING and not _matches_all(type_, text):
        text = _OTHER_BOOLEAN_SPELLING[text]
    normal = read(text)
    if kind == "float" and math.isinf(float(normal)) and "INF" not in normal:
        raise InvalidValue  # such as 1e400, which the backend would read as infinity
    # A pattern may ask for a spelling, such as leading zeros, that a JSON number cannot keep.
    keeps_spelling = isinstance(normal, str) or _matches_all(type_, to_text(normal))
    return normal if keeps_spelling else text.strip(BLANKS)


def json_type(type_: Type, types: Mapping[str, Type]) -> str:
    """The JSON type to publish. It is a string where a pattern or a mixed union depends on the exact text."""
    if not isinstance(type_, Scalar | OneOf):
        return "string" if is_simple(type_) else "object"
    if isinstance(type_, Scalar):
        return "string" if type_.patterns else _JSON_TYPES.get(type_.kind, "string")
    kinds = {json_type(types[member], types) for member in type_.members}
    return kinds.pop() if len(kinds) == 1 else "string"


def form(type_: Type, types: Mapping[str, Type]) -> str:
    """What a value must look like, as words that follow "must be"."""
    if is_simple(type_) and type_.choices:
        return "one of " + listed([choice or '""' for choice in type_.choices], _CHOICES_SHOWN)
    match type_:
        case Scalar():
            return ", ".join([_FORMS[type_.kind], *_describe_facets(type_)])
        case OneOf():
            either = "; or ".join(dict.fromkeys(form(types[member], types) for member in type_.members))
            return ", ".join([either, *(f"matching {pattern}" for pattern in type_.patterns)])
        case ListOf():
            return ", ".join(["a list", *(f"matching {pattern}" for pattern in type_.patterns)])
    return "an object"


def span(least: int | None, most: int | None) -> str:
    """A range in words, such as "1 to 5" or "at most 5"."""
    if least and most is not None:
        return f"exactly {least}" if least == most else f"{least} to {most}"
    return f"at least {least}" if least else f"at most {most}"


def _describe_facets(scalar: Scalar) -> Iterator[str]:
    bounds = {"at least": scalar.minimum, "above": scalar.above, "at most": scalar.maximum, "below": scalar.below}
    yield from (f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
    if scalar.min_length or scalar.max_length is not None:
        yield f"{span(scalar.min_length, scalar.max_length)} {'bytes' if 'Binary' in scalar.kind else 'characters'}"
    if scalar.total_digits is not None:
        yield f"up to {scalar.total_digits} digits"
    if scalar.fraction_digits is not None and scalar.kind == "decimal":
        yield f"up to {scalar.fraction_digits} decimal places"
    yield from (f"matching {pattern}" for pattern in scalar.patterns)


def _scalar_reader(scalar: Scalar) -> Reader:
    parse, tests = parser(scalar.kind), list(_facet_tests(scalar))
    if not tests:
        return parse
    whitespace = scalar.whitespace if scalar.kind == "string" else "collapse"

    def read(text: str) -> Json:
        value = parse(text)
        if whitespace != "preserve":
            text = _normalized(text, whitespace)
        for test in tests:
            if not test(text, value):
                raise InvalidValue
        return value

    return _with_integer_fast_path(scalar, read) if scalar.kind == "integer" else read


def _with_integer_fast_path(scalar: Scalar, read: Reader) -> Reader:
    """Speed up large replies: most integer types have only a range, and most values are short."""
    if scalar.choices or scalar.patterns or scalar.total_digits or scalar.above or scalar.below:
        return read
    least = math.ceil(magnitude("integer", scalar.minimum or "0") or 0)
    most = math.floor(magnitude("integer", scalar.maximum or str(LARGEST_EXACT)) or 0)

    def read_digits(text: str) -> Json:
        if len(text) < 16 and text.isdigit() and text.isascii():
            number = int(text)
            if least <= number <= most:
                return number
        return read(text)

    return read_digits


def _normalized(text: str, whitespace: str) -> str:
    if " " not in text and text.isprintable():
        return text
    return re.sub(r"[\t\r\n]", " ", text) if whitespace == "replace" else " ".join(_words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^ \t\r\n]+", text)


def _facet_tests(scalar: Scalar) -> Iterator[_FacetTest]:
    if scalar.choices:
        yield _choice_test(scalar)
    bounds = {operator.ge: scalar.minimum, operator.gt: scalar.above, operator.le: scalar.maximum}
    for compare, bound in (*bounds.items(), (operator.lt, scalar.below)):
        limit = None if bound is None else magnitude(scalar.kind, bound)
        if limit is not None:
            yield _bound_test(scalar.kind, compare, limit)
    if (scalar.min_length or scalar.max_length is not None) and scalar.kind not in (*NUMERIC_KINDS, "QName"):
        yield _length_test(scalar)
    if scalar.kind in ("integer", "decimal") and (scalar.total_digits or scalar.fraction_digits is not None):
        yield _digits_test(scalar)
    if scalar.patterns:  # last, because a pattern can be slow on a text that a length limit refuses at once
        yield lambda text, _: _matches_all(scalar, text)


def _choice_test(scalar: Scalar) -> _FacetTest:
    if scalar.kind in NUMERIC_KINDS:
        numbers = {magnitude(scalar.kind, choice) for choice in scalar.choices}
        return lambda text, _: magnitude(scalar.kind, text) in numbers
    choices = set(scalar.choices)
    if scalar.kind == "QName":
        suffixes = {choice.rpartition("}")[2] for choice in choices}
        return lambda text, _: text in choices or (":" in text and text.rpartition(":")[2] in suffixes)
    if scalar.kind != "string" or scalar.whitespace == "collapse":
        choices = {_normalized(choice, "collapse") for choice in choices}
    return lambda text, _: text in choices


def _bound_test(kind: Kind, compare: Callable[[Decimal, Decimal], bool], limit: Decimal) -> _FacetTest:
    def test(text: str, _: Json) -> bool:
        size = magnitude(kind, text)
        return kind != "float" if size is None else compare(size, limit)

    return test


def _length_test(scalar: Scalar) -> _FacetTest:
    least = scalar.min_length or 0
    most = math.inf if scalar.max_length is None else scalar.max_length
    if scalar.kind == "base64Binary":
        return lambda _, value: least <= len(value.rstrip("=")) * 3 // 4 <= most
    if scalar.kind == "hexBinary":
        return lambda text, _: least <= len(text) // 2 <= most
    return lambda text, _: least <= len(text) <= most


def _digits_test(scalar: Scalar) -> _FacetTest:
    most_places = math.inf if scalar.fraction_digits is None else scalar.fraction_digits
    most_digits = scalar.total_digits or math.inf

    def test(text: str, _: Json) -> bool:
        whole, _, fraction = text.partition(".")
        places = len(fraction.rstrip("0"))
        return places <= most_places and len(whole.lstrip("+-0")) + places <= most_digits

    return test


def _matches_all(type_: Scalar | OneOf | ListOf, text: str) -> bool:
    return all(matches(pattern, text) for pattern in type_.patterns)


def _check_choices_and_patterns(type_: OneOf | ListOf, text: str) -> None:
    if (type_.choices and text not in type_.choices) or not _matches_all(type_, text):
        raise InvalidValue


def _union_reader(union: OneOf, members: list[Reader]) -> Reader:
    def read(text: str) -> Json:
        bare = text.strip(BLANKS)
        for member in members:
            try:
                value = member(text)
            except PatternTooCostly:
                raise
            except InvalidValue:
                continue
            _check_choices_and_patterns(union, bare)  # after the member, whose length limit is quicker
            # "007" may be the number 7 or a code: only the text is sure to be right.
            return value if to_text(value) == bare and not isinstance(value, list) else text
        raise InvalidValue

    return read


def _list_reader(list_: ListOf, item: Reader) -> Reader:
    def read(text: str) -> Json:
        words = _words(text)
        if len(words) < (list_.min_length or 0) or (list_.max_length is not None and len(words) > list_.max_length):
            raise InvalidValue
        items = [item(word) for word in words]
        _check_choices_and_patterns(list_, " ".join(words))  # after the length limits, which are quicker
        return items

    return read
