"""What the store holds now: the one place that answers get, find and candidates."""
