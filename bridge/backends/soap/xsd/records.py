"""Turn the particles and attributes of one complex type into a record with distinct keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bridge.contract import keys
from bridge.contract.model import ContractField, Group, RecordType, Slot, Wildcard, slots
from bridge.contract.values.content_model import occurrences


@dataclass
class Content:
    """A complex type while it is being read. Its slots hold full element names, not yet keys."""

    particles: list[Slot | Group] = field(default_factory=list)
    elements: dict[str, ContractField] = field(default_factory=dict)
    attributes: dict[str, ContractField] = field(default_factory=dict)
    text: ContractField | None = None
    wildcard: Wildcard | None = None
    open_attributes: bool = False

    def copy(self) -> "Content":
        return replace(
            self, particles=list(self.particles), elements=dict(self.elements), attributes=dict(self.attributes)
        )

    def add(self, element: ContractField) -> Slot:
        """Register an element, and return its slot for the caller to place among the particles."""
        self.elements.setdefault(element.name, element)
        return Slot(element.name, element.min, element.max)


def record_of(content: Content) -> RecordType:
    """The finished record. Its `content` is None if it is a plain sequence of distinct elements."""
    taken = {keys.VALUE} if content.text else set()
    key_of = _assign_keys(content.elements, "_field", taken) | {keys.ANY: keys.ANY}
    attribute_keys = _assign_keys(content.attributes, "_attr", taken)
    group = Group("sequence", tuple(each for item in content.particles for each in _flattened(item, key_of)))
    bounds = occurrences(group)
    members = [replace(member, key=attribute_keys[name]) for name, member in content.attributes.items()]
    if content.text:
        members.append(content.text)
    for name, member in content.elements.items():
        key = key_of[name]
        if key in bounds:
            members.append(replace(member, key=key, min=bounds[key][0], max=bounds[key][1]))
    is_flat = all(isinstance(item, Slot) for item in group.items) and len(bounds) == len(group.items)
    wildcard = content.wildcard if any(slot.key == keys.ANY for slot in slots(group)) else None
    return RecordType(
        tuple(members),
        content=None if is_flat and not wildcard else group,
        wildcard=wildcard,
        open_attributes=content.open_attributes,
    )


def _assign_keys(names: Iterable[str], suffix: str, taken: set[str]) -> dict[str, str]:
    """Give each qualified name a JSON key that is not in `taken`, and add that key to it."""
    assigned = {}
    for name in names:
        assigned[name] = keys.free_key(keys.local_name(name), suffix, taken)
        taken.add(assigned[name])
    return assigned


def _flattened(particle: Slot | Group, key_of: dict[str, str]) -> list[Slot | Group]:
    """The particle as items of a sequence, with keys for names and without redundant groups."""
    if particle.max == 0:
        return []
    if isinstance(particle, Slot):
        return [Slot(key_of[particle.key], particle.min, particle.max)]
    parts = [_flattened(item, key_of) for item in particle.items]
    if particle.kind == "choice" and sum(map(bool, parts)) > 1:
        branches = [part[0] if len(part) == 1 else Group("sequence", tuple(part)) for part in parts if part]
        return [Group("choice", tuple(branches), particle.min if all(parts) else 0, particle.max)]
    items = [item for part in parts for item in part]
    min_occurs = 0 if particle.kind == "choice" and not all(parts) else particle.min
    if not items or (particle.max == 1 and (min_occurs == 1 or not any(item.min for item in items))):
        return items
    if len(items) == 1 and items[0].min <= 1:
        only = items[0]
        max_occurs = None if only.max is None or particle.max is None else only.max * particle.max
        return [replace(only, min=only.min * min_occurs, max=max_occurs)]
    return [Group("sequence", tuple(items), min_occurs, particle.max)]
