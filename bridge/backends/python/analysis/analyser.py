"""A repository read into functions, each with its parameters, its examples and the evidence on what it does."""

import ast
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.backends.python.analysis.annotations import Annotations, shapes_within
from bridge.backends.python.analysis.docstrings import read_docstring
from bridge.backends.python.analysis.path_parameters import PathFlow, is_named_like_a_path
from bridge.backends.python.analysis.signatures import UnsupportedSignature, declared, parameters_of, returns_something
from bridge.backends.python.analysis.type_guesses import hint, uses_in
from bridge.backends.python.effects.call_graph import CodeBlock, EffectFinding, Paths, Thing
from bridge.backends.python.effects.classifier import Judge
from bridge.backends.python.effects.stdlib_table import nature_of
from bridge.backends.python.examples.from_tests import Sighting, sightings
from bridge.backends.python.examples.sample_arguments import example_of, values_given
from bridge.backends.python.repository import (
    ANY,
    Effect,
    EffectEvidence,
    Example,
    Function,
    Parameter,
    Repository,
    ValueShape,
)
from bridge.backends.python.source.name_index import Defined, NameIndex, Outside
from bridge.backends.python.source.project_layout import find_layout
from bridge.backends.python.source.public_functions import Offer, offers

_MOST_SIGHTINGS = 40
_MOST_NOTES = 10


@dataclass(frozen=True, slots=True)
class _FunctionReading:
    """All that does not depend on what is installed."""

    offer: Offer
    parameters: tuple[Parameter, ...]
    returns: ValueShape
    summary: str
    seen: list[Sighting]


class Analyser:
    def __init__(self, source: Path, methods: bool) -> None:
        self.index = NameIndex(find_layout(source))
        self._annotations = Annotations(self.index)
        self._readings: dict[str, _FunctionReading] = {}
        self._unusable: dict[str, str] = {}
        with _without_collection():
            seen: dict[ast.AST, list[Sighting]] = {}
            for sighting in sightings(self.index):
                seen.setdefault(sighting.function, []).append(sighting)
            for offer in offers(self.index, methods):
                try:
                    self._readings[offer.name] = self._read(
                        offer, sorted(seen.get(offer.node, []), key=_weakness)[:_MOST_SIGHTINGS]
                    )
                except UnsupportedSignature as error:
                    self._unusable[offer.name] = str(error)
                except RecursionError:
                    self._unusable[offer.name] = "it is nested too deeply to be read"

    def repository(self, libraries: Sequence[Path]) -> Repository:
        """`libraries` are the folders of the installed packages, into which calls are followed."""
        layout = self.index.layout
        self.index.use_libraries(libraries)
        with _without_collection():
            judge, flow = Judge(self.index), PathFlow(self.index)
            ranked = sorted(self._readings.values(), key=_rank)
            functions = tuple(self._function(reading, judge, flow) for reading in ranked)
        packages = sorted({function.module.partition(".")[0] for function in functions})
        roots = tuple(root.relative_to(layout.source).as_posix() for root in layout.roots)
        return Repository(", ".join(packages[:3]), roots, functions, self._unusable, self._notes())

    def examples(self, function: Function) -> list[Example]:
        """The repository's own. Those with an expected value come first."""
        distinct: dict[str, Example] = {}
        found = filter(None, (example_of(each, function.parameters) for each in self._readings[function.name].seen))
        for example in found:
            distinct.setdefault(repr(example.arguments), example)
        return list(distinct.values())

    def _read(self, offer: Offer, seen: list[Sighting]) -> _FunctionReading:
        defaults = {argument.arg: default for argument, _, default in declared(offer)}
        docstring = read_docstring(ast.get_docstring(offer.node) or "")
        parameters = parameters_of(offer, self._annotations, docstring)
        calls = list(filter(None, (values_given(each, parameters) for each in seen)))

        uses = uses_in(offer.node) if any(each.shape == ANY for each in parameters) else []

        def hinted(parameter: Parameter) -> Parameter:
            values = [call[parameter.key] for call in calls if parameter.key in call]
            if parameter.shape != ANY:
                return parameter
            name = parameter.name
            return replace(parameter, hint=hint(uses, name, values, docstring.types.get(name, ""), defaults[name]))

        returns = self._annotations.shape(offer.module, offer.node.returns) or ANY
        return _FunctionReading(offer, tuple(map(hinted, parameters)), returns, docstring.summary, seen)

    def _function(self, reading: _FunctionReading, judge: Judge, flow: PathFlow) -> Function:
        offer = reading.offer
        code = CodeBlock(offer.module, offer.node)
        evidence = judge.evidence(code, offer.home, list(self._roots(reading)), offer.attribute.split(".")[1:])
        if evidence.effect is None and not returns_something(offer.node):
            evidence = EffectEvidence(
                Effect.UNKNOWN, "it returns nothing, so it is called for an effect", evidence.reads_files
            )
        flowing = flow.parameters(offer.module, offer.node) if evidence.reads_files else set()
        parameters = tuple(
            replace(each, is_path=each.name in flowing or (evidence.reads_files and is_named_like_a_path(each.name)))
            if _may_be_text(each)
            else each
            for each in reading.parameters
        )
        return Function(
            offer.name,
            offer.home.name,
            offer.attribute,
            offer.module.place(offer.node.lineno),
            parameters,
            reading.returns,
            reading.summary,
            evidence,
            offer.needs_instance,
            isinstance(offer.node, ast.AsyncFunctionDef),
        )

    def _roots(self, reading: _FunctionReading) -> Iterator[Thing]:
        """Whatever its name may be bound to, and the classes whose instances it is given."""
        offer = reading.offer
        for symbol in self.index.member(offer.home.name, offer.attribute.partition(".")[0]):
            if not isinstance(symbol, Outside):
                yield symbol
            elif isinstance(nature := nature_of(symbol.name), Effect):
                yield EffectFinding(nature, f"its name may also stand for {symbol.name}")
        for shape in (inner for each in reading.parameters if each.shape for inner in shapes_within(each.shape)):
            module, _, name = shape.target.partition(":")
            if shape.kind == "path":
                yield Paths()
            elif owner := self.index.module(module):
                yield Defined(owner, name)

    def _notes(self) -> tuple[str, ...]:
        tests = {file.relative_to(self.index.layout.source).as_posix() for file in self.index.layout.tests}
        unread = [f"{name} cannot be read: {why}." for name, why in self.index.unreadable.items() if name not in tests]
        notes = [*unread, *self.index.layout.notes]
        more = len(notes) - _MOST_NOTES
        return (*notes[:_MOST_NOTES], *[f"{more} more files are left out."] * (more > 0))


def _may_be_text(parameter: Parameter) -> bool:
    return any(shape.kind in ("any", "str", "bytes") for shape in shapes_within(parameter.shape or ValueShape("none")))


def _weakness(sighting: Sighting) -> int:
    return {"shown": 1, "nothing": 2}.get(sighting.compare, 0)


def _rank(reading: _FunctionReading) -> tuple[bool, bool, int, bool, bool]:
    """Functions before methods; plain arguments; the package's front door; examples; documentation."""
    unclear = any(each.required and each.shape == ANY and each.hint == ANY for each in reading.parameters)
    return "." in reading.offer.attribute, unclear, reading.offer.depth, not reading.seen, not reading.summary


@contextmanager
def _without_collection() -> Iterator[None]:
    """Syntax trees are millions of objects without cycles, and looking for cycles in them doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
