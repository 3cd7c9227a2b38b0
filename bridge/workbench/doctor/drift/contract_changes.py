"""Compare a live contract with the pinned one, and say which changes break tools made from the pinned one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.service import Binding, Body, Service
from bridge.contract import keys
from bridge.contract.graphs import reachable
from bridge.contract.wording import listed
from bridge.workbench.doctor.drift.type_changes import Difference, Step, TypePair, name_change, type_changes

_NAMES_SHOWN = 3

_Node: TypeAlias = str | TypePair
"""What is compared in one step: an operation, by its name, or a pair of types."""


def compare(pinned: Service, live: Service, *, uses_addresses: bool = False) -> list[Difference]:
    """The changes, each listed once, after the names of the operations that it affects."""
    old, new = pinned.contract, live.contract
    changes = [Difference(f"{name}: is new", False) for name in new.operations if name not in old.operations]
    for name in old.operations:
        if name not in new.operations:
            description = f"can no longer be called: {new.broken[name]}" if name in new.broken else "was removed"
            changes.append(Difference(f"{name}: {description}", True))
    for (description, breaks), names in _affected_operations(pinned, live, uses_addresses).items():
        changes.append(Difference(f"{listed(sorted(names), _NAMES_SHOWN)}: {description}", breaks))
    return changes


def _affected_operations(pinned: Service, live: Service, uses_addresses: bool) -> dict[tuple[str, bool], set[str]]:
    """Each difference and whether it breaks tools, with the operations that it affects.

    The walk is breadth first, so each pair of types is compared once, and is named by its shortest field path.
    """
    queue: list[_Node] = [name for name in pinned.contract.operations if name in live.contract.operations]
    paths = dict.fromkeys(queue, "")
    parents: defaultdict[_Node, set[_Node]] = defaultdict(set)
    found = []
    for node in queue:
        if isinstance(node, TypePair):
            steps = type_changes(pinned.contract, live.contract, node)
        else:
            steps = _operation_changes(pinned, live, node, uses_addresses)
        for step, each in steps:
            path = ".".join(filter(None, [paths[node], step]))
            if isinstance(each, Difference):
                description = f"{path} {each.description}" if path and not each.omits_path else each.description
                found.append((node, description, each.breaks))
                continue
            parents[each].add(node)
            if each not in paths:
                paths[each] = path
                queue.append(each)
    operations = {node: _operations_using(node, parents) for node in {node for node, _, _ in found}}
    affected: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
    for node, description, breaks in found:
        affected[description, breaks] |= operations[node]
    return affected


def _operations_using(node: _Node, parents: Mapping[_Node, set[_Node]]) -> set[str]:
    return {each for each in reachable([node], parents.__getitem__) if isinstance(each, str)}


def _operation_changes(pinned: Service, live: Service, name: str, uses_addresses: bool) -> Iterator[Step]:
    for difference in _binding_changes(pinned.bindings[name], live.bindings[name], uses_addresses):
        yield "", difference
    before, after = pinned.contract.operations[name], live.contract.operations[name]
    for side, old, new in (("input", before.input, after.input), ("output", before.output, after.output)):
        if old and new:
            yield side, TypePair(old.type, new.type, side == "input")
            if old.headers and new.headers:
                yield f"{side}.{keys.HEADERS}", TypePair(old.headers, new.headers, side == "input")
            elif old.headers or new.headers:
                yield side, Difference(f"{'no longer' if old.headers else 'now'} has SOAP headers", bool(old.headers))
        elif old or new:
            yield "", Difference("no longer has a reply" if old else "now has a reply", bool(old))


def _binding_changes(old: Binding, new: Binding, uses_addresses: bool) -> Iterator[Difference]:
    """Differences in how an operation is sent: its action, SOAP version, style, address and wrapper element."""
    facts = {
        "the action": (old.action, new.action),
        "the SOAP version": (_version(old), _version(new)),
        "the style": (_style(old.input), _style(new.input)),
        "WS-Addressing": (old.addressing, new.addressing),
    }
    if old.addressing and new.addressing and old.action == new.action:
        facts["the WS-Addressing action"] = old.addressing_action, new.addressing_action
    if uses_addresses:
        facts["the address"] = old.address, new.address
    for fact, (before, after) in facts.items():
        if before != after:
            yield Difference(f"{fact} changed from {before or 'none'} to {after or 'none'}", True)
    for side, bodies in (("input", (old.input, new.input)), ("output", (old.output, new.output))):
        change = name_change(*map(_wrapper_name, bodies)) if all(bodies) else None
        if change:
            yield change if change.omits_path else Difference(f"the {side} element {change.description}", True)


def _version(binding: Binding) -> str:
    return "1.1" if binding.envelope == ns.ENVELOPE_11 else "1.2"


def _style(body: Body) -> str:
    return f"{'rpc' if body.rpc else 'document'}/{'encoded' if body.encoded else 'literal'}"


def _wrapper_name(body: Body | None) -> str:
    return body.element.name if body and body.element else "none"
