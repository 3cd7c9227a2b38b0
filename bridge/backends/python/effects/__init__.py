"""Work out, without running it, whether a function has side effects."""
