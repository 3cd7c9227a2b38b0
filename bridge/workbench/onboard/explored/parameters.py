"""The parameters of a tool, typed by the kinds in the dictionary: `Decimal` for money, and `date` for a date."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bridge.contract.model import ListOf, MapOf, RecordType, Scalar
from bridge.dictionary.codec import Rows
from bridge.dictionary.date_forms import DATE_FORMS
from bridge.dictionary.entries import Field
from bridge.dictionary.kinds import Codes, Money, PackedDate
from bridge.workbench.explore.output.layout import Slot
from bridge.workbench.explore.output.semantics import DescribedOperation
from bridge.workbench.explore.output.source import SourceWriter
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import PLAIN_TYPES, WIDTH, Brackets, Node, RawSource, literal, source

_MAX_PARAMETERS, _MAX_DESCRIBED, _MAX_CHOICES = 20, 12, 30
"""Clients drop a schema, or its descriptions, past a few thousand bytes."""
_ROOM = WIDTH - len("    :  = None,")
_OWN_NAMES = ("desk", "change", "draft", "draft_id", "given", "each", "limit", "cursor", "listing", "vars", "len")
_ADDED_TO_WRITES = ("idempotency_key", "allow_duplicate")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    field: Field
    wire: str
    annotation: str
    required: bool

    @property
    def declaration(self) -> str:
        return f"{self.name}: {self.annotation}" + ("" if self.required else " = None")

    @property
    def argument(self) -> tuple[Node, Node]:
        """Passes it on under the name of its field."""
        return RawSource(f"{self.field.name}="), RawSource(self.name)


def parameter_names() -> UniqueNames:
    return UniqueNames(*_OWN_NAMES, *_ADDED_TO_WRITES)


class Types:
    """Makes parameters, and collects the definitions of the types that they use."""

    def __init__(self, writer: SourceWriter) -> None:
        self._writer = writer
        self._names = UniqueNames()
        self._aliases: dict[int, str] = {}
        self.definitions: list[str] = []

    def of_operation(
        self, operation: DescribedOperation, names: UniqueNames | None, without: Collection[str] = ()
    ) -> list[Parameter]:
        """One for each field that it takes and that clients have room for, but for those named in `without`.

        Without `names`, each has the name of its field.
        """
        takes = {wire: field for wire, field in operation.procedure.takes.items() if field.name not in without}
        wires = sorted(takes, key=lambda wire: (wire not in operation.required, wire not in operation.in_example))
        chosen = {
            wire: takes[wire]
            for wire in wires[: max(_MAX_PARAMETERS, len({*operation.required, *operation.in_example}))]
        }
        return self._parameters(chosen, operation.takes, operation.required, names)

    def row_class(self, stem: str, members: Sequence[Parameter]) -> str:
        name = self._new_name(f"{stem} row")
        lines = [f"    {member.declaration}" for member in members] or ["    pass"]
        self.definitions.append("\n".join(["@dataclass(frozen=True, kw_only=True)", f"class {name}:", *lines]))
        return name

    def _parameters(
        self,
        fields: Mapping[str, Field],
        slots: Mapping[str, Slot],
        required: Collection[str],
        names: UniqueNames | None,
    ) -> list[Parameter]:
        parameters = []
        for wire, field in fields.items():
            name = names.new(field.name, "value") if names else field.name
            annotation = self._annotation(field, slots[wire]) + ("" if wire in required else " | None")
            described = f"Annotated[{annotation}, about(semantics.{self._writer.constant(field)})]"
            if len(fields) <= _MAX_DESCRIBED and len(name + described) < _ROOM:
                annotation = described
            parameters.append(Parameter(name, field, wire, annotation, wire in required))
        return parameters

    def _annotation(self, field: Field, slot: Slot) -> str:
        kind = field.kind
        if isinstance(kind, Rows) and slot.rows:
            required = [wire for wire, inner in slot.rows.items() if inner.required]
            return f"list[{self.row_class(field.name, self._parameters(kind.fields, slot.rows, required, None))}]"
        if isinstance(kind, Money):
            return "Decimal"
        if isinstance(kind, PackedDate):
            return "datetime.datetime" if DATE_FORMS[kind.form].has_time else "datetime.date"
        if isinstance(kind, Codes):
            return self._words(field, list(kind.words.values()))
        plain = "Record" if isinstance(slot.type, RecordType | MapOf) else "str"
        if isinstance(slot.type, Scalar):  # decimals and dates stay text, which the contract's check reads exactly
            plain = PLAIN_TYPES.get(slot.type.kind, "str")
        elif isinstance(slot.type, ListOf):
            plain = "list[str]"
        return f"list[{plain}]" if slot.is_list else plain

    def _words(self, field: Field, words: Sequence[str | bool | int]) -> str:
        if isinstance(words[0], bool) or len(words) > _MAX_CHOICES:
            return type(words[0]).__name__
        if id(field.kind) not in self._aliases:
            self._aliases[id(field.kind)] = name = self._new_name(f"{field.name} values")
            choices = Brackets("Literal[", [(None, literal(word)) for word in words], "]")
            self.definitions.append(source(choices, f"{name} = "))
        return self._aliases[id(field.kind)]

    def _new_name(self, text: str) -> str:
        """In CamelCase. `text` has two words or more, and no name that the module imports has."""
        return self._names.new(text, "value").title().replace("_", "")
