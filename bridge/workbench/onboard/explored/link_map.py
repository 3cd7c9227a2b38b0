"""Lay out the map of operations and the identifiers that link them: a row for each operation, a line for each link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.contract.wording import clipped
from bridge.workbench.explore.findings import LinkFinding
from bridge.workbench.explore.output.semantics import describe
from bridge.workbench.onboard.backend_kind import Explored

_ROW, _COLUMN, _LETTER = 24, 52, 8
"""In pixels. The letters are of one width."""
_LONGEST_LABEL = 40


@dataclass(frozen=True, slots=True)
class Mark:
    x: int
    y: int
    role: Literal["takes", "key", "gives"]
    places: str


@dataclass(frozen=True, slots=True)
class Line:
    """One identifier."""

    label: str
    x: int
    hue: int
    marks: Sequence[Mark]


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    operation: str
    access: str
    y: int


@dataclass(frozen=True, slots=True)
class LinkMap:
    width: int
    height: int
    top: int
    """Where the labels of the lines end."""
    rows: Sequence[Row]
    lines: Sequence[Line]


def link_map(contract: Contract, access: Mapping[str, Access], explored: Explored) -> LinkMap | None:
    """None if there is no link. Operations that give the same kind of record are next to each other."""
    discoveries = explored.exploration.discoveries
    fields = describe(contract, access, discoveries, explored.guesses).fields
    links = [
        (next((field.name for field in map(fields.shared, each.places) if field), str(each.places[0])), each)
        for each in discoveries.findings
        if isinstance(each, LinkFinding)
    ]
    if not links:
        return None

    def position(operation: str) -> tuple[int, bool]:
        touched = [n for n, (_, link) in enumerate(links) if any(each.operation == operation for each in link.places)]
        owned = [n for n in touched if any(each.operation == operation for each in links[n][1].keys)]
        return max(owned or touched, default=len(links)), access.get(operation) != "read"

    operations = sorted(
        dict.fromkeys([*access, *(p.operation for _, link in links for p in link.places)]), key=position
    )
    labels = [clipped(name, _LONGEST_LABEL) for name, _ in links]
    slant = int(max(map(len, labels), default=0) * _LETTER * 0.71)  # the labels rise at 45 degrees
    top, left = slant + _ROW, (min(max(map(len, operations), default=0), _LONGEST_LABEL + 3) + 12) * _LETTER
    rows = {
        name: Row(clipped(name, _LONGEST_LABEL), name, access.get(name, "closed"), top + _ROW * number)
        for number, name in enumerate(operations, 1)
    }
    lines = []
    for number, (label, (_, link)) in enumerate(zip(labels, links, strict=True)):
        x, marks = left + _COLUMN * number, []
        for operation, side in sorted({place[:2] for place in link.places}):  # so a circle lies over an arrow
            places = [place for place in link.places if place[:2] == (operation, side)]
            role: Literal["takes", "key", "gives"] = "takes"
            if side != "in":
                role = "key" if any(place in link.keys for place in places) else "gives"
            marks.append(Mark(x, rows[operation].y, role, ", ".join(map(str, places))))
        lines.append(Line(label, x, (210 + 137 * number) % 360, marks))
    return LinkMap(left + _COLUMN * len(links) + slant, top + _ROW * (len(rows) + 1), top, [*rows.values()], lines)
