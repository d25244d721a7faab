"""The agent programs that goldenfish works with, and how to connect each one."""
