"""Put one server into the text of a client's settings, and leave the rest as the user has it."""

import copy
from dataclasses import dataclass

from bridge.errors import Json, UsageError
from bridge.workbench.connect import jsonc
from bridge.workbench.connect.formats import Format, format_of
from bridge.workbench.connect.known_clients import Client
from bridge.workbench.connect.server_entry import document
from bridge.workbench.connect.servers import Local, Remote

_WAY_IN = ("type", "command", "args", "url", "serverUrl", "httpUrl")
_CREDENTIALS = (
    "env",
    "env_vars",
    "cwd",
    "envFile",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
)
"""Kept for the same server, and never handed on to another."""


@dataclass
class _EditedSettings:
    """Each change is made to the text and to its data, so that the two can be compared at the end."""

    form: Format
    text: str
    data: Json

    def put(self, path: list[str], value: Json) -> None:
        if self._holder(path).get(path[-1]) != value:
            self.text, self._holder(path)[path[-1]] = self.form.put(self.text, path, value), copy.deepcopy(value)

    def remove(self, path: list[str]) -> None:
        self.text = self.form.remove(self.text, path)
        del self._holder(path)[path[-1]]

    def _holder(self, path: list[str]) -> Json:
        holder = self.data
        for key in path[:-1]:
            holder = holder[key]
        return holder


def merge(text: str, client: Client, name: str, server: Local | Remote, *, replacing: bool) -> str:
    """Unless `replacing`, another server of this name stops it. Raises `UsageError`, to follow the file's name."""
    draft, wanted = _opened(text, client), document(client, name, server)
    servers = draft.data.get(client.top_key)
    old = (servers or {}).get(name)
    if old is not None and not replacing and not _is_same(old, server):
        raise UsageError(
            f"has another server named {name}: give this one another --name, or --name {name} to replace it"
        )
    try:
        if servers is None:
            draft.put([client.top_key], wanted[client.top_key])
        elif isinstance(old, dict):
            _update(draft, [client.top_key, name], old, wanted[client.top_key][name], _is_same(old, server))
        else:
            draft.put([client.top_key, name], wanted[client.top_key][name])
        for prompt in wanted.get("inputs", ()):
            _add_prompt(draft, prompt)
        if _spelled(draft.form.load(draft.text)) == _spelled(draft.data):
            return draft.text
    except (ValueError, RecursionError):
        pass
    raise UsageError("is laid out in a way that cannot be edited safely: leave out --write, and add the text by hand")


def _opened(text: str, client: Client) -> _EditedSettings:
    form = format_of(client.syntax)
    try:
        data = form.load(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"does not parse ({error}): mend it, and run this again") from error
    if not isinstance(data, dict) or not isinstance(data.get(client.top_key), dict | None):
        raise UsageError(f"does not hold its servers by name under {client.top_key}: mend it, or check --file")
    return _EditedSettings(form, text, data)


def _is_same(old: Json, server: Local | Remote) -> bool:
    """Whether it names the same address, or the same settings file, perhaps under another installation."""
    if not isinstance(old, dict):
        return False
    if isinstance(server, Remote):
        return server.url in old.values()
    args, identity = old.get("args"), server.args[list(server.args).index("serve") :][:3]
    return isinstance(args, list) and all(word in args for word in identity if word != "--state")


def _update(draft: _EditedSettings, path: list[str], old: Json, new: Json, is_same: bool) -> None:
    """The user's own keys stay: time-outs, approvals and, for the same server, the variables and headers."""
    for key, value in new.items():
        held = old.get(key) if is_same else None
        if key in ("env", "headers") and isinstance(held, dict):
            for inner in [each for each in value if key == "headers" or each not in held]:
                draft.put([*path, key, inner], value[inner])
        elif key == "env_vars" and isinstance(held, list):
            draft.put([*path, key], held + [each for each in value if each not in held])
        else:
            draft.put([*path, key], value)
    for key in _WAY_IN if is_same else _WAY_IN + _CREDENTIALS:
        if key in old and key not in new and not (is_same and old[key] == "stdio"):
            draft.remove([*path, key])


def _add_prompt(draft: _EditedSettings, prompt: Json) -> None:
    prompts = draft.data.get("inputs")
    if prompts is None:
        draft.put(["inputs"], [prompt])
    elif not isinstance(prompts, list):
        raise UsageError("has `inputs` that are not a list: mend it, and run this again")
    elif not any(isinstance(each, dict) and each.get("id") == prompt["id"] for each in prompts):
        draft.text = jsonc.append(draft.text, ["inputs"], prompt)
        prompts.append(prompt)


def _spelled(value: Json) -> object:
    """In a form in which a NaN equals itself."""
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    return [_spelled(item) for item in value] if isinstance(value, list) else repr(value)
