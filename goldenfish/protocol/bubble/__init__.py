"""The Bubble: one agent's work in hand, which is small and capped."""
