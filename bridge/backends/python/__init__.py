"""A Python repository as a backend: read without importing it, and run in a worker process of its own."""
