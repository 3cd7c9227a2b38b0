"""JSON Schema in the profile that every MCP client accepts: no references, no unions, and a limit on size.

What does not fit is left closed, and says which `path` opens it.
"""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from bridge.contract import keys
from bridge.contract.field_paths import locate
from bridge.contract.model import (
    Anything,
    Contract,
    ContractField,
    ListOf,
    MapOf,
    Message,
    OneOf,
    RecordType,
    Scalar,
    Undefined,
    subtype_labels,
)
from bridge.contract.values import content_model, scalars
from bridge.contract.values.lexical import LARGEST_EXACT
from bridge.errors import Json

MOST_BYTES = 4500
MOST_DESCRIPTION = 1000

_NOTE_LENGTHS = (MOST_DESCRIPTION, 240, 100)
_CHOICES_INLINE = 120
"""Bytes of enumeration that a field always shows."""
_SUBTYPE_FIELDS_MERGED = 12
_FOOTNOTE = 200


@dataclass(frozen=True)
class PublishedSchema:
    json: dict[str, Json]
    complete: bool
    """False where something was left for a `path` to open."""


@dataclass(frozen=True)
class _Place:
    """A field as it is published, and the way to it."""

    field: ContractField
    path: str
    above: tuple[str, ...] = ()
    remark: str = ""


def json_schema(
    contract: Contract, message: Message, path: str = "", *, most_bytes: int = MOST_BYTES
) -> PublishedSchema:
    """Of a message, or of the part at `path`. Raises `InvalidArguments` for a path that leads nowhere."""
    part = locate(contract, message, path)
    place = _Place(replace(part.field, type=part.message.type, max=1), part.path)
    for length in _NOTE_LENGTHS:
        if (schema := _Drawing(contract, length, most_bytes, part.message.headers).of(place, part.page)).complete:
            break
    return schema


def shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    cut = text[: max(length - 3, 0)]
    return f"{cut.rpartition(' ')[0] or cut}..." if cut else ""


class _Drawing:
    """Opens objects and enumerations breadth first, for as long as there is room."""

    def __init__(self, contract: Contract, note_length: int, most_bytes: int, headers: str | None) -> None:
        self._contract = contract
        self._note_length = note_length
        self._room = most_bytes
        self._headers = headers
        self._closed: deque[tuple[dict[str, Json], _Place]] = deque()
        self._complete = True

    def of(self, place: _Place, page: int) -> PublishedSchema:
        root = self._root(place, page)
        self._room -= _size(root)
        while self._closed:
            node, place = self._closed.popleft()
            waiting = len(self._closed)
            opened = self._opened(place)
            if (growth := _size(opened) - _size(node)) <= self._room:
                self._room -= growth
                node.clear()
                node.update(opened)
            else:
                self._complete = False
                while len(self._closed) > waiting:
                    self._closed.pop()
        return PublishedSchema(root, self._complete)

    def _root(self, place: _Place, page: int) -> dict[str, Json]:
        root = self._opened(place)
        if _size(root) <= self._room and page == 1:
            return root
        self._complete = False
        if _size(root) > self._room and self._note_length == _NOTE_LENGTHS[-1]:
            # All the fields without their documentation are worth more than some with it.
            self._closed.clear()
            self._note_length = 0
            if _size(bare := self._opened(place)) <= self._room and page == 1:
                return bare
            self._closed.clear()
            self._note_length = _NOTE_LENGTHS[-1]
            root = self._opened(place)
        pages = list(_pages(root, self._room - _FOOTNOTE - len(place.path.encode())))
        shown = pages[min(page, len(pages)) - 1]
        if page < len(pages):
            more = f'Page {page} of {len(pages)}; path "{_join(place.path, f"#{page + 1}")}" has more.'
            shown["description"] = shortened(f"{more} {shown.get('description', '')}".strip(), MOST_DESCRIPTION)
        names = shown.get("properties", {})
        self._closed = deque(each for each in self._closed if each[1].path.rpartition(".")[2] in names)
        return shown

    def _node(self, place: _Place) -> dict[str, Json]:
        """A field, with what is large in it still closed."""
        member, type_ = place.field, self._contract.types[place.field.type]
        if member.repeats:
            inner = replace(place, field=replace(member, max=1, documentation=""), remark="")
            return self._array(place, self._node(inner), member.min, member.max)
        if member.type in place.above:
            kind = {"type": "array", "items": {"type": "object"}} if isinstance(type_, ListOf) else {"type": "object"}
            name = keys.local_name(type_.name) or "object"
            return self._described(kind, place, [f"Has the same form as the {name} that holds it."])
        if isinstance(type_, ListOf):
            inner = _Place(ContractField("", type_.item), place.path, (*place.above, member.type))
            if type_.choices or type_.patterns:
                place = replace(place, remark=shortened(f"Must be {scalars.form(type_, self._contract.types)}.", 190))
            return self._array(place, self._node(inner), type_.min_length, type_.max_length)
        is_long = isinstance(type_, Scalar | OneOf) and _size(type_.choices) > _CHOICES_INLINE
        if not is_long and not (isinstance(type_, RecordType) and (type_.fields or type_.subtypes)):
            return self._opened(place)
        what = f"One of {len(type_.choices)} values:" if isinstance(type_, Scalar | OneOf) else "Fields:"
        node = self._described(
            {"type": scalars.json_type(type_, self._contract.types)}, place, [f'{what} path "{place.path}".']
        )
        self._closed.append((node, place))
        return node

    def _array(self, place: _Place, items: dict[str, Json], least: int | None, most: int | None) -> dict[str, Json]:
        bounds = {"minItems": least or None, "maxItems": most}
        node = {"type": "array", "items": items} | {key: bound for key, bound in bounds.items() if bound is not None}
        notes = " ".join(
            filter(None, [place.remark, shortened(place.field.documentation, min(self._note_length, 800))])
        )
        return node | {"description": notes} if notes else node

    def _opened(self, place: _Place) -> dict[str, Json]:
        match type_ := self._contract.types[place.field.type]:
            case RecordType():
                return self._object(place, type_)
            case Scalar() | OneOf():
                return self._scalar(place, type_)
            case Undefined():
                return self._described({"type": "string"}, place, ["Cannot be sent: its type is not defined."])
            case Anything():
                note = "Any value: text, or a number, list or object as it is, with _type to name a type."
                return self._described({"type": "string"}, place, [note])
            case MapOf() | ListOf():
                return self._described({"type": "object"}, place, ["Takes any keys."])

    def _object(self, place: _Place, record: RecordType) -> dict[str, Json]:
        above, names = (*place.above, place.field.type), keys.published(record.by_key)
        places = {names[each.key]: _Place(each, _join(place.path, names[each.key]), above) for each in record.fields}
        required = [names[each.key] for each in record.fields if each.min]
        properties: dict[str, Json] = {}
        facts = (
            [f"{text[0].upper()}{text[1:]}." for _, text in content_model.rules(record.content, names)]
            if record.content
            else []
        )
        if record.subtypes:
            properties[keys.TYPE] = self._subtypes(place, record, places)
            required += [keys.TYPE] * (record.abstract and "enum" in properties[keys.TYPE])
        if record.wildcard:
            facts.append("Takes further keys of any name, or XML text under _any.")
        if self._headers and not place.above and not place.path:
            headers = ContractField(keys.HEADERS, self._headers, documentation="Headers to send with the request.")
            places[keys.HEADERS] = _Place(headers, keys.HEADERS, ("",))
        properties |= {name: self._node(each) for name, each in places.items()}
        node = {"type": "object", "properties": properties} | ({"required": required} if required else {})
        return self._described(node, place, facts)

    def _subtypes(self, place: _Place, record: RecordType, places: dict[str, _Place]) -> dict[str, Json]:
        """The schema of `_type`. Where the subtypes add only a few fields, those join `places`."""
        found = {label: self._contract.record(key) for label, key in subtype_labels(record).items()}
        concrete = {label: subtype for label, subtype in found.items() if not subtype.abstract}
        owners: dict[str, tuple[ContractField, list[str]]] = {}
        for label, subtype in concrete.items():
            for key, name in keys.published(subtype.by_key).items():
                if key not in record.by_key:
                    owners.setdefault(name, (subtype.by_key[key], []))[1].append(label)
        note = "The subtype." if record.abstract else "The subtype, if any."
        if len(owners) <= _SUBTYPE_FIELDS_MERGED and len(found) <= _SUBTYPE_FIELDS_MERGED:
            for name, (member, labels) in owners.items():
                remark = shortened(f"{'Required' if member.min else 'Only'} with _type {' or '.join(labels)}.", 150)
                places.setdefault(
                    name, _Place(member, _join(place.path, name), (*place.above, place.field.type), remark)
                )
        else:
            self._complete = False
            note += f' Each has more fields: path "{_join(place.path, "SUBTYPE")}".'
        if _size(list(concrete)) > MOST_BYTES // 2:
            note = shortened(f"{note} One of {len(concrete)}: {', '.join(concrete)}", MOST_DESCRIPTION)
            concrete = {}
        return {"type": "string", "description": note} | ({"enum": list(concrete)} if concrete else {})

    def _scalar(self, place: _Place, type_: Scalar | OneOf) -> dict[str, Json]:
        node: dict[str, Json] = {"type": scalars.json_type(type_, self._contract.types)}
        if type_.choices and node["type"] == "string":
            return self._described(node | {"enum": list(type_.choices)}, place, [])
        if isinstance(type_, Scalar):
            type_ = _without_vast_bounds(type_)
            node |= _bounds(type_, node["type"])
        form = scalars.form(type_, self._contract.types)
        says_more = form not in ("text", "true or false", "an integer", "a number")
        return self._described(node, place, [f"{form[0].upper()}{form[1:]}."] * says_more)

    def _described(self, node: dict[str, Json], place: _Place, facts: list[str]) -> dict[str, Json]:
        """Facts, which the profile has no keywords for, are never given up for documentation."""
        member = place.field
        facts = [place.remark, *facts, "May be null." * member.nillable]
        if member.fixed is not None or member.default is not None:
            facts.append(f"Default: {member.default}." if member.fixed is None else f"Always {member.fixed}.")
        stated = shortened(" ".join(filter(None, facts)), MOST_DESCRIPTION if self._note_length > 100 else 400)
        notes = " ".join(
            dict.fromkeys(filter(None, [member.documentation, self._contract.types[member.type].documentation]))
        )
        length = MOST_DESCRIPTION // 2 if not place.above and self._note_length else self._note_length
        notes = shortened(notes, min(max(length, self._note_length), MOST_DESCRIPTION - len(stated) - 2))
        description = f"{notes}{'.' * (notes[-1:].isalnum() and bool(stated))} {stated}".strip()
        return node | {"description": description} if description else node


def _without_vast_bounds(scalar: Scalar) -> Scalar:
    """The range of a 32-bit integer is checked, but is not worth its bytes in every schema."""

    def worth_saying(bound: str | None) -> str | None:
        return (
            None
            if bound and bound.lstrip("-").isdigit() and len(bound) < 25 and abs(int(bound)) >= 2**31 - 1
            else bound
        )

    return replace(scalar, minimum=worth_saying(scalar.minimum), maximum=worth_saying(scalar.maximum))


def _bounds(scalar: Scalar, json_type: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    if scalar.kind == "string" and scalar.whitespace != "collapse":
        found = {"minLength": scalar.min_length or None, "maxLength": scalar.max_length}
    if json_type in ("integer", "number"):
        for keyword, bound in (("minimum", scalar.minimum), ("maximum", scalar.maximum)):
            with suppress(TypeError, ValueError):
                number = float(bound or "")
                found[keyword] = (
                    (int(number) if number.is_integer() else number) if abs(number) < LARGEST_EXACT else None
                )
    return {keyword: bound for keyword, bound in found.items() if bound is not None}


def _pages(root: dict[str, Json], room: int) -> Iterator[dict[str, Json]]:
    """The values of an enumeration, or the fields of an object with the required ones first, a few at a time."""
    frame = {key: value for key, value in root.items() if key not in ("enum", "properties", "required")}
    if "description" in frame:
        frame["description"] = shortened(frame["description"], 300)
    required, properties = root.get("required", []), root.get("properties", {})
    names = root.get("enum") or sorted(properties, key=lambda name: name not in required)
    batches, left = [list[str]()], room - _size(frame)
    for name in names:
        cost = (_size(name) + 1) * (1 + (name in required)) + (_size(properties[name]) + 1 if properties else 0)
        if cost > left and batches[-1]:
            batches.append([])
            left = room - _size(frame)
        batches[-1] += [name] if cost <= left else []
        left -= cost
    for batch in batches:
        if "enum" in root:
            yield frame | {"enum": batch}
        else:
            needed = [name for name in batch if name in required]
            yield (
                frame
                | {"properties": {name: properties[name] for name in batch}}
                | ({"required": needed} if needed else {})
            )


def _size(value: Json) -> int:
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))


def _join(path: str, step: str) -> str:
    return f"{path}.{step}" if path else step
