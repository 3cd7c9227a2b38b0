"""Read XML schemas into the contract's types."""
