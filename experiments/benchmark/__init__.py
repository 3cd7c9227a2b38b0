"""The bridge beside bare zeep and two peers, taking turns on one loopback backend."""
