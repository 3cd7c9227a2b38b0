"""Keep what the order of an object's elements means: null holds a gap in a round, and `_order` says the rest."""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import cycle, groupby

from bridge.backends.soap.reply.type_lookup import TypeLookup
from bridge.backends.soap.reply.warning_log import WarningLog
from bridge.backends.soap.wsdl.documents import Element
from bridge.contract import keys
from bridge.contract.model import Group, RecordType, Slot, slots
from bridge.contract.values.content_check import slot_keys
from bridge.contract.values.rounds import member_keys, split_rounds
from bridge.contract.values.sending_order import among, implied_order
from bridge.errors import Json

_MAX_CACHED_LENGTH = 100
_AMBIGUOUS = (
    "its elements fit the rounds of a repeated group in several ways; each round was given all that it can hold"
)
_UNEVEN = "its lists come from one repeated group, but differ in length, so they do not match by position"


@dataclass
class _Layout:
    """What one order of elements means for the object that holds them."""

    gaps: dict[str, list[bool]] = field(default_factory=dict)
    """For each member that some round lacks, whether each round has it."""
    missing: list[str] = field(default_factory=list)
    """The required members that some round lacks."""
    doubt: str = ""
    needs_order: bool = False
    """Whether the lists alone would imply another order."""
    misleads: bool = False
    """Whether the lists alone also lose something, unlike those of one round or of branches that do not alternate."""


class ElementOrder:
    """Completes the objects of one reply. Its rows mostly share a few orders, so each is worked out once."""

    def __init__(self, log: WarningLog) -> None:
        self._log = log

    @cached_property
    def _cached_layout(self) -> Callable[[TypeLookup, tuple[str, ...]], _Layout]:
        return lru_cache(maxsize=1000)(_layout)

    def keep(
        self, element: Element, lookup: TypeLookup, found: dict[str, Json], order: list[str], in_markup: bool
    ) -> None:
        """Complete `found`, given the key of each child in `order`. Inside `_markup`, the order is kept already."""
        record = lookup.record
        layout = _Layout()
        if lookup.repeated_groups:
            layout = (_layout if len(order) > _MAX_CACHED_LENGTH else self._cached_layout)(lookup, tuple(order))
        for key, presence in layout.gaps.items():
            values = iter(found[key])
            found[key] = [next(values) if has else None for has in presence]
        if layout.missing:
            self._log.missing(element, lookup, [[key] for key in layout.missing], " in a round")
        if layout.doubt:
            self._log.at(element, "unmatched_rounds", (lookup, layout.doubt), lambda: layout.doubt)
        declared = record.by_key if record else {}
        is_open = not record or record.wildcard
        extras_alternate = is_open and _alternate([key for key in order if key not in declared])
        if in_markup or not (layout.needs_order or extras_alternate):
            return
        name = keys.free_key(keys.ORDER, "_", found)
        found[name] = [key for key in order if key in lookup.grouped_keys or (is_open and key not in declared)]
        if (layout.misleads or extras_alternate) and not layout.doubt:
            problem = f"its lists do not show in which order the elements came; {name} does"
            self._log.at(element, "element_order", lookup, lambda: problem)


def _layout(lookup: TypeLookup, order: tuple[str, ...]) -> _Layout:
    layout = _Layout()
    assert lookup.record
    in_slots = slot_keys(lookup.record, order)
    for group in lookup.repeated_groups:
        if own := among(group, in_slots):
            _add_group(layout, lookup.record, group, own)
    return layout


def _add_group(layout: _Layout, record: RecordType, group: Group, order: list[str]) -> None:
    if all(isinstance(item, Slot) for item in group.items):  # the usual cases, which need no splitting
        if group.kind == "choice" and group.max != 1:
            alternates = _alternate(order)
            layout.needs_order |= alternates
            layout.misleads |= alternates
            return
        members = member_keys(group)
        if all(map(operator.eq, order, cycle(members))) and not len(order) % len(members):
            return
    if group.max != 1:  # a reply may have any number of rounds
        group = replace(group, min=0, max=None)
    rounds, counts = split_rounds(group, order), Counter(order)
    gaps = {key: presence for key, presence in rounds.presence.items() if not all(presence) and key != keys.ANY}
    layout.gaps |= gaps
    if rounds.is_ambiguous:
        layout.doubt = _AMBIGUOUS
    if not rounds.is_whole and group.kind == "sequence" and group.max != 1:
        # Some servers shuffle a round, or send one list after the other. Lists of one length still match.
        needs_order = len(set(counts.values())) > 1
        layout.doubt = _UNEVEN if needs_order else layout.doubt
    elif not rounds.is_whole or rounds.missing:
        missing = dict.fromkeys(next(slots(part)).key for part in rounds.missing)
        layout.missing += [key for key in missing if key in gaps]
        needs_order = _alternate(order) and (group.kind == "choice" or counts.keys() != rounds.presence.keys())
    else:
        columns = {key: [True] * count for key, count in counts.items()}
        # A null in a nillable field would be taken for a nil.
        columns |= {key: [True] * len(gap) if record.by_key[key].nillable else gap for key, gap in gaps.items()}
        needs_order = implied_order(group, columns, branches_as_given=True) != order
    layout.needs_order |= needs_order
    layout.misleads |= needs_order and (
        bool(gaps) or _alternate(order) or (rounds.count > 1 and group.kind != "choice")
    )


def _alternate(order: list[str]) -> bool:
    """Whether some key comes again after another one."""
    distinct = len(set(order))
    return distinct < len(order) and sum(1 for _ in groupby(order)) > distinct
