"""What a memory is: the envelope, the kinds, revisions, ids and time."""
