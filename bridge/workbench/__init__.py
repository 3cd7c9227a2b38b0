"""What a person runs before serving: onboarding, rehearsal, the doctor and client set-up."""
