"""Add or update one server in the text of a client's settings, leaving the rest unchanged."""

import copy
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

import tomlkit
from tomlkit.items import InlineTable

from bridge.errors import Json, UsageError
from bridge.json_values import value_at
from bridge.workbench.connect import jsonc
from bridge.workbench.connect.known_clients import Client, Syntax
from bridge.workbench.connect.servers import Local, Remote
from bridge.workbench.connect.snippets import document

_TRANSPORT_KEYS = ("type", "command", "args", "url", "serverUrl", "httpUrl")
_CREDENTIAL_KEYS = (
    "env",
    "env_vars",
    "cwd",
    "envFile",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
)
"""Kept when a server is updated, and removed when another server takes over its name."""


@dataclass
class _EditedSettings:
    """A client's settings as text and as data. Each change is made to both, so that the text can be verified."""

    syntax: Syntax
    text: str
    data: Json

    def put(self, path: list[str], value: Json) -> None:
        if value_at(self.data, path[:-1]).get(path[-1]) != value:
            edit = _put_in_toml if self.syntax is Syntax.TOML else _put_in_json
            self.text = edit(self.text, path, value)
            value_at(self.data, path[:-1])[path[-1]] = copy.deepcopy(value)

    def remove(self, path: list[str]) -> None:
        edit = _remove_from_toml if self.syntax is Syntax.TOML else jsonc.remove
        self.text = edit(self.text, path)
        del value_at(self.data, path[:-1])[path[-1]]


def merge(text: str, client: Client, name: str, server: Local | Remote, *, replacing: bool) -> str:
    """The text with this server in it. Another server of the same name is overwritten only if `replacing`.

    Raises `UsageError`, with a message that is worded to follow the file's name.
    """
    settings, wanted = _load(text, client), document(client, name, server)
    servers = settings.data.get(client.top_key)
    old = (servers or {}).get(name)
    if old is not None and not replacing and not _is_same_server(old, server):
        raise UsageError(
            f"has another server named {name}: give this one another --name, or --name {name} to replace it"
        )
    try:
        if servers is None:
            settings.put([client.top_key], wanted[client.top_key])
        elif isinstance(old, dict):
            _update(settings, [client.top_key, name], old, wanted[client.top_key][name], _is_same_server(old, server))
        else:
            settings.put([client.top_key, name], wanted[client.top_key][name])
        for prompt in wanted.get("inputs", ()):
            _add_prompt(settings, prompt)
        if _comparable(_parse(settings.text, client.syntax)) == _comparable(settings.data):
            return settings.text
    except (ValueError, RecursionError):
        pass
    raise UsageError("is laid out in a way that cannot be edited safely: leave out --write, and add the text by hand")


def _load(text: str, client: Client) -> _EditedSettings:
    try:
        data = _parse(text, client.syntax)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"does not parse ({error}): mend it, and run this again") from error
    if not isinstance(data, dict) or not isinstance(data.get(client.top_key), dict | None):
        raise UsageError(f"does not hold its servers by name under {client.top_key}: mend it, or check --file")
    return _EditedSettings(client.syntax, text, data)


def _is_same_server(old: Json, server: Local | Remote) -> bool:
    """Whether the old entry names the same address or settings file, perhaps under another installation."""
    if not isinstance(old, dict):
        return False
    if isinstance(server, Remote):
        return server.url in old.values()
    args, identity = old.get("args"), server.args[list(server.args).index("serve") :][:3]
    return isinstance(args, list) and all(word in args for word in identity if word != "--state")


def _update(settings: _EditedSettings, path: list[str], old: Json, new: Json, is_same: bool) -> None:
    """Update an entry, keeping the user's own keys: time-outs, approvals and, for the same server, credentials."""
    for key, value in new.items():
        existing = old.get(key) if is_same else None
        if key in ("env", "headers") and isinstance(existing, dict):
            for inner in [each for each in value if key == "headers" or each not in existing]:
                settings.put([*path, key, inner], value[inner])
        elif key == "env_vars" and isinstance(existing, list):
            settings.put([*path, key], existing + [each for each in value if each not in existing])
        else:
            settings.put([*path, key], value)
    for key in _TRANSPORT_KEYS if is_same else _TRANSPORT_KEYS + _CREDENTIAL_KEYS:
        if key in old and key not in new and not (is_same and old[key] == "stdio"):
            settings.remove([*path, key])


def _add_prompt(settings: _EditedSettings, prompt: Json) -> None:
    prompts = settings.data.get("inputs")
    if prompts is None:
        settings.put(["inputs"], [prompt])
    elif not isinstance(prompts, list):
        raise UsageError("has `inputs` that are not a list: mend it, and run this again")
    elif not any(isinstance(each, dict) and each.get("id") == prompt["id"] for each in prompts):
        settings.text = jsonc.append(settings.text, ["inputs"], prompt)
        prompts.append(prompt)


def _comparable(value: Json) -> object:
    """The value with each scalar as its `repr`, so that a NaN equals itself."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    return [_comparable(item) for item in value] if isinstance(value, list) else repr(value)


def _parse(text: str, syntax: Syntax) -> Json:
    """Raises `ValueError`."""
    if syntax is Syntax.TOML:
        return tomllib.loads(text)
    return {} if jsonc.is_blank(text) else jsonc.load(text, trailing_commas=syntax is Syntax.JSONC)


def _put_in_json(text: str, path: Sequence[str], value: Json) -> str:
    if jsonc.is_blank(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip("\n")
    return jsonc.put(text, path, value)


def _put_in_toml(text: str, path: Sequence[str], value: Json) -> str:
    document = tomlkit.parse(text)
    table = value_at(document, path[:-1])
    if isinstance(value, dict) and not isinstance(table, InlineTable):
        # A new table goes at the end, where it cannot come between another table and its keys or comments.
        for key in reversed(path):
            value = {key: value}
        return _with_line_ends_of(text, _ending_in_blank_line(text) + tomlkit.dumps(value))
    table[path[-1]] = value
    return _with_line_ends_of(text, tomlkit.dumps(document))


def _remove_from_toml(text: str, path: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    del value_at(document, path[:-1])[path[-1]]
    return tomlkit.dumps(document)


def _ending_in_blank_line(text: str) -> str:
    if not text.strip() or text.endswith(("\n\n", "\n\r\n")):
        return text
    return text.removesuffix("\n") + "\n\n"


def _with_line_ends_of(old: str, new: str) -> str:
    return re.sub(r"\r?\n", "\r\n", new) if 0 < old.count("\r\n") == old.count("\n") else new
