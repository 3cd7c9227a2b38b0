"""The real write engine, with curated and generated tools, under seeded chaos on a virtual clock."""
