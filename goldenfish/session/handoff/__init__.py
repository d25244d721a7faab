"""The handoff that hooks record from a session's steps, so that nobody has to write one.

`state` is what it holds, and `recording` and `runs` fill that in. `drafts` keeps it between checkpoints, `choosing`
finds the handoffs that a brief gives, and `wording` puts one into lines.
"""
