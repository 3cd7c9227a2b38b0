"""Chooses and makes the writes that explore a test system."""
