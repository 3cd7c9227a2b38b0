"""The settings, section by section, with their defaults."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from bridge.settings.auth import AuthSettings
from bridge.settings.field_types import Count, Location, Seconds, Secret, Section, Text, Texts, Url, resolve_path
from bridge.settings.http import HttpSettings
from bridge.settings.python import PythonSettings
from bridge.settings.rate import parse_rate

FORMAT_VERSION = 1

MIB = 1024 * 1024


def _resolve_toolset(place: str, info: ValidationInfo) -> str:
    """The toolset as a path. A module's name is kept, unless a file or folder beside the settings has it too."""
    path = resolve_path(place, info)
    is_name = all(part.isidentifier() for part in place.split(".")) and not place.endswith(".py")
    if not is_name:
        return path
    if not info.context:
        return place
    return next((found for found in (path, f"{path}.py") if Path(found).exists()), place)


def _check_rate(text: str) -> str:
    parse_rate(text)
    return text


def _check_version(number: int) -> int:
    if number > FORMAT_VERSION:
        raise ValueError(f"this file is for a newer legacy-bridge, and this one reads version {FORMAT_VERSION}")
    return number


class BackendSettings(Section):
    wsdl: Location | None = None
    live_wsdl: Location | None = None
    """Where the backend publishes the contract of which `wsdl` is a pinned copy."""
    endpoint: Url | None = None
    endpoints: dict[str, Url] = {}
    timeout: Seconds = 20.0
    settle: Seconds | None = None
    name: Text | None = None

    @property
    def settle_seconds(self) -> float:
        return self.settle or max(60.0, 2 * self.timeout)


class ToolSettings(Section):
    toolset: Annotated[Text, AfterValidator(_resolve_toolset)] | None = None
    read: Texts = []
    write: Texts = []
    approve: Texts = []
    approve_within: Seconds = 900.0
    approve_in_client: bool = True
    surface: Literal["auto", "operations", "catalog"] = "auto"


class LimitSettings(Section):
    rate: Annotated[str, AfterValidator(_check_rate)] = "5/s"
    travel: Seconds | None = None
    breaker_failures: Count = 3
    breaker_reset: Seconds = 15.0
    reply_bytes: Count = 128 * MIB
    wsdl_bytes: Count = 64 * MIB
    imports: Count = 1000
    nesting: Annotated[int, Field(ge=1, le=200)] = 200
    reference_expansion: Count = 1_000_000


class FaultSettings(Section):
    busy: Texts = []
    refused: Texts = []
    infrastructure: Texts = []


class FailureSettings(Section):
    path: Text
    values: Annotated[list[str | int | bool], Field(min_length=1)]


class OperationSettings(Section):
    cache: Annotated[float, Field(ge=0, le=86_400)] = 0.0
    failure_when: FailureSettings | None = None
    hidden: dict[str, Secret] = {}


class StateSettings(Section):
    location: Location | None = None
    password: Secret | None = None
    assume_durable: bool = False


class AuditSettings(Section):
    enabled: bool = True
    file: Location | None = None
    redact: Texts = []


class Settings(Section):
    version: Annotated[Count, AfterValidator(_check_version)] = FORMAT_VERSION
    backend: BackendSettings = Field(default_factory=BackendSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    faults: FaultSettings = Field(default_factory=FaultSettings)
    operations: dict[str, OperationSettings] = {}
    auth: AuthSettings = Field(default_factory=AuthSettings)
    python: PythonSettings | None = None
    http: HttpSettings = Field(default_factory=HttpSettings)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    state: StateSettings = Field(default_factory=StateSettings)

    def but(self, section: str, **values: object) -> "Settings":
        """A copy with some values of one section replaced. The new values are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
