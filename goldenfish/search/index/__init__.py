"""Keeping an index of each origin up to date, and reading from it."""
