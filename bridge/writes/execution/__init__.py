"""One process's work on one write: sending its calls, checking them, and settling any doubt."""
