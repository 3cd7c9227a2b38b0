"""The relay that stands between an existing client and the backend, and records what passes."""
