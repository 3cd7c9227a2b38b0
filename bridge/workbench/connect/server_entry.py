"""Build a server's entry for a client's settings, as data."""

from bridge.errors import Json
from bridge.workbench.connect.known_clients import Client, Syntax
from bridge.workbench.connect.servers import Local, Remote


def obstacle(client: Client, server: Local | Remote) -> str | None:
    """Why this client cannot use this server and what to do about it, or None if it can."""
    if isinstance(server, Local) and client.file is None:
        return f"{client.title} cannot start a local server: run `serve --http` behind HTTPS, and give --url"
    if isinstance(server, Remote) and client.https_only and not server.url.lower().startswith("https://"):
        return f"{client.title} calls a remote server from its maker's own network: give a public https:// URL"
    return None


def document(client: Client, name: str, server: Local | Remote) -> dict[str, Json]:
    """A client's whole settings, with this as the only server."""
    if client.file is None and isinstance(server, Remote):
        token = {"authorization": f"<the value of {server.token_variable}>"} if server.token_variable else {}
        return {client.top_key: [{"type": "mcp", "server_label": name, client.url_key: server.url, **token}]}
    settings: dict[str, Json] = {client.top_key: {name: entry(client, server)}}
    if client.prompts and isinstance(server, Remote) and server.token_variable:
        prompt = {"type": "promptString", "id": server.token_variable, "description": f"The token for {name}"}
        settings["inputs"] = [prompt | {"password": True}]
    return settings


def entry(client: Client, server: Local | Remote) -> dict[str, Json]:
    if isinstance(server, Local):
        return {
            **client.local,
            "command": server.command,
            "args": list(server.args),
            **_environment_keys(client, server),
        }
    return {**client.remote, client.url_key or "url": server.url, **_token_keys(client, server.token_variable)}


def _environment_keys(client: Client, server: Local) -> dict[str, Json]:
    """The keys that make the client pass environment variables on to a local server."""
    if not server.variables or client.variable is None:
        return {}
    if client.syntax is Syntax.TOML:
        return {"env_vars": list(server.variables)}
    return {"env": {name: client.variable % name for name in server.variables}}


def _token_keys(client: Client, variable: str | None) -> dict[str, Json]:
    if variable is None or client.variable is None:
        return {}
    if client.syntax is Syntax.TOML:
        return {"bearer_token_env_var": variable}
    reference = f"${{input:{variable}}}" if client.prompts else client.variable % variable
    return {"headers": {"Authorization": f"Bearer {reference}"}}
