"""The Gravel Cache: the backlog, context pages and snapshots."""
