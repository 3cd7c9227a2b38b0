"""Try a bridge before agents use it: run scenario files and measure the backend's rate limit."""
