"""Six everyday tasks, tried on raw XML with and without the dictionary, and through the tools."""
