"""Fill in the fields that hold secrets, and keep secrets out of everything that leaves the bridge."""
