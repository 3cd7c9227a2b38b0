"""The files that onboarding writes: settings, report and deployment files."""
