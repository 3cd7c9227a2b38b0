"""A burst of reads against a backend that takes five calls a second, paced in four ways."""
