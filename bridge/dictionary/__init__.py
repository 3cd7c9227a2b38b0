"""What a backend's codes, numbers and procedures mean, as data."""
