"""Logging in to a SOAP service, and keeping the secrets that it takes out of sight."""
