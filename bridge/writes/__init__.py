"""Writes that survive lost replies, retries and the death of the process."""
