"""Find the methods that a `then` expression may call on the result of a harmless function."""

import ast
from collections.abc import Iterable

from bridge.backends.python.analysis.path_parameters import PathFlow
from bridge.backends.python.analysis.signatures import returns_something
from bridge.backends.python.effects.classifier import EffectClassifier
from bridge.backends.python.source.classes import OwnClass
from bridge.backends.python.source.modules import Module
from bridge.backends.python.source.mutations import changes_its_object
from bridge.backends.python.source.name_index import NameIndex
from bridge.contract.graphs import reachable


def harmless_methods(
    classes: Iterable[tuple[Module, ast.ClassDef]], index: NameIndex, classifier: EffectClassifier, flow: PathFlow
) -> dict[str, tuple[str, ...]]:
    """The methods by `module:Class`, for these classes and for those that their methods lead to.

    One that changes its object is left out, since the object may outlive the call. So is one that takes a path, since
    the path guard does not see its arguments.
    """
    found: dict[str, tuple[str, ...]] = {}

    def examine(definition: tuple[Module, ast.ClassDef]) -> list[tuple[Module, ast.ClassDef]]:
        owner = OwnClass.of(index, *definition)
        candidates = [
            name
            for name, (module, node) in (owner.public_methods.items() if owner.is_for_use else ())
            if returns_something(node) and not changes_its_object(node) and not flow.path_parameters(module, node)
        ]
        names, reached = classifier.harmless_methods(owner, candidates) if candidates else ([], [])
        if names:
            found[f"{owner.module.name}:{owner.node.name}"] = tuple(names)
        return reached

    list(reachable(dict.fromkeys(classes), examine))
    return found
