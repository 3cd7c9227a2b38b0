"""A backend that answers too slowly, and how few calls it gets."""
