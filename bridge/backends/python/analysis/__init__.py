"""Read each function's parameters, types and documentation from its source."""
