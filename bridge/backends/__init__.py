"""The backend interface, its errors, the rules for faults, and the two kinds of backend."""
