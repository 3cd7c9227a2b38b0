"""Compare a live contract with the pinned one, and say which changes break tools made from the pinned one."""

from collections import defaultdict, deque
from collections.abc import Iterator

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.service import Binding, Body, Service
from bridge.contract import keys
from bridge.contract.model import Contract, Message
from bridge.contract.wording import listed
from bridge.workbench.doctor.drift.type_changes import Difference, TypePair, name_change, type_changes

_NAMES_SHOWN = 3


def compare(pinned: Service, live: Service, *, uses_addresses: bool = False) -> list[Difference]:
    """The changes, each listed once, after the names of the operations that it affects."""
    old, new = pinned.contract, live.contract
    affected: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
    comparison = _ContractComparison(old, new)
    changes = [Difference(f"{name}: is new", False) for name in new.operations if name not in old.operations]
    for name, operation in old.operations.items():
        if name not in new.operations:
            description = f"can no longer be called: {new.broken[name]}" if name in new.broken else "was removed"
            changes.append(Difference(f"{name}: {description}", True))
            continue
        found = list(_binding_changes(pinned.bindings[name], live.bindings[name], uses_addresses))
        found += comparison.start(name, "input", operation.input, new.operations[name].input)
        found += comparison.start(name, "output", operation.output, new.operations[name].output)
        for each in found:
            affected[each.description, each.breaks].add(name)
    for description, breaks, operations in comparison.finish():
        affected[description, breaks] |= operations
    for (description, breaks), names in affected.items():
        changes.append(Difference(f"{listed(sorted(names), _NAMES_SHOWN)}: {description}", breaks))
    return changes


class _ContractComparison:
    """Compares each pair of types once, however many operations and paths lead to it."""

    def __init__(self, old: Contract, new: Contract) -> None:
        self._old, self._new = old, new
        self._paths: dict[TypePair, str] = {}
        """The shortest field path that leads to each pair."""
        self._parents: defaultdict[TypePair, set[TypePair | str]] = defaultdict(set)
        self._queue: deque[TypePair] = deque()

    def start(self, operation: str, side: str, old: Message | None, new: Message | None) -> Iterator[Difference]:
        """Queue the types of an operation's input or output, and yield how the messages themselves differ."""
        is_input = side == "input"
        if old is None or new is None:
            if old is not new:
                yield Difference("no longer has a reply" if old else "now has a reply", old is not None)
            return
        self._enqueue(TypePair(old.type, new.type, is_input), operation, side)
        if old.headers and new.headers:
            self._enqueue(TypePair(old.headers, new.headers, is_input), operation, f"{side}.{keys.HEADERS}")
        elif old.headers or new.headers:
            yield Difference(f"{side} {'no longer' if old.headers else 'now'} has SOAP headers", bool(old.headers))

    def finish(self) -> Iterator[tuple[str, bool, set[str]]]:
        """Compare the queued types. Gives each difference, whether it breaks tools, and the operations affected."""
        found = []
        while self._queue:
            pair = self._queue.popleft()
            for step, each in type_changes(self._old, self._new, pair):
                path = ".".join(filter(None, [self._paths[pair], step]))
                if isinstance(each, TypePair):
                    self._enqueue(each, pair, path)
                else:
                    description = each.description if each.omits_path else f"{path} {each.description}"
                    found.append((pair, description, each.breaks))
        operations = {pair: self._operations_using(pair) for pair in {pair for pair, _, _ in found}}
        return ((description, breaks, operations[pair]) for pair, description, breaks in found)

    def _enqueue(self, pair: TypePair, parent: TypePair | str, path: str) -> None:
        self._parents[pair].add(parent)
        if pair not in self._paths:
            self._paths[pair] = path
            self._queue.append(pair)

    def _operations_using(self, pair: TypePair) -> set[str]:
        seen: set[TypePair | str] = {pair}
        waiting = [pair]
        while waiting:
            parents = self._parents[waiting.pop()] - seen
            seen |= parents
            waiting += [parent for parent in parents if isinstance(parent, TypePair)]
        return {each for each in seen if isinstance(each, str)}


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
