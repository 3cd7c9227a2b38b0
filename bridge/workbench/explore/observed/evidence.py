"""Observations as the evidence of a finding, and as the exchanges of a probe."""

from collections.abc import Iterable, Mapping
from copy import deepcopy

from bridge.dictionary.entries import Exchange
from bridge.errors import Json
from bridge.workbench.explore.findings import Path, Place
from bridge.workbench.explore.observed.fault_codes import text_pattern
from bridge.workbench.explore.observed.observations import Observation, Row
from bridge.workbench.recording.call import RecordedCall

_MAX_CITED = 8
_OTHER_ROWS = "..."


def cited(observations: Iterable[Observation], limit: int = _MAX_CITED) -> tuple[RecordedCall, ...]:
    return tuple(each.call for each in list(dict.fromkeys(observations))[:limit])


def expecting(
    observation: Observation,
    row: Row | None = None,
    places: Iterable[Place] = (),
    placeholders: Mapping[Place, str] | None = None,
) -> Exchange:
    """The call again, expecting its fault, or only what `row` had in `places`.

    `placeholders` stand for the values in those places of the request and of the row.
    """
    placeholders, call = placeholders or {}, observation.call
    arguments = deepcopy(call.arguments)
    for place, placeholder in placeholders.items():
        if place.side == "in" and place.operation == call.operation:
            _replace(arguments, place.path, placeholder)
    if call.fault and observation.failure:
        is_matchable = observation.failure in f"{call.fault.code} {call.fault.text}"  # not if it is in the detail
        expected = observation.failure if is_matchable else text_pattern(call.fault, observation.given.values())
        return Exchange(call.operation, arguments, expected)
    row = row or observation.top
    wanted = {place.path: placeholders.get(place) for place in places if place in row.values}
    answer = _part(call.result, (), _positions(row), wanted) if isinstance(call.result, dict) else None
    return Exchange(call.operation, arguments, answer or {})


def _positions(row: Row) -> dict[Path, int]:
    """The position of the row, and of each row around it, by the path of its list."""
    positions = {}
    while row.parent:
        siblings = [each for each in row.observation.tables[row.table] if each.parent is row.parent]
        positions[row.table.path] = siblings.index(row)
        row = row.parent
    return positions


def _part(content: Json, path: Path, positions: Mapping[Path, int], wanted: Mapping[Path, str | None]) -> Json:
    """The part of `content` that leads to the wanted paths, or None."""
    if isinstance(content, list):
        if path not in positions or positions[path] >= len(content):
            return None
        earlier: list[Json] = [{} if isinstance(item, dict) else item for item in content[: positions[path]]]
        found = _part(content[positions[path]], path, positions, wanted)
        return None if found is None else [*earlier, found, _OTHER_ROWS]
    if isinstance(content, dict):
        parts = {key: _part(item, (*path, key), positions, wanted) for key, item in content.items()}
        return {key: part for key, part in parts.items() if part is not None} or None
    return (wanted[path] or content) if path in wanted else None


def _replace(content: Json, path: Path, value: Json) -> None:
    for step in path[:-1]:
        content = content[step][0] if isinstance(content[step], list) else content[step]
    content[path[-1]] = [value] if isinstance(content[path[-1]], list) else value
