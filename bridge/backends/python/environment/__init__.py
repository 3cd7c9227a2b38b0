"""The virtual environment in which a repository's code runs."""
