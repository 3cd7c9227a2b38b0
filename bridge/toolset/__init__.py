"""What a toolset declares, what its tools are handed, and how it is loaded."""
