"""Canonical values: the one form that all spellings of a value share, such as 12.5 for `12.50` and `+12.5`.

They only tell whether two writes are the same. What is sent keeps the caller's spelling.
"""

import dataclasses
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal

from pydantic import BaseModel

from bridge.contract import keys
from bridge.contract.model import Contract, ListOf, MapOf, Message, OneOf, RecordType, Scalar, subtype_labels
from bridge.contract.values.lexical import BLANKS, InvalidValue
from bridge.contract.values.patterns import PatternBudget, PatternTooCostly
from bridge.contract.values.scalars import reader
from bridge.errors import Json
from bridge.json_values import to_json_value

_TIME_KINDS = ("date", "time", "dateTime", "gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay")


def canonical_arguments(contract: Contract, message: Message, checked: dict[str, Json]) -> Json:
    """The canonical form of an operation's checked arguments, by the types that the contract gives them."""
    with PatternBudget().applied():
        canonical = _by_type(contract, message.type, checked)
        if message.headers and keys.HEADERS in checked:
            canonical[keys.HEADERS] = _by_type(contract, message.headers, checked[keys.HEADERS])
    return canonical


def canonical_value(value: object) -> Json:
    """The canonical form of what a curated tool receives."""
    return _as_json(value, _canonical_leaf)


def received_value(value: object) -> Json:
    """What a curated tool receives, as JSON. Unlike a model's own dump, it leaves no field out and changes none."""
    return _as_json(value, lambda leaf: leaf)


def _as_json(value: object, convert: Callable[[object], object]) -> Json:
    if isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, convert) for item in value]
    return to_json_value(convert(value))


def _canonical_leaf(value: object) -> object:
    if isinstance(value, Decimal):
        return _decimal(f"{value:f}")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, datetime) and value.tzinfo and 1 < value.year < 9999:
        return value.astimezone(UTC)
    return value


def _by_type(contract: Contract, key: str, value: Json) -> Json:
    type_ = contract.types[key]
    if isinstance(value, list):
        item = type_.item if isinstance(type_, ListOf) else key  # otherwise the field repeats
        return [_by_type(contract, item, each) for each in value]
    if isinstance(value, dict) and isinstance(type_, MapOf):
        return {name: _by_type(contract, type_.item, each) for name, each in value.items()}
    if isinstance(value, dict) and isinstance(type_, RecordType):
        subtype = subtype_labels(type_).get(value.get(keys.TYPE, ""))
        members = (contract.record(subtype) if subtype else type_).by_key
        return {
            name: _by_type(contract, members[name].type, each) if name in members else canonical_value(each)
            for name, each in value.items()
        }
    if isinstance(value, str) and isinstance(type_, Scalar):
        return _text(type_, value)
    if isinstance(value, str) and isinstance(type_, OneOf):
        return _in_union(contract, type_, value)
    return canonical_value(value)


def _in_union(contract: Contract, union: OneOf, text: str) -> Json:
    """By the first member that takes the text. If a string member takes it too, `007` may be a code and stays."""
    readings = []
    for key in union.members:
        member = contract.types[key]
        try:
            value = reader(member, contract.types)(text)
        except PatternTooCostly:
            return text
        except InvalidValue:
            continue
        if isinstance(member, Scalar) and member.kind == "string":
            return text
        readings.append(_by_type(contract, key, value))
    return readings[0] if readings else text


def _text(scalar: Scalar, text: str) -> str:
    if scalar.kind in ("decimal", "integer") and re.fullmatch(r"[+-]?\d*\.?\d*", text):
        return _decimal(text)
    if scalar.kind in _TIME_KINDS:
        return _moment(scalar, text)
    if scalar.kind == "hexBinary":
        return text.upper()
    return re.sub(f"[{BLANKS}]+", " ", text).strip(" ") if scalar.whitespace == "collapse" else text


def _decimal(text: str) -> str:
    """Works on the digits, because `Decimal.normalize` would round a long number."""
    whole, _, fraction = text.lstrip("+-").partition(".")
    digits = f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip(".")
    return f"-{digits}" if text.startswith("-") and digits != "0" else digits


def _moment(scalar: Scalar, text: str) -> str:
    """Without trailing zeros in the seconds, and in UTC if it is a date and time with a zone."""
    fraction = re.search(r"\.\d+", text)
    text = re.sub(r"[+-]00:00$", "Z", re.sub(r"\.\d+", "", text))
    if scalar.kind == "dateTime" and re.fullmatch(r"[1-8]\d{3}-.{5}T(?!24).{8}[+-].{5}", text):
        text = datetime.fromisoformat(text).astimezone(UTC).isoformat().replace("+00:00", "Z")
    return text + (fraction[0].rstrip("0").rstrip(".") if fraction else "")
