"""Scaffolding that tests and experiments share: real servers as processes, and the engine on a virtual clock."""
