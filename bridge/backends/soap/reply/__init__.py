"""Turn an HTTP response into a result or a fault."""
