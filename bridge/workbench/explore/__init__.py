"""Recover what an undocumented service means from how it behaves."""
