"""The onboarding stages for a Python repository."""
