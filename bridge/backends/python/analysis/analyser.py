"""Analyse a repository into functions, each with its parameters, its examples and the evidence on its side effects."""

import ast
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.backends.python.analysis.annotations import Annotations, shapes_within
from bridge.backends.python.analysis.docstrings import read_docstring
from bridge.backends.python.analysis.path_parameters import PathFlow, is_named_like_a_path
from bridge.backends.python.analysis.signatures import (
    UnsupportedSignature,
    declared_parameters,
    parameters_of,
    returns_something,
)
from bridge.backends.python.analysis.type_guesses import guess_type, type_clues
from bridge.backends.python.effects.call_graph import CodeBlock, EffectFinding, PathObjects, Vertex
from bridge.backends.python.effects.classifier import EffectClassifier
from bridge.backends.python.effects.stdlib_table import behaviour_of
from bridge.backends.python.examples.from_tests import ExampleCall, example_calls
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
from bridge.backends.python.source.name_index import Defined, External, NameIndex
from bridge.backends.python.source.project_layout import find_layout
from bridge.backends.python.source.public_functions import PublicFunction, public_functions

_MAX_EXAMPLES = 40
_MAX_NOTES = 10


@dataclass(frozen=True, slots=True)
class _ParsedFunction:
    """What is known of a function before the installed packages are looked at."""

    public: PublicFunction
    parameters: tuple[Parameter, ...]
    returns: ValueShape
    summary: str
    examples: list[ExampleCall]


class Analyser:
    """Parses a repository once. `repository` then adds what depends on the installed packages."""

    def __init__(self, source: Path, methods: bool) -> None:
        self.index = NameIndex(find_layout(source))
        self._annotations = Annotations(self.index)
        self._parsed: dict[str, _ParsedFunction] = {}
        self._unusable: dict[str, str] = {}
        with _gc_paused():
            examples: dict[ast.AST, list[ExampleCall]] = {}
            for call in example_calls(self.index):
                examples.setdefault(call.function, []).append(call)
            for public in public_functions(self.index, methods):
                try:
                    self._parsed[public.name] = self._parse(
                        public, sorted(examples.get(public.node, []), key=_example_rank)[:_MAX_EXAMPLES]
                    )
                except UnsupportedSignature as error:
                    self._unusable[public.name] = str(error)
                except RecursionError:
                    self._unusable[public.name] = "it is nested too deeply to be read"

    def repository(self, libraries: Sequence[Path]) -> Repository:
        """The finished analysis. Calls are followed into `libraries`, the folders of the installed packages."""
        layout = self.index.layout
        self.index.use_libraries(libraries)
        with _gc_paused():
            classifier, flow = EffectClassifier(self.index), PathFlow(self.index)
            ranked = sorted(self._parsed.values(), key=_function_rank)
            functions = tuple(self._function(parsed, classifier, flow) for parsed in ranked)
        packages = sorted({function.module.partition(".")[0] for function in functions})
        roots = tuple(root.relative_to(layout.source).as_posix() for root in layout.roots)
        return Repository(", ".join(packages[:3]), roots, functions, self._unusable, self._notes())

    def examples(self, function: Function) -> list[Example]:
        """The function's examples from the repository's tests and doctests, those with an expected value first."""
        distinct: dict[str, Example] = {}
        found = filter(None, (example_of(each, function.parameters) for each in self._parsed[function.name].examples))
        for example in found:
            distinct.setdefault(repr(example.arguments), example)
        return list(distinct.values())

    def _parse(self, public: PublicFunction, examples: list[ExampleCall]) -> _ParsedFunction:
        defaults = {argument.arg: default for argument, _, default in declared_parameters(public)}
        docstring = read_docstring(ast.get_docstring(public.node) or "")
        parameters = parameters_of(public, self._annotations, docstring)
        calls = list(filter(None, (values_given(each, parameters) for each in examples)))
        clues = type_clues(public.node) if any(each.shape == ANY for each in parameters) else []

        def with_hint(parameter: Parameter) -> Parameter:
            if parameter.shape != ANY:
                return parameter
            values = [call[parameter.key] for call in calls if parameter.key in call]
            documented = docstring.types.get(parameter.name, "")
            hint = guess_type(clues, parameter.name, values, documented, defaults[parameter.name])
            return replace(parameter, hint=hint)

        returns = self._annotations.shape(public.module, public.node.returns) or ANY
        return _ParsedFunction(public, tuple(map(with_hint, parameters)), returns, docstring.summary, examples)

    def _function(self, parsed: _ParsedFunction, classifier: EffectClassifier, flow: PathFlow) -> Function:
        public = parsed.public
        code = CodeBlock(public.module, public.node)
        evidence = classifier.evidence(
            code, public.home, list(self._search_roots(parsed)), public.attribute.split(".")[1:]
        )
        if evidence.effect is None and not returns_something(public.node):
            evidence = EffectEvidence(
                Effect.UNKNOWN, "it returns nothing, so it is called for an effect", evidence.reads_files
            )
        path_names = flow.parameters(public.module, public.node) if evidence.reads_files else set()
        parameters = tuple(
            replace(each, is_path=each.name in path_names or (evidence.reads_files and is_named_like_a_path(each.name)))
            if _may_be_text(each)
            else each
            for each in parsed.parameters
        )
        return Function(
            public.name,
            public.home.name,
            public.attribute,
            public.module.place(public.node.lineno),
            parameters,
            parsed.returns,
            parsed.summary,
            evidence,
            public.needs_instance,
            isinstance(public.node, ast.AsyncFunctionDef),
        )

    def _search_roots(self, parsed: _ParsedFunction) -> Iterator[Vertex]:
        """Where the search for effects starts: whatever its name may be bound to, and its arguments' classes."""
        public = parsed.public
        for symbol in self.index.member(public.home.name, public.attribute.partition(".")[0]):
            if not isinstance(symbol, External):
                yield symbol
                continue
            behaviour = behaviour_of(symbol.name)
            if isinstance(behaviour, Effect):
                yield EffectFinding(behaviour, f"its name may also stand for {symbol.name}")
        for shape in (inner for each in parsed.parameters if each.shape for inner in shapes_within(each.shape)):
            module, _, name = shape.target.partition(":")
            if shape.kind == "path":
                yield PathObjects()
            elif owner := self.index.module(module):
                yield Defined(owner, name)

    def _notes(self) -> tuple[str, ...]:
        tests = {file.relative_to(self.index.layout.source).as_posix() for file in self.index.layout.tests}
        unread = [f"{name} cannot be read: {why}." for name, why in self.index.unreadable.items() if name not in tests]
        notes = [*unread, *self.index.layout.notes]
        more = len(notes) - _MAX_NOTES
        return (*notes[:_MAX_NOTES], f"{more} more files are left out.") if more > 0 else tuple(notes)


def _may_be_text(parameter: Parameter) -> bool:
    return any(shape.kind in ("any", "str", "bytes") for shape in shapes_within(parameter.shape or ValueShape("none")))


def _example_rank(call: ExampleCall) -> int:
    return {"shown": 1, "nothing": 2}.get(call.compare, 0)


def _function_rank(parsed: _ParsedFunction) -> tuple[bool, bool, int, bool, bool]:
    """Sort key: functions before methods, then clear argument types, outer modules, examples, documentation."""
    unclear = any(each.required and each.shape == ANY and each.hint == ANY for each in parsed.parameters)
    depth = parsed.public.home.name.count(".")
    return "." in parsed.public.attribute, unclear, depth, not parsed.examples, not parsed.summary


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the cycle collector. Syntax trees are millions of objects without cycles, and it doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
