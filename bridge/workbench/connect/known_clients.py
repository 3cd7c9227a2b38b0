"""The MCP clients that `connect` supports, and how their settings differ."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.workbench.connect import config_paths
from bridge.workbench.connect.config_paths import Machine


class Syntax(enum.Enum):
    JSON = enum.auto()
    COMMENTED_JSON = enum.auto()
    JSONC = enum.auto()
    """Comments and trailing commas."""
    TOML = enum.auto()


@dataclass(frozen=True, slots=True)
class Client:
    title: str
    file: Callable[[Machine], Path] | None
    """Finds its settings file; None if it has none. A relative path starts at the user's project."""
    syntax: Syntax = Syntax.JSON
    top_key: str = "mcpServers"
    url_key: str | None = "url"
    """None if its file cannot name a remote server."""
    local: Mapping[str, str] = field(default_factory=dict)
    remote: Mapping[str, str] = field(default_factory=dict)
    """`local` and `remote` are the extra keys that it needs in the entry of such a server."""
    variable: str | None = "${env:%s}"
    """How its settings refer to an environment variable."""
    prompts: bool = False
    """Whether it asks the user for a token, in place of reading a variable."""
    connector: str = ""
    """Where a person adds a remote server by hand."""
    https_only: bool = False


CLIENTS = {
    "cursor": Client("Cursor", lambda machine: machine.home / ".cursor/mcp.json"),
    "claude-desktop": Client(
        "Claude Desktop",
        config_paths.claude_desktop,
        url_key=None,
        variable=None,
        connector="Settings > Connectors > Add custom connector",
        https_only=True,
    ),
    "claude-code": Client("Claude Code", lambda _: Path(".mcp.json"), remote={"type": "http"}, variable="${%s}"),
    "vscode": Client(
        "VS Code",
        lambda _: Path(".vscode/mcp.json"),
        Syntax.JSONC,
        "servers",
        local={"type": "stdio"},
        remote={"type": "http"},
        prompts=True,  # some versions send ${env:...} in a header as it stands
    ),
    "windsurf": Client(
        "Windsurf", lambda machine: machine.home / ".codeium/windsurf/mcp_config.json", url_key="serverUrl"
    ),
    "devin": Client("Devin Desktop", lambda machine: machine.configuration / "devin/mcp_config.json"),
    "cline": Client("Cline", config_paths.cline, remote={"type": "streamableHttp"}),
    "gemini": Client(
        "Gemini CLI",
        lambda machine: machine.home / ".gemini/settings.json",
        Syntax.COMMENTED_JSON,
        url_key="httpUrl",
        variable="${%s}",
    ),
    "codex": Client(
        "Codex", lambda machine: machine.folder("CODEX_HOME", ".codex") / "config.toml", Syntax.TOML, "mcp_servers"
    ),
    "openai": Client("OpenAI API", None, top_key="tools", url_key="server_url", https_only=True),
    "chatgpt": Client("ChatGPT", None, url_key=None, connector="a custom connector, in its settings", https_only=True),
}
