"""Read the traffic that other tools have saved."""
