"""Check and convert values against the contract's types."""
