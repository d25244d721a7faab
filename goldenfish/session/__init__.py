"""Carrying work from one session to the next: the brief, snapshots, and the roster of harness sessions."""
