"""Split results that are too large for one answer into pages."""
