"""Record the calls that a service gets, and read recordings back."""
