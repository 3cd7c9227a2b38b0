"""The settings, section by section, with their defaults."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from bridge.errors import UsageError
from bridge.settings.auth import AuthSettings
from bridge.settings.backend import BackendSettings
from bridge.settings.field_types import (
    ONE_OR_MORE,
    Count,
    Location,
    Seconds,
    Secret,
    Section,
    Text,
    Texts,
    resolve_path,
)
from bridge.settings.glossary import GlossarySettings
from bridge.settings.http import HttpSettings
from bridge.settings.language_model import ModelSettings
from bridge.settings.lines import SettingsText
from bridge.settings.operations import OperationSettings, is_glob
from bridge.settings.python import PythonSettings
from bridge.settings.rate import parse_rate
from bridge.settings.warning_names import SilencedWarning
from bridge.settings.wire import WireSettings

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


class ToolSettings(Section):
    toolset: Annotated[Text, AfterValidator(_resolve_toolset)] | None = None
    """The module or path of curated tools, which replace the generated ones."""
    read: Texts = []
    """Case-sensitive globs of the operations to open as reads. They do not restrict a toolset."""
    write: Texts = []
    """The same for writes. It wins over `read`."""
    approve: Texts = []
    """Globs of the write tools or operations that a person must approve."""
    approve_within: Seconds = 900.0
    """The time until a request for approval, or its unused approval, expires."""
    approve_in_client: bool = True
    """Whether the person at the MCP client may approve."""
    surface: Literal["auto", "operations", "catalog"] = "auto"
    """One tool for each operation, or a catalog. `auto` takes the first for 1 to 30 open operations."""
    glossary: GlossarySettings = {}
    """Your own synonyms for the search, as in `customer = ["Kunde", "sold-to party"]`."""


class LimitSettings(Section):
    rate: Annotated[str, AfterValidator(_check_rate)] = "5/s"
    """The backend's ceiling: `N/s`, `N/min` or `off`. A fraction is rounded down, and `0.5/s` is one call in 2 s."""
    travel: Seconds | None = None
    """The longest that a request needs to reach the backend, connecting and login included. It applies after a
    process's first call."""
    breaker_failures: Count = 3
    """Infrastructure failures in a row that open the circuit."""
    breaker_reset: Seconds = 15.0
    """The time until an open circuit lets one probe through."""
    reply_bytes: Count = 128 * MIB
    """The size of one reply, after decompression."""
    wsdl_bytes: Count = 64 * MIB
    """The size of all WSDLs and imports, after decompression. Parsing shared imports for each WSDL may take four times
    that."""
    imports: Count = 1000
    """The imported documents, and the XML files in a zip. A zip may hold 20 times as many files of any kind."""
    nesting: Annotated[int, Field(ge=1, le=200)] = 200
    """The depth of arguments and replies, where a list counts as a level. It can only be lowered."""
    reference_expansion: Count = 1_000_000
    """The values that references and sparse arrays add to one reply. An attribute or 100 characters counts as one."""
    attachments: Count = 1000
    """The MTOM and MIME attachments of one request or reply."""
    attachment_bytes: Count = 128 * MIB
    """The decoded size of one attachment. Base64 inside the envelope is not one."""


class FaultSettings(Section):
    busy: Texts = []
    """Patterns of faults that changed nothing, and mean "slow down and retry"."""
    refused: Texts = []
    """Patterns of faults that changed nothing."""
    infrastructure: Texts = []
    """Patterns of faults that count towards the breaker, and leave a write `unknown`."""
    undeclared: Literal["refused", "unknown"] = "refused"
    """What an undeclared `Client` or `Sender` fault means for a write. Any other undeclared fault leaves it
    `unknown`."""


_NO_OPERATION_SETTINGS = OperationSettings.model_construct()


def _or_startup_warning(entry: object, as_reply_warning: ValidatorFunctionWrapHandler) -> object:
    return entry if entry in ("policy", "plain_port") else as_reply_warning(entry)


class WarningSettings(Section):
    silence: Annotated[list[Annotated[SilencedWarning, WrapValidator(_or_startup_warning)]], ONE_OR_MORE] = []
    """Warnings to leave out, at start or from any reply."""


class StateSettings(Section):
    location: Location | None = None
    """A folder on a local disk, or a `redis://` or `rediss://` URL. By default, your state folder."""
    password: Secret | None = None
    """The password of Redis."""
    assume_durable: bool = False
    """Your word that a Redis which hides its settings is durable."""


class AuditSettings(Section):
    enabled: bool = True
    """Whether tool calls are logged."""
    file: Location | None = None
    """By default `audit.jsonl` in the state folder. It is opened for each line, so you can rotate it. The bridge does
    not."""
    redact: Texts = []
    """Globs of further argument names to blank, in any case."""


class Settings(Section):
    version: Annotated[Count, AfterValidator(_check_version)] = FORMAT_VERSION
    backend: BackendSettings = Field(default_factory=BackendSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    wire: WireSettings = Field(default_factory=WireSettings)
    faults: FaultSettings = Field(default_factory=FaultSettings)
    warnings: WarningSettings = Field(default_factory=WarningSettings)
    operations: dict[str, OperationSettings] = {}
    auth: AuthSettings = Field(default_factory=AuthSettings)
    python: PythonSettings | None = None
    http: HttpSettings = Field(default_factory=HttpSettings)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    state: StateSettings = Field(default_factory=StateSettings)
    model: ModelSettings | None = None
    _before_flags: "Settings | None" = PrivateAttr(default=None)
    _text: SettingsText | None = PrivateAttr(default=None)

    def mistake(self, keys: Sequence[str], problem: str) -> UsageError:
        """The error for a setting that turns out to be wrong only once it is used. It names the file and the line."""
        return UsageError(f"{self._text.place(keys) if self._text else '.'.join(keys)}: {problem}")

    def read_from(self, text: SettingsText) -> "Settings":
        """A copy that knows its file, for `mistake`."""
        located = self.model_copy()
        located._text = text
        return located

    @property
    def is_redirected(self) -> bool:
        """Whether `--endpoint` was given, which wins over every other address."""
        return self._before_flags is not None

    @property
    def borrows_journal(self) -> bool:
        """Whether a flag sends the calls elsewhere, while `backend.name` still leads to the file's own journal."""
        original = self._before_flags
        if not original or not self.backend.name:
            return False
        has_same_journal = (self.backend.name, self.state.location) == (original.backend.name, original.state.location)
        return has_same_journal and self.backend.endpoint != original.backend.endpoint

    def tables_for(self, operation: str) -> list[str]:
        """The names under `[operations]` that apply, weakest first: globs, the shorter first, then the exact name."""
        globs = [name for name in self.operations if is_glob(name) and fnmatchcase(operation, name)]
        return sorted(globs, key=len) + ([operation] if operation in self.operations else [])

    def for_operation(self, operation: str) -> OperationSettings:
        """The tables that apply, merged key by key. `success_when` and `failure_when` are replaced together."""
        merged = _NO_OPERATION_SETTINGS
        for name in self.tables_for(operation):
            table = self.operations[name]
            keys = table.model_fields_set | ({"success_when", "failure_when"} if table.reply_rules else set())
            values = {key: getattr(table, key) for key in keys}
            merged = merged.model_copy(update={**values, "hidden": merged.hidden | table.hidden})
        return merged

    def silenced_for(self, operation: str) -> list[str]:
        """The entries of `silence` under `[warnings]`, and in each table that applies to the operation."""
        tables = (self.operations[name] for name in self.tables_for(operation))
        return [*self.warnings.silence, *(entry for table in tables for entry in table.silence)]

    def redirected_from(self, before_flags: "Settings") -> "Settings":
        """A copy for `--endpoint`. Ports stay chosen but lose their addresses, so nothing reaches the real service."""
        ports = dict.fromkeys(self.backend.endpoints, self.backend.endpoint)
        redirected = self.but("backend", endpoints=ports) if ports else self.model_copy()
        redirected._before_flags = before_flags
        return redirected

    def but(self, section: str, **values: object) -> "Settings":
        """A copy with some values of one section replaced. The new values are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
