"""Send a call: the zeep client and its HTTP transport."""
