"""The audit log, tracing, and the events that feed them."""
