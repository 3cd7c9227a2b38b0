"""Write a generated dictionary as the source of `semantics.py`."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from bridge.dictionary.entries import FaultCode, Field, Probe, Procedure
from bridge.workbench.explore.output.semantics import Semantics
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import (
    WIDTH,
    Brackets,
    Node,
    RawSource,
    call,
    literal,
    mapping,
    module,
    source,
)

_SUMMARY = '''"""What the service's operations and fields mean, as `legacy-bridge explore` found it.

Give the fields their real names and the codes their words: your edits are kept. The probes hold business data.
`legacy-bridge check` runs them.
"""'''


def semantics_source(semantics: Semantics) -> str:
    writer = SourceWriter(semantics)
    return module(_SUMMARY, bridge_import(writer.classes), writer.body)


def bridge_import(names: Collection[str]) -> str:
    ordered = sorted(names, key=str.lower)
    one_line = f"from bridge import {', '.join(ordered)}"
    lines = "".join(f"    {name},\n" for name in ordered)
    return one_line if len(one_line) <= WIDTH - len("  # noqa: F401") else f"from bridge import (\n{lines})"


class SourceWriter:
    """Gives each probe, field, fault and procedure a constant, before the first entry that uses it."""

    def __init__(self, semantics: Semantics, *, probes_from: str | None = None) -> None:
        """With `probes_from`, the source holds no probe, and looks each one up in the dict of that name."""
        self._probes_from = probes_from
        operations = semantics.operations.values()
        self._procedure_names = {id(each.procedure): each.name for each in operations}
        self._names = UniqueNames("dictionary", "probes", "i", "o", *(each.name for each in operations))
        self._constants: dict[int, str] = {}
        self._sections: dict[type, list[str]] = {Probe: [], Field: [], FaultCode: [], Procedure: []}
        self.classes: set[str] = set()
        dictionary = source(self._node(semantics.dictionary), "DICTIONARY = ")
        sections = [("\n" if kind is Field else "\n\n").join(lines) for kind, lines in self._sections.items()]
        self.body = "\n\n".join(filter(None, [*sections, dictionary]))

    def constant(self, entry: Field | FaultCode | Procedure) -> str:
        return self._constants[id(entry)]

    def _node(self, value: Any) -> Node:
        if isinstance(value, Probe) and self._probes_from:
            return call(f"{self._probes_from}.get", value.name)
        if type(value) in self._sections:
            return RawSource(self._constants.get(id(value)) or self._define(value))
        if dataclasses.is_dataclass(value):
            return self._constructor(value)
        if isinstance(value, Mapping):
            return mapping({key: self._node(item) for key, item in value.items()})
        if isinstance(value, list):
            return Brackets("[", [(None, self._node(item)) for item in value], "]")
        return literal(value)

    def _define(self, entry: Probe | Field | FaultCode | Procedure) -> str:
        constructor = self._constructor(entry)
        if isinstance(entry, Procedure):
            name = self._procedure_names[id(entry)]
        else:
            name = self._names.new(entry.error if isinstance(entry, FaultCode) else entry.name, "entry")
        self._constants[id(entry)] = name.upper()
        self._sections[type(entry)].append(source(constructor, f"{name.upper()} = "))
        return name.upper()

    def _constructor(self, entry: Any) -> Node:
        """The call that makes the entry, without the arguments that have their default."""
        self.classes.add(type(entry).__name__)
        arguments: list[tuple[Node | None, Node]] = []
        for position, each in enumerate(dataclasses.fields(entry)):
            value = getattr(entry, each.name)
            default = each.default if each.default_factory is dataclasses.MISSING else each.default_factory()
            if value != default:
                is_named = each.kw_only or position != len(arguments) or each.default is None
                arguments.append((RawSource(f"{each.name}=") if is_named else None, self._node(value)))
        return Brackets(f"{type(entry).__name__}(", arguments)
