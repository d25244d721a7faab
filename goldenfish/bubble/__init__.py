"""The Bubble: the task tree and the notes that one agent has in hand."""
