"""Measure how many calls a second a backend accepts."""
