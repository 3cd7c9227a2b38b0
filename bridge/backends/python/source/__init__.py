"""Fetch a repository and parse its modules."""
