"""Read and validate a TOML file of scenarios."""

from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import ErrorDetails

from bridge.errors import Json, UsageError
from bridge.json_values import exact_number
from bridge.settings.field_types import Count, Section
from bridge.settings.file import read_toml

FORMAT_VERSION = 1


def _as_json(value: Any) -> Json:
    """A TOML value as JSON, with exact decimals and with dates as text."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError("holds inf or nan, which JSON cannot carry: write it in quotes")
        return exact_number(str(value))
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    return [_as_json(item) for item in value] if isinstance(value, list) else value


_Table = Annotated[dict[str, Any], AfterValidator(_as_json)]


class Scenario(Section):
    task: Annotated[str, Field(pattern=r"\S", max_length=500)]
    tool: Annotated[str, Field(min_length=1)] | None = None
    arguments: _Table = Field(default_factory=dict)
    expect: _Table = Field(default_factory=dict)


class _ScenarioFile(Section):
    version: Count
    scenario: Annotated[list[Scenario], Field(min_length=1)]


def load_scenarios(path: Path) -> list[Scenario]:
    """Raises `UsageError`."""
    _, data = read_toml(path, "scenario file", parse_float=Decimal)
    version = data.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(f"{path} is for a newer legacy-bridge, and this one reads version {FORMAT_VERSION}: upgrade")
    try:
        return _ScenarioFile.model_validate(data).scenario
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise UsageError(f"{path}: {_error_message(first)}") from error


def _error_message(error: ErrorDetails) -> str:
    *parents, key = error["loc"]
    in_scenario = parents and isinstance(parents[-1], int) and isinstance(parents[1], int)
    place = f"scenario {int(parents[1]) + 1}: " if in_scenario else ""
    if error["type"] == "extra_forbidden":
        known = (Scenario if parents else _ScenarioFile).model_fields
        return f"{place}unknown key {key}; the keys here are {', '.join(known)}"
    if not place:
        return (
            f"start it with version = {FORMAT_VERSION}" if key == "version" else "start each scenario with [[scenario]]"
        )
    if error["type"] == "value_error":
        return f"{place}{key} {error['msg'].removeprefix('Value error, ')}"
    forms = {"task": "a few words in quotes", "tool": "a name in quotes"}
    return f"{place}{key} needs {forms.get(str(key), 'a table, like { id = 1 }')}"
