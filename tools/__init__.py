"""The order desk toolset."""
