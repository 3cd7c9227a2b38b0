"""Convert a caller's arguments and send the call to a worker process."""
