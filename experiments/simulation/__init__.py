"""The real write engine and the order desk's tools under seeded chaos, on a virtual clock."""
