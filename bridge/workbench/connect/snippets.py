"""Each client's settings as text to copy."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

import tomlkit

from bridge.workbench.connect.config_paths import Machine
from bridge.workbench.connect.known_clients import CLIENTS, Client, Syntax
from bridge.workbench.connect.server_entry import document, entry, obstacle
from bridge.workbench.connect.servers import Local, Remote


@dataclass(frozen=True, slots=True)
class Snippet:
    client: str
    """The client's name on the command line."""
    title: str
    file: str
    """Where the text goes: a file of this machine or, for a client that has none, a few words."""
    text: str
    notes: tuple[str, ...] = ()


def snippets(name: str, server: Local | Remote) -> list[Snippet]:
    """A snippet for each client that can use this server."""
    machine = Machine.this()
    return [snippet(key, name, server, machine) for key, client in CLIENTS.items() if not obstacle(client, server)]


def snippet(key: str, name: str, server: Local | Remote, machine: Machine) -> Snippet:
    client = CLIENTS[key]
    notes = tuple(_notes(client, server))
    if isinstance(server, Remote) and client.url_key is None:
        return Snippet(key, client.title, client.connector, server.url, notes)
    settings = document(client, name, server)
    is_toml = client.syntax is Syntax.TOML
    text = tomlkit.dumps(settings).strip() if is_toml else json.dumps(settings, indent=2, ensure_ascii=False)
    file = str(client.file(machine)) if client.file else "the body of a Responses API request"
    return Snippet(key, client.title, file, text, notes)


def cursor_link(name: str, server: Local | Remote) -> str:
    config = base64.b64encode(json.dumps(entry(CLIENTS["cursor"], server), separators=(",", ":")).encode())
    return f"cursor://anysphere.cursor-deeplink/mcp/install?{urlencode({'name': name, 'config': config})}"


def _notes(client: Client, server: Local | Remote) -> Iterator[str]:
    if isinstance(server, Remote):
        if server.token_variable:
            yield _token_note(client, server.token_variable)
        return
    names = ", ".join(server.variables)
    if names and client.variable is None:
        yield f'{client.title} cannot pass on {names}: keep each in a file, and write {{ file = "PATH" }} in its place.'
    elif names:
        yield f"Set {names} where {client.title} starts."
    if client.variable and any(re.search(r"\$[{\w]", word) for word in (server.command, *server.args)):
        yield f"A path holds a $, which {client.title} may take for a variable. If so, rename that folder."


def _token_note(client: Client, variable: str) -> str:
    if client.url_key is None:
        return f"{client.title} signs in to a connector with OAuth, and may have no place for this server's token."
    if client.file is None:
        return f"Have your program fill in `authorization` from {variable}."
    if client.prompts:
        return f"{client.title} asks for the token when it first connects."
    return f"Set {variable} to the token where {client.title} starts."
