"""The tools that an agent sees: curated, generated and built in."""
