"""Carrying work from one session to the next: the brief, snapshots, and the roster of harness sessions."""

# Named here, since both a quiet hook and an everyday command read it, and neither may import what the other needs.
ROSTER = "bubble/roster"
