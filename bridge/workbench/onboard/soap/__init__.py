"""The onboarding stages for a SOAP service."""
