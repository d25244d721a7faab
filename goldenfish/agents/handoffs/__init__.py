"""Recording where a session stopped, and choosing what the next is told."""
