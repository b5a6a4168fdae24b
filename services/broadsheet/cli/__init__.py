"""The commands. They wire the other parts together."""
