"""What onboarding and exploring share to write files: Python source, names, and a folder that keeps edits."""
