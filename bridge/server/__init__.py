"""Tools, and the MCP server that offers them."""
