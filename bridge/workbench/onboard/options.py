"""What the user asked of onboarding, this time or the last."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bridge.errors import UsageError
from bridge.json_values import exact_number
from bridge.settings.file import load_settings
from bridge.workbench.connect.jsonc import refuse_constant
from bridge.workbench.onboard.backend_kind import Trial
from bridge.workbench.onboard.output.settings_merge import READ, WRITE, Flat, SettingsFile, flatten

_FLAGS = {"endpoint": ("backend", "endpoint"), "timeout": ("backend", "timeout"), "rate": ("limits", "rate")}
_NOT_CARRIED = (("version",), ("backend", "wsdl"), ("backend", "live_wsdl"))
_EXAMPLES_FORM = 'write it like {"GetOrder": {"id": 7}}, or give each operation a list of such arguments'


@dataclass(frozen=True, slots=True, kw_only=True)
class OnboardOptions:
    source: str
    out: Path
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    examples: Path | None = None
    config: Path | None = None
    endpoint: str | None = None
    rate: str | None = None
    timeout: float | None = None
    state: str | None = None
    """For this run only: a URL may hold a password."""
    python: str | None = None
    methods: bool = False
    generate_only: bool = False
    target: str | None = None


def chosen_settings(wishes: OnboardOptions, file: SettingsFile, before: Flat) -> Flat:
    """What --config and the flags set, over what earlier runs were given. Raises `UsageError`."""
    config = wishes.config if wishes.config and wishes.config.resolve() != file.path else None
    flags = {
        f"--{name}": (section, key, value)
        for name, (section, key) in _FLAGS.items()
        if (value := getattr(wishes, name)) is not None
    }
    settings = load_settings(config, flags)
    chosen = flatten(settings.model_dump(mode="json", exclude_unset=True))
    for keys, globs in ((READ, wishes.read), (WRITE, wishes.write)):
        if globs:
            chosen[keys] = list(globs)
    for address in filter(None, (settings.backend.endpoint, *settings.backend.endpoints.values())):
        _require_plain(address)
    endpoint = _FLAGS["endpoint"]
    if endpoint in chosen and file.edits.get(endpoint, chosen[endpoint]) != chosen[endpoint]:
        raise UsageError(f"you changed the endpoint in {file.path}, and this run names another: keep only one")
    lasting = {keys: value for keys, value in before.items() if not config or keys in _FLAGS.values()}
    return lasting | {keys: value for keys, value in chosen.items() if keys not in _NOT_CARRIED}


def own_trials(path: Path) -> Mapping[str, list[Trial]]:
    """The user's own arguments, by operation. Raises `UsageError`."""
    try:
        given = json.loads(path.read_bytes(), parse_float=exact_number, parse_constant=refuse_constant)
    except OSError as error:
        raise UsageError(f"cannot read the examples in {path}: {error.strerror}; check --examples") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON ({error}): {_EXAMPLES_FORM}") from error
    if not isinstance(given, dict):
        raise UsageError(f"{path} does not hold an object: {_EXAMPLES_FORM}")
    calls = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    for name, each in calls.items():
        if not each or not all(isinstance(arguments, dict) for arguments in each):
            raise UsageError(f"{path} has no arguments for {name}: {_EXAMPLES_FORM}")
    return {name: [Trial(each, "your own arguments", private=True) for each in calls[name]] for name in calls}


def _require_plain(endpoint: str) -> None:
    try:
        host = urlsplit(endpoint).netloc
    except ValueError:
        host = ""
    if not host:
        raise UsageError("the endpoint is not a valid URL: write it like https://host/path")
    if "@" in host:
        raise UsageError("the endpoint holds a login, which would be saved: set it under [auth], with --config")
