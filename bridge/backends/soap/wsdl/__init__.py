"""Fetch, parse and cache a WSDL and its imports."""
