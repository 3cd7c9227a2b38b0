"""Writes that wait for a person: what they are shown, their decision, and acting on it."""
