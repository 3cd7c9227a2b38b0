"""Compare a live contract with the saved one, and say which changes break tools."""
