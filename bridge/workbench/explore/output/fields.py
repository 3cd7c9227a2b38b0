"""One `Field` for each column: its name, its meaning and its kind, from what was found at any of its places."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.contract import keys
from bridge.contract.model import Scalar
from bridge.contract.search import words
from bridge.contract.wording import listed, shortened
from bridge.dictionary.codec import Rows
from bridge.dictionary.entries import Field
from bridge.dictionary.kinds import Codes, Kind, Money, PackedDate
from bridge.errors import Json
from bridge.workbench.explore.findings import (
    CodeFinding,
    DateFinding,
    Discoveries,
    Finding,
    LinkFinding,
    MoneyFinding,
    Place,
    SequenceFinding,
)
from bridge.workbench.explore.guesses import Guess, Guesses
from bridge.workbench.explore.output.layout import Slot
from bridge.workbench.explore.output.probes import Probes
from bridge.workbench.generation.names import RESULT_KEYS, UniqueNames
from bridge.workbench.generation.python_source import sentence

REFERENCE = "reference"
"""The engine fills the field of this name when it opens a draft."""

_RESERVED = (*RESULT_KEYS, "self", "about", "semantics", "datetime", "bool", "float", "int", "list", "rows")
_EMPTY_WORDS = frozenset(
    {"arg", "attr", "col", "column", "data", "elem", "field", "fld", "input", "out", "output", "par", "param"}
    | {"parameter", "parm", "response", "result", "ret", "return", "val", "value", "var"}
)
_NEUTRAL_NAMES = {"link": "id", "date": "date", "money": "amount", "code": "code"}
_TYPE_NAMES = {"integer": "number", "decimal": "number", "float": "number", "string": "text", "boolean": "flag"}


def says_something(name: str) -> bool:
    """Whether a contract's name has a word in it, unlike `P1`, `ZX10` and `arg0`."""
    name = keys.transliterated(keys.local_name(name))
    if re.fullmatch(r"[A-Z]{1,4}_?[0-9]+", name):
        return False
    return any(word == "id" or (len(word) > 2 and word.isalpha() and word not in _EMPTY_WORDS) for word in words(name))


def guess_sentence(guess: Guess) -> str:
    return (
        f"A model's guess, as is the name: {sentence(guess.meaning)}" if guess.meaning else "A model guessed the name."
    )


class Fields:
    def __init__(self, discoveries: Discoveries, guesses: Guesses, probes: Probes, slots: Iterable[Slot]) -> None:
        """`slots` are all that will be asked for, in the order in which neutral names are numbered."""
        self._guesses, self._probes = guesses, probes
        self._sequences = [each for each in discoveries.findings if isinstance(each, SequenceFinding)]
        self._findings: dict[Place, list[Finding]] = defaultdict(list)
        for finding in discoveries.findings:
            for place in finding.places if finding.kind in _NEUTRAL_NAMES else ():
                self._findings[place].append(finding)
        self._draft_ids = {place for each in self._sequences for place in _id_places(each)}
        self._references = {each.reference for each in self._sequences if each.reference and each.find_by_reference}
        self._columns = _merged(discoveries, self._sequences)
        self._numbers = Counter[str]()
        self._shared: dict[Place, Field] = {}
        slots_by_column: dict[tuple[Place, ...], list[Slot]] = defaultdict(list)
        for slot in slots:
            if slot.rows is None:
                slots_by_column[self.column(slot.place)].append(slot)
        for column, members in slots_by_column.items():
            self._describe(column, members)

    def column(self, place: Place) -> tuple[Place, ...]:
        """All places that hold the same value as this one."""
        return self._columns.get(place, (place,))

    def shared(self, place: Place) -> Field | None:
        return self._shared.get(place)

    def of_record(self, slots: Mapping[str, Slot], given: Mapping[Place, Field] | None = None) -> dict[str, Field]:
        """The fields of one record, under distinct names. `given` replaces the shared fields of some places."""
        fields = {wire: (given or {}).get(slot.place) or self._field(slot) for wire, slot in slots.items()}
        is_opening = any(
            slot.place[:2] == (each.open.operation, "in") for each in self._sequences for slot in slots.values()
        )
        names, taken = UniqueNames(*_RESERVED, *(each.name for each in fields.values())), set()
        for wire in sorted(slots, key=lambda wire: slots[wire].place not in self._draft_ids | self._references):
            field, slot = fields[wire], slots[wire]
            would_be_filled = is_opening and field.name == REFERENCE and slot.place not in self._references
            if field.name in taken or would_be_filled:
                own = "_".join(slot.place.path[-2:] if "/" in wire else slot.place.path[-1:])
                fields[wire] = replace(field, name=names.new(own if says_something(own) else field.name, "value"))
            taken.add(field.name)
        return fields

    def _field(self, slot: Slot) -> Field:
        if slot.rows is None:
            return self._shared[slot.place]
        name = _plain(slot.member.key) if says_something(slot.member.key) else "items"
        return Field(name, _documentation([slot]) or "A list.", Rows(self.of_record(slot.rows)))

    def _describe(self, column: Sequence[Place], slots: Sequence[Slot]) -> None:
        findings = list({id(each): each for place in column for each in self._findings.get(place, ())}.values())
        is_draft_id = not self._draft_ids.isdisjoint(column)
        is_id = is_draft_id or any(isinstance(each, LinkFinding) for each in findings)
        # An identifier may take any value, however few were seen. The journal keeps a draft's id as it is.
        findings = [
            each for each in findings if each.kind == "link" or (each.kind == "date" and not is_draft_id) or not is_id
        ]
        kind, found = self._kind(column, slots, findings)
        name, guess = self._name(column, slots, findings, is_id)
        meaning = [_documentation(slots), *filter(None, [_link_sentence(findings)]), found]
        if not self._references.isdisjoint(column):
            meaning.append("A text that a draft is opened with, and by which it is found again.")
        if guess:
            meaning.append(guess_sentence(guess))
        unknown = f"It is not known what {shortened(str(slots[0].place), 200)} means."
        probe = self._probes.of(each for each in findings if each.kind != "link") or self._probes.of(findings)
        field = Field(name, " ".join(filter(None, meaning)) or unknown, kind, probe=probe)
        variants = {name: field}
        for slot in slots:
            own = _plain(slot.member.key)
            # `MinAmount` holds what `Amount` does, but an agent must be told which of them it gives.
            says_more = says_something(slot.member.key) and not set(words(own)) <= set(words(name))
            is_shared = is_id or name == REFERENCE or not says_more
            self._shared[slot.place] = field if is_shared else variants.setdefault(own, replace(field, name=own))

    def _name(
        self, column: Sequence[Place], slots: Sequence[Slot], findings: Sequence[Finding], is_id: bool
    ) -> tuple[str, Guess | None]:
        if not self._references.isdisjoint(column):
            return REFERENCE, None
        named = [slot for slot in slots if says_something(slot.member.key)]
        if named:
            names = Counter(_plain(slot.member.key) for slot in named)
            given = [_plain(slot.member.key) for slot in named if slot.place.side == "out"] or list(names)
            return max(given, key=lambda name: sum(n for each, n in names.items() if each in name)), None
        if guess := next((self._guesses.names[place] for place in column if place in self._guesses.names), None):
            return _plain(guess.name), guess
        slot = slots[0]
        if not isinstance(slot.type, Scalar) and not findings:
            return _plain(slot.member.key or "result"), None
        stem = _TYPE_NAMES.get(slot.type.kind, "value") if isinstance(slot.type, Scalar) else "value"
        if is_id:
            stem = "id"
        elif findings:
            stem = _NEUTRAL_NAMES[findings[0].kind]
        self._numbers[stem] += 1
        return f"{stem}_{self._numbers[stem]}", None

    def _kind(self, column: Sequence[Place], slots: Sequence[Slot], findings: Sequence[Finding]) -> tuple[Kind, str]:
        """The kind, and a sentence on what was found."""
        kinds = {each.kind for each in findings} - {"link"}
        if len(kinds) > 1:
            kinds.discard("code")  # a few amounts or dates may look like a closed set
        if not kinds or any(slot.is_list for slot in slots):
            return Kind(), ""
        if kinds == {"code"}:
            return self._codes(column, slots, [each for each in findings if isinstance(each, CodeFinding)])
        dates = [each for each in findings if isinstance(each, DateFinding)]
        forms = {each.form for each in dates} - {None}
        decimals = {each.decimals for each in findings if isinstance(each, MoneyFinding)}
        if len(forms) + len(decimals) > 1 or len(kinds) > 1:
            return Kind(), "The findings on it disagree, so it is not converted."
        if decimals:
            return Money(decimals.pop()), "An amount of money."
        if not forms:
            return Kind(), "A date that fits several forms, so it is not converted."
        none = [value for each in dates for value in each.none if value is not None]
        return PackedDate(str(forms.pop()), none=list(dict.fromkeys(none)) or ()), "A date."

    def _codes(self, column: Sequence[Place], slots: Sequence[Slot], found: Sequence[CodeFinding]) -> tuple[Kind, str]:
        values: list[Json] = [value for each in found for value in each.values]
        for status in (each.status for each in self._sequences if each.status and each.status.place in column):
            values += [*status.draft_values, *status.gone_values]
        values += [choice for slot in slots if isinstance(slot.type, Scalar) for choice in slot.type.choices]
        codes: dict[str, Json] = {}
        for value in values:
            if value is not None:
                codes.setdefault(str(value), value)
        if not codes or any(type(code) not in (str, int) for code in codes.values()):
            return Kind(), "It has few values."
        if codes.keys() == {"Y", "N"}:
            return Codes({"Y": True, "N": False}), "A flag."
        guessed = {text: word for place in column for text, word in self._guesses.code_words.get(place, {}).items()}
        worded = {code: guessed.get(text, text) for text, code in codes.items()}
        if guessed and len({*worded.values()}) == len(codes) and codes.keys().isdisjoint(guessed.values()):
            return Codes(worded), "A code. The words for its values are a model's guess."
        is_numeric = all(isinstance(code, int) for code in codes.values())
        same = {code: code if is_numeric else text for text, code in codes.items()}
        return Codes(same), "A code. Its values are those that were seen, and there may be others."


def _id_places(sequence: SequenceFinding) -> list[Place]:
    status = sequence.status.id_input if sequence.status else None
    places = (sequence.open, *sequence.lines, sequence.commit, sequence.discard, sequence.cancel, status)
    return [place for place in places if place]


def _merged(discoveries: Discoveries, sequences: Sequence[SequenceFinding]) -> dict[Place, tuple[Place, ...]]:
    """Each place's column, joined with any that a link or a sequence ties it to."""
    groups: list[Sequence[Place]] = [*discoveries.columns, *map(_id_places, sequences)]
    groups += [each.places for each in discoveries.findings if isinstance(each, LinkFinding)]
    groups += [
        (each.reference, each.find_by_reference) for each in sequences if each.reference and each.find_by_reference
    ]
    columns: dict[Place, tuple[Place, ...]] = {}
    for group in groups:
        touched = {id(column): column for column in (columns.get(place, (place,)) for place in group)}
        joined = tuple(dict.fromkeys(place for column in touched.values() for place in column))
        columns |= dict.fromkeys(joined, joined)
    return columns


def _plain(name: str) -> str:
    return UniqueNames(*_RESERVED).new(keys.local_name(name), "value")


def _documentation(slots: Sequence[Slot]) -> str:
    text = next(filter(None, (slot.member.documentation or slot.type.documentation for slot in slots)), "")
    return sentence(shortened(text, 200)) if text else ""


def _link_sentence(findings: Sequence[Finding]) -> str:
    links = [each for each in findings if isinstance(each, LinkFinding)]
    owners = list(dict.fromkeys(place.operation for each in links for place in each.keys if place.side == "out"))
    if owners:
        return f"An identifier: the key of the records that {listed(owners, 3)} give{'s' if len(owners) == 1 else ''}."
    return "An identifier." if links else ""
