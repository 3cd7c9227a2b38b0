"""The functions that a repository offers to its users, each under the name that they would call it by."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bridge.backends.python.source.modules import Def, Module, dotted, last_name, statements
from bridge.backends.python.source.name_index import NameIndex

_NOT_METHODS = {"property", "cached_property", "setter", "deleter", "abstractmethod", "overload"}
_DEEPEST = 10


@dataclass(frozen=True, slots=True)
class Offer:
    home: Module
    """The module that it is called through."""
    attribute: str
    module: Module
    node: Def
    takes_self: bool = False
    needs_instance: bool = False
    name: str = ""

    @property
    def depth(self) -> int:
        return self.home.name.count(".")


def offers(index: NameIndex, methods: bool) -> list[Offer]:
    """A function that several modules export is offered once, through the outermost."""
    found: dict[tuple[Def, str], Offer] = {}
    public = [module for module in index.own_modules() if not any(map(_is_private, module.name.split(".")[1:]))]
    public = [module for module in public if not _is_private(module.name)] or public
    for home in sorted(public, key=lambda module: module.name.count(".")):
        for offer in _offered_by(index, home, methods):
            found.setdefault((offer.node, offer.attribute), offer)
    counts = Counter(offer.attribute for offer in found.values())
    # No name may also match another function: a glob on the bare name would open both.
    return [
        replace(offer, name=offer.attribute if counts[offer.attribute] == 1 else f"{offer.home.name}.{offer.attribute}")
        for offer in found.values()
    ]


def _is_private(name: str) -> bool:
    return name.startswith("_")


def _offered_by(index: NameIndex, home: Module, methods: bool) -> Iterator[Offer]:
    re_exports = home.exported is not None or home.file.stem == "__init__"
    for name in index.public_names(home):
        original = index.original(index.member(home.name, name)) if name.isidentifier() else None
        if not original or _is_private(name) or not original[0].own or not (re_exports or name in home.definitions):
            continue
        module, node = original
        if isinstance(node, Def):
            yield Offer(home, name, module, node)
        elif methods:
            yield from _methods(index, home, name, module, node)


def _methods(index: NameIndex, home: Module, name: str, module: Module, owner: ast.ClassDef) -> Iterator[Offer]:
    members = _members(index, module, owner, 0)
    makers = [members[each][1] for each in ("__init__", "__new__") if each in members]
    is_plain = not any(map(_needs_arguments, makers)) and not _has_required_fields(owner)
    for method, (where, node) in members.items():
        decorators = {last_name(each) for each in node.decorator_list}
        on_class = bool(decorators & {"staticmethod", "classmethod"})
        if not _is_private(method) and not decorators & _NOT_METHODS and (on_class or is_plain):
            yield Offer(home, f"{name}.{method}", where, node, "staticmethod" not in decorators, not on_class)


def _members(index: NameIndex, module: Module, owner: ast.ClassDef, depth: int) -> dict[str, tuple[Module, Def]]:
    members: dict[str, tuple[Module, Def]] = {}
    for names in filter(None, map(dotted, reversed(owner.bases))):
        base = index.original(index.exactly(module, names))
        if base and base[0].own and isinstance(base[1], ast.ClassDef) and depth < _DEEPEST:
            members |= _members(index, base[0], base[1], depth + 1)
    return members | {each.name: (module, each) for each, _ in statements(owner.body) if isinstance(each, Def)}


def _needs_arguments(maker: Def) -> bool:
    given = maker.args
    return len(given.posonlyargs) + len(given.args) - len(given.defaults) > 1 or None in given.kw_defaults


def _has_required_fields(owner: ast.ClassDef) -> bool:
    made = {last_name(each) for each in (*owner.decorator_list, *owner.bases)} & {"dataclass", "NamedTuple"}
    return bool(made) and any(isinstance(each, ast.AnnAssign) and each.value is None for each in owner.body)
