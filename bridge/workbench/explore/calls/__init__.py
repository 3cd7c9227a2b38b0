"""Chooses and makes the calls that explore a service."""
