"""Reading a failure from a log, and telling whether two are the same."""
