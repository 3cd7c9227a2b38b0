"""From a source to a validated server, its client settings and its deployment files."""
