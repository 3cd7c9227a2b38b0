"""The engine that puts a legacy system in front of an agent."""
