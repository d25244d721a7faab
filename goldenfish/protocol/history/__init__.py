"""What past sessions and commits say: `log` sets them in order of time, and `why` beside the code that they made."""
