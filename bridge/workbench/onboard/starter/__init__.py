"""Generate the starter toolset's Python source."""
