"""Analyse a repository into functions, each with its parameters, its examples and the evidence on its side effects."""

import ast
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.backends.python.analysis.annotations import Annotations
from bridge.backends.python.analysis.docstrings import read_docstring
from bridge.backends.python.analysis.path_parameters import PathFlow
from bridge.backends.python.analysis.signatures import UnsupportedSignature, parameters_of, returns_something
from bridge.backends.python.effects.classifier import EffectClassifier
from bridge.backends.python.examples.from_tests import ExampleCall, example_calls
from bridge.backends.python.examples.sample_arguments import example_of
from bridge.backends.python.repository import ANY, Effect, Example, Function, Parameter, Repository, ValueShape
from bridge.backends.python.source.name_index import NameIndex
from bridge.backends.python.source.project_layout import find_layout
from bridge.backends.python.source.public_functions import PublicFunction, public_functions

_MAX_EXAMPLES = 40
_MAX_NOTES = 10
_RETURNS_NOTHING = "it returns nothing, so it is called for an effect"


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
                best = sorted(examples.get(public.node, []), key=_example_rank)[:_MAX_EXAMPLES]
                try:
                    self._parsed[public.name] = self._parse(public, best)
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
        docstring = read_docstring(ast.get_docstring(public.node) or "")
        parameters = parameters_of(public, self._annotations, docstring, examples)
        returns = self._annotations.shape(public.module, public.node.returns) or ANY
        return _ParsedFunction(public, parameters, returns, docstring.summary, examples)

    def _function(self, parsed: _ParsedFunction, classifier: EffectClassifier, flow: PathFlow) -> Function:
        public = parsed.public
        evidence = classifier.evidence(public, parsed.parameters)
        if evidence.effect is None and not returns_something(public.node):
            evidence = replace(evidence, effect=Effect.UNKNOWN, account=_RETURNS_NOTHING)
        parameters = parsed.parameters
        if evidence.reads_files:
            parameters = flow.marked(public.module, public.node, parameters)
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

    def _notes(self) -> tuple[str, ...]:
        tests = {file.relative_to(self.index.layout.source).as_posix() for file in self.index.layout.tests}
        unread = [f"{name} cannot be read: {why}." for name, why in self.index.unreadable.items() if name not in tests]
        notes = [*unread, *self.index.layout.notes]
        more = len(notes) - _MAX_NOTES
        return (*notes[:_MAX_NOTES], f"{more} more files are left out.") if more > 0 else tuple(notes)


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
