"""The options of `onboard`, and the settings and example calls that they name."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bridge.backends.file_urls import as_path
from bridge.backends.soap.wsdl.sources import entry_location, is_remote
from bridge.errors import UsageError
from bridge.json_values import exact_number, find_invalid_json, parse_integer
from bridge.settings.backend import as_list
from bridge.settings.file import FLAGS, load_settings
from bridge.workbench.connect.jsonc import refuse_constant
from bridge.workbench.onboard.backend_kind import Trial
from bridge.workbench.onboard.output.settings_merge import (
    ENDPOINTS,
    READ,
    WRITE,
    FlatSettings,
    SettingsFile,
    given_values,
)

_SET_BY_FLAGS = [FLAGS[name] for name in ("endpoint", "timeout", "rate")]
_NOT_CARRIED = (("version",), ("backend", "wsdl"), ("backend", "live_wsdl"))
_EXAMPLES_FORM = 'write it like {"GetOrder": {"id": 7}}, or give each operation a list of such arguments'


@dataclass(frozen=True, slots=True, kw_only=True)
class OnboardOptions:
    source: str | Sequence[str]
    """Several are the WSDLs of one backend."""
    out: Path
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    examples: Path | None = None
    config: Path | None = None
    endpoint: str | None = None
    rate: str | None = None
    timeout: float | None = None
    state: str | None = None
    """Not remembered for later runs, since a URL may hold a password."""
    python: str | None = None
    methods: bool = False
    install_imports: bool | None = None
    """None to do as an earlier run was told, or else to ask."""
    generate_only: bool = False
    target: str | None = None
    explore: bool | None = None
    """None to use the calls on file, if the last run explored."""
    calls: int | None = None
    test_system: bool = False
    recordings: Sequence[Path] = ()


def source_locations(options: OnboardOptions) -> list[str]:
    """The sources given or, if they are only a part of them, the WSDLs that --config names. Raises `UsageError`."""
    given = list(dict.fromkeys(map(as_path, as_list(options.source))))
    configured = load_settings(options.config).backend.wsdls
    if not (given or configured):
        raise UsageError("no source is named: give a WSDL or a Python repository, by path or URL")
    is_part = {*map(_canonical, given)} < {*map(_canonical, configured)}
    return configured if is_part else given


def chosen_settings(options: OnboardOptions, file: SettingsFile, earlier: FlatSettings) -> FlatSettings:
    """The settings from --config and the flags, on top of those given to earlier runs. Raises `UsageError`."""
    config = options.config if options.config and options.config.resolve() != file.path else None
    settings = load_settings(config, endpoint=options.endpoint, timeout=options.timeout, rate=options.rate)
    chosen = given_values(settings)
    for keys, globs in ((READ, options.read), (WRITE, options.write)):
        if globs:
            chosen[keys] = list(globs)
    for address in filter(None, (settings.backend.endpoint, *settings.backend.endpoints.values())):
        _require_url_without_login(address)
    endpoint = FLAGS["endpoint"]
    addresses = [keys for keys in file.edits if keys == endpoint or (options.endpoint and keys[:2] == ENDPOINTS)]
    changed = {file.edits[keys] for keys in addresses if file.edits[keys] or keys == endpoint}
    if endpoint in chosen and changed - {chosen[endpoint]}:
        raise UsageError(f"you changed the endpoint in {file.path}, and this run names another: keep only one")
    carried_over = {keys: value for keys, value in earlier.items() if not config or keys in _SET_BY_FLAGS}
    if options.endpoint:  # a port's own address would win over it
        carried_over |= {keys: options.endpoint for keys in carried_over if keys[:2] == ENDPOINTS}
    return carried_over | {keys: value for keys, value in chosen.items() if keys not in _NOT_CARRIED}


def load_user_trials(path: Path) -> Mapping[str, list[Trial]]:
    """The calls in the user's --examples file, by operation. Raises `UsageError`."""
    try:
        given = json.loads(
            path.read_bytes(), parse_float=exact_number, parse_int=parse_integer, parse_constant=refuse_constant
        )
    except OSError as error:
        raise UsageError(f"cannot read the examples in {path}: {error.strerror}; check --examples") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON ({error}): {_EXAMPLES_FORM}") from error
    if not isinstance(given, dict):
        raise UsageError(f"{path} does not hold an object: {_EXAMPLES_FORM}")
    invalid = find_invalid_json(given)
    if invalid:
        raise UsageError(f"{path}: {': '.join(invalid)}")
    calls = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    for name, each in calls.items():
        if not each or not all(isinstance(arguments, dict) for arguments in each):
            raise UsageError(f"{path} has no arguments for {name}: {_EXAMPLES_FORM}")
    return {name: [Trial(each, "your own arguments", private=True) for each in calls[name]] for name in calls}


def _canonical(location: str) -> str:
    return location if is_remote(location) else os.path.realpath(entry_location(location))


def _require_url_without_login(endpoint: str) -> None:
    try:
        host = urlsplit(endpoint).netloc
    except ValueError:
        host = ""
    if not host:
        raise UsageError("the endpoint is not a valid URL: write it like https://host/path")
    if "@" in host:
        raise UsageError("the endpoint holds a login, which would be saved: set it under [auth], with --config")
