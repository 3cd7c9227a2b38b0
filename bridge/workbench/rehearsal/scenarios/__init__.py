"""Read a file of scenarios and run it through a real MCP client."""
