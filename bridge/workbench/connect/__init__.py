"""The settings that each MCP client needs in order to reach a bridge."""

from bridge.workbench.connect.servers import Local, Remote, server_name, this_installation
from bridge.workbench.connect.snippets import Snippet, cursor_link, snippets

__all__ = ["Local", "Remote", "Snippet", "cursor_link", "server_name", "snippets", "this_installation"]
