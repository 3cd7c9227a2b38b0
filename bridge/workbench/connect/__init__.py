"""The settings that each MCP client needs in order to reach a bridge."""

from bridge.onboard.clients.servers import Local, Remote, server_name, this_installation
from bridge.onboard.clients.texts import Snippet, cursor_link, snippets

__all__ = ["Local", "Remote", "Snippet", "cursor_link", "server_name", "snippets", "this_installation"]
