"""Experiments that check the claims of the documentation."""
