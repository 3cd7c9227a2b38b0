"""The result of analysing a repository, as plain data. The field names are stored in the analysis cache."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bridge.errors import Json

Kind: TypeAlias = Literal[
    "any", "none", "str", "int", "float", "bool", "bytes", "Decimal", "Fraction", "complex", "UUID", "path",
    "date", "time", "datetime", "timedelta",
    "list", "tuple", "set", "frozenset", "row", "dict", "union", "choice", "record",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class ValueShape:
    """The Python value that a parameter takes. A `row` is a tuple of fixed length."""

    kind: Kind
    parts: tuple["ValueShape", ...] = ()
    """The items of a collection, a dict's key and value, the members of a union or the fields of a record."""
    names: tuple[str, ...] = ()
    """The fields of a record, or the members of an enumeration."""
    required: tuple[str, ...] = ()
    values: tuple[str | int | bool, ...] = ()
    target: str = ""
    """The class to build, as `module:name`."""

    def walk(self) -> Iterator["ValueShape"]:
        """The shape and its parts, at any depth."""
        yield self
        for part in self.parts:
            yield from part.walk()


ANY = ValueShape("any")
NONE = ValueShape("none")

Passing: TypeAlias = Literal["position", "either", "name", "rest", "extra"]
"""`rest` is `*args` and `extra` is `**kwargs`."""


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    key: str
    """Its name among a tool's arguments."""
    passing: Passing
    shape: ValueShape | None
    """The annotated type. None if JSON cannot express it; the parameter then keeps its default."""
    required: bool
    default: str = ""
    documentation: str = ""
    hint: ValueShape = ANY
    """The guessed type, if it has no annotation. It is published and never enforced."""
    is_path: bool = False


class Effect(enum.StrEnum):
    """Why a function is not opened as a read. Each value completes the sentence "it ..."."""

    WRITES = "changes files"
    PROCESS = "starts a process"
    NETWORK = "uses the network"
    EVALUATES = "evaluates code"
    STATE = "changes what the module remembers"
    UNKNOWN = "cannot be followed"


@dataclass(frozen=True, slots=True)
class EffectEvidence:
    effect: Effect | None
    """None if all the code that the function can reach is known and harmless."""
    account: str
    """The reason, in words."""
    reads_files: bool = False


Comparison: TypeAlias = Literal["nothing", "value", "items", "printed", "shown"]
"""What an expected value is compared with: `items` is `list(result)`, `printed` its `str`, and `shown` its `repr`."""


@dataclass(frozen=True, slots=True)
class Example:
    """Arguments to try a function with, and the result to expect if one is known."""

    arguments: dict[str, Json]
    origin: str
    """Where it was taken from, in words."""
    expected: object = None
    compare: Comparison = "nothing"
    from_doctest: bool = False


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    """Its name as an operation."""
    module: str
    attribute: str
    place: str
    """The file and line of its definition."""
    parameters: tuple[Parameter, ...]
    returns: ValueShape
    documentation: str
    evidence: EffectEvidence
    needs_instance: bool = False
    awaits: bool = False

    @property
    def harmless(self) -> bool:
        return self.evidence.effect is None


@dataclass(frozen=True, slots=True)
class Repository:
    name: str
    roots: tuple[str, ...]
    """The folders that its modules are imported from, relative to the source."""
    functions: tuple[Function, ...]
    """The most promising first."""
    unusable: dict[str, str]
    """Public functions that JSON cannot call, each with the reason."""
    notes: tuple[str, ...] = ()

    @property
    def why_empty(self) -> str:
        """Why the repository has no usable function, and what to do about it."""
        if self.unusable:
            name, reason = next(iter(self.unusable.items()))
            return f"none takes plain values ({name}: {reason}); add a function that does"
        if self.notes:
            return f"{self.notes[0]} Only source that is valid Python 3 can be served"
        return "no module has a public function; if its classes hold the logic, try --methods"
