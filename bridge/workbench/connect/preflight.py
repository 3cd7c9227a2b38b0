"""Check a server before it is given to a client: a local one must be validated, and a remote one must answer."""

import asyncio
import json
import logging
from pathlib import Path
from urllib.parse import urlsplit

from bridge.errors import UsageError
from bridge.settings.addresses import is_loopback
from bridge.settings.field_types import Secret
from bridge.workbench.connect.servers import Remote

_TIMEOUT = 20.0


def require_validated(config: Path) -> None:
    path = config.with_name("report.json")
    fix = "run `legacy-bridge onboard` until it is, or give --allow-unvalidated"
    try:
        status = json.loads(path.read_bytes())["status"]
    except FileNotFoundError:
        raise UsageError(f"this server is not validated, as there is no {path}: {fix}") from None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"this server is not validated, as {path} cannot be read: {fix}") from None
    if status != "validated":
        raise UsageError(f"this server is not validated; its status in {path} is {json.dumps(status)[:40]}: {fix}")


def require_sound_url(server: Remote) -> None:
    try:
        url = urlsplit(server.url)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not server.url.isprintable() or " " in server.url:
        raise UsageError("--url needs an address like https://host/mcp")
    if "@" in url.netloc:
        raise UsageError("--url holds a login, which would be stored in the client's file: use --token-env instead")
    if server.token_variable and url.scheme == "http" and not is_loopback(url.hostname or ""):
        raise UsageError("the token would cross the network unencrypted: give an https:// URL")


async def probe(server: Remote) -> int:
    """Connect as an MCP client does, and return the number of tools. Raises `UsageError`."""
    import httpx2  # imported late: with mcp, it takes over a second
    import mcp
    from mcp.client.streamable_http import streamable_http_client

    from bridge.workbench.rehearsal.mcp_client import unwrapped

    statuses: list[int] = []

    async def record_status(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    headers = _authorization(server)
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it would print a traceback beside our own message
    try:
        async with (
            unwrapped(),
            asyncio.timeout(_TIMEOUT),
            httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [record_status]}) as http,
            mcp.Client(streamable_http_client(server.url, http_client=http), mode="legacy") as client,
        ):
            return len((await client.list_tools()).tools)
    except Exception as error:
        raise UsageError(f"{server.url} {_diagnosis(server, statuses[-1] if statuses else None, error)}") from error


def _authorization(server: Remote) -> dict[str, str]:
    if server.token_variable is None:
        return {}
    token = Secret(env=server.token_variable).reveal()
    if not all("!" <= letter <= "~" for letter in token):
        raise UsageError(f"{server.token_variable} holds a space or another character that no token has: set it anew")
    return {"Authorization": f"Bearer {token}"}


def _diagnosis(server: Remote, status: int | None, error: BaseException) -> str:
    if status in (401, 403) and server.token_variable:
        return f"refused the token in {server.token_variable} (HTTP {status}): check it"
    if status in (401, 403):
        return f"needs a token (HTTP {status}): put it in an environment variable, and name that with --token-env"
    if status == 421:
        return "does not answer to this host name (HTTP 421): add it to hosts under [http] in the server's settings"
    if status is None:
        cause = f"no answer in {_TIMEOUT:.0f} s" if isinstance(error, TimeoutError) else str(error) or repr(error)
        return f"cannot be reached ({cause[:200]}): start the server, or check the address"
    return f"does not answer as an MCP server (HTTP {status}): check the address, which usually ends in /mcp"
