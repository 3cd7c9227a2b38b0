"""Tool results of several shapes, each made to about a given number of bytes of JSON."""

from collections.abc import Callable

from bridge.errors import Json

_ROW_BYTES = 200


def _rows(size: int) -> list[Json]:
    return [{"Id": n, "Owner": {"Name": f"né {n}"}, "Notes": "x" * 150} for n in range(size // _ROW_BYTES)]


SHAPES: dict[str, Callable[[int], dict[str, Json]]] = {
    "one long list": lambda size: {"result": {"Row": _rows(size), "Total": size // _ROW_BYTES}},
    "nested lists": lambda size: {"result": [{"Id": n, "Row": _rows(50_000)} for n in range(size // 50_000)]},
    "one huge text": lambda size: {"result": {"Text": 'A "line" of né.\n' * (size // 20), "Name": "scan"}},
    "a wide object": lambda size: {"result": {f"key {row['Id']}": row for row in _rows(size)}},
}
