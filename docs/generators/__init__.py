"""Each module makes one kind of Markdown block from the code."""
