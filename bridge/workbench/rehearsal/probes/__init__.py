"""Running the probes of a data dictionary against the backend."""
