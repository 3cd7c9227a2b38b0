"""The two simulated backends, each with its tools and with what agents want of it."""
