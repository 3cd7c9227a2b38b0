"""What the order of calls shows about writes and faults. It makes no calls."""
