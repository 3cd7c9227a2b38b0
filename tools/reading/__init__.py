"""What the order system cannot do for its lists: match words, read backwards, add up, and stop at a budget."""
