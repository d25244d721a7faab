"""The moves between layers."""
