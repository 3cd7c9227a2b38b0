"""How a live contract differs from the pinned one, and which differences break tools that were made from that."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.service import Binding, Body, Service
from bridge.contract import keys
from bridge.contract.model import Message
from bridge.workbench.doctor.drift.type_changes import Difference, Pair, TypeComparison, renaming

_NAMES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class ContractChange:
    operations: tuple[str, ...]
    what: str
    breaks: bool

    def __str__(self) -> str:
        more = len(self.operations) - _NAMES_SHOWN
        return f"{', '.join(self.operations[:_NAMES_SHOWN])}{f' and {more} more' * (more > 0)}: {self.what}"


def compare(pinned: Service, live: Service, *, uses_addresses: bool = False) -> list[ContractChange]:
    """Each change once, with all the operations that it touches."""
    old, new = pinned.contract, live.contract
    touched: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
    walk = _ContractComparison(TypeComparison(old, new))
    changes = [ContractChange((name,), "is new", False) for name in new.operations if name not in old.operations]
    for name, operation in old.operations.items():
        if name not in new.operations:
            what = f"can no longer be called: {new.broken[name]}" if name in new.broken else "was removed"
            changes.append(ContractChange((name,), what, True))
            continue
        found = list(_travel(pinned.bindings[name], live.bindings[name], uses_addresses))
        found += walk.start(name, "input", operation.input, new.operations[name].input)
        found += walk.start(name, "output", operation.output, new.operations[name].output)
        for each in found:
            touched[each.what, each.breaks].add(name)
    for what, breaks, operations in walk.finish():
        touched[what, breaks] |= operations
    return changes + [ContractChange(tuple(sorted(names)), what, breaks) for (what, breaks), names in touched.items()]


class _ContractComparison:
    """Compares each pair of types once, however many operations and paths lead to it."""

    def __init__(self, types: TypeComparison) -> None:
        self._types = types
        self._paths: dict[Pair, str] = {}
        """The shortest way to each."""
        self._users: defaultdict[Pair, set[Pair | str]] = defaultdict(set)
        self._waiting: deque[Pair] = deque()

    def start(self, operation: str, side: str, old: Message | None, new: Message | None) -> Iterator[Difference]:
        going_out = side == "input"
        if old is None or new is None:
            if old is not new:
                yield Difference("no longer has a reply" if old else "now has a reply", old is not None)
            return
        self._reach(Pair(old.type, new.type, going_out), operation, side)
        if old.headers and new.headers:
            self._reach(Pair(old.headers, new.headers, going_out), operation, f"{side}.{keys.HEADERS}")
        elif old.headers or new.headers:
            yield Difference(f"{side} {'no longer' if old.headers else 'now'} has SOAP headers", bool(old.headers))

    def finish(self) -> Iterator[tuple[str, bool, set[str]]]:
        found = []
        while self._waiting:
            pair = self._waiting.popleft()
            for step, each in self._types.compare(pair):
                path = ".".join(filter(None, [self._paths[pair], step]))
                if isinstance(each, Pair):
                    self._reach(each, pair, path)
                else:
                    found.append((pair, each.what if each.is_general else f"{path} {each.what}", each.breaks))
        operations = {pair: self._operations(pair) for pair in {pair for pair, _, _ in found}}
        return ((what, breaks, operations[pair]) for pair, what, breaks in found)

    def _reach(self, pair: Pair, user: Pair | str, path: str) -> None:
        self._users[pair].add(user)
        if pair not in self._paths:
            self._paths[pair] = path
            self._waiting.append(pair)

    def _operations(self, pair: Pair) -> set[str]:
        seen: set[Pair | str] = {pair}
        waiting = [pair]
        while waiting:
            users = self._users[waiting.pop()] - seen
            seen |= users
            waiting += [user for user in users if isinstance(user, Pair)]
        return {each for each in seen if isinstance(each, str)}


def _travel(old: Binding, new: Binding, uses_addresses: bool) -> Iterator[Difference]:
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
        if all(bodies) and (change := renaming(*(_wrapper(body) for body in bodies))):
            yield change if change.is_general else Difference(f"the {side} element {change.what}", True)


def _version(binding: Binding) -> str:
    return "1.1" if binding.envelope == ns.ENVELOPE_11 else "1.2"


def _style(body: Body) -> str:
    return f"{'rpc' if body.rpc else 'document'}/{'encoded' if body.encoded else 'literal'}"


def _wrapper(body: Body | None) -> str:
    return body.element.name if body and body.element else "none"
