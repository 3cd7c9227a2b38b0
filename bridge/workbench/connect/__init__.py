"""The settings that each MCP client needs in order to reach a bridge."""
