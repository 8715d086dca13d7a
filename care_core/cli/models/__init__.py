"""The commands that use an adapter."""
