"""The kinds of record, their revisions, and ids and time."""
