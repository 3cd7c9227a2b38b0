"""Find a repository's public functions, each under the name that its users would call it by."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bridge.backends.python.source.modules import FuncDef, Module, dotted_name, last_name, statements
from bridge.backends.python.source.name_index import NameIndex

_NOT_METHODS = {"property", "cached_property", "setter", "deleter", "abstractmethod", "overload"}
_MAX_DEPTH = 10


@dataclass(frozen=True, slots=True)
class PublicFunction:
    """A function that may become an operation. It is defined in `module`, and called as `home.attribute`."""

    home: Module
    attribute: str
    module: Module
    node: FuncDef
    takes_self: bool = False
    needs_instance: bool = False
    name: str = ""


def public_functions(index: NameIndex, methods: bool) -> list[PublicFunction]:
    """All public functions. One that several modules export is listed once, under the outermost."""
    found: dict[tuple[FuncDef, str], PublicFunction] = {}
    modules = [module for module in index.own_modules() if "._" not in module.name]
    modules = [module for module in modules if not module.name.startswith("_")] or modules
    for home in sorted(modules, key=lambda module: module.name.count(".")):
        for public in _exported_by(index, home, methods):
            found.setdefault((public.node, public.attribute), public)
    counts = Counter(public.attribute for public in found.values())
    # Functions that share a name are all qualified, since a glob on the bare name would open more than one.
    return [
        replace(each, name=each.attribute if counts[each.attribute] == 1 else f"{each.home.name}.{each.attribute}")
        for each in found.values()
    ]


def _exported_by(index: NameIndex, home: Module, methods: bool) -> Iterator[PublicFunction]:
    re_exports = home.exported is not None or home.file.stem == "__init__"
    for name in index.public_names(home):
        found = index.find_definition(index.member(home.name, name)) if name.isidentifier() else None
        if not found or name.startswith("_") or not found[0].own or not (re_exports or name in home.definitions):
            continue
        module, node = found
        if isinstance(node, FuncDef):
            yield PublicFunction(home, name, module, node)
        elif methods:
            yield from _methods(index, home, name, module, node)


def _methods(
    index: NameIndex, home: Module, name: str, module: Module, owner: ast.ClassDef
) -> Iterator[PublicFunction]:
    members = _members(index, module, owner, 0)
    constructors = [members[each][1] for each in ("__init__", "__new__") if each in members]
    is_constructible = not any(map(_needs_arguments, constructors)) and not _has_required_fields(owner)
    for method, (where, node) in members.items():
        decorators = {last_name(each) for each in node.decorator_list}
        on_class = bool(decorators & {"staticmethod", "classmethod"})
        if not method.startswith("_") and not decorators & _NOT_METHODS and (on_class or is_constructible):
            yield PublicFunction(home, f"{name}.{method}", where, node, "staticmethod" not in decorators, not on_class)


def _members(index: NameIndex, module: Module, owner: ast.ClassDef, depth: int) -> dict[str, tuple[Module, FuncDef]]:
    """The methods of a class by name, with those inherited from the repository's own classes."""
    members: dict[str, tuple[Module, FuncDef]] = {}
    for names in filter(None, map(dotted_name, reversed(owner.bases))):
        base = index.find_definition(index.resolve_exactly(module, names))
        if base and base[0].own and isinstance(base[1], ast.ClassDef) and depth < _MAX_DEPTH:
            members |= _members(index, base[0], base[1], depth + 1)
    return members | {each.name: (module, each) for each, _ in statements(owner.body) if isinstance(each, FuncDef)}


def _needs_arguments(constructor: FuncDef) -> bool:
    given = constructor.args
    return len(given.posonlyargs) + len(given.args) - len(given.defaults) > 1 or None in given.kw_defaults


def _has_required_fields(owner: ast.ClassDef) -> bool:
    made = {last_name(each) for each in (*owner.decorator_list, *owner.bases)} & {"dataclass", "NamedTuple"}
    return bool(made) and any(isinstance(each, ast.AnnAssign) and each.value is None for each in owner.body)
