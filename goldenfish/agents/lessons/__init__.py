"""Finding lessons in a session's steps, and proposing them."""
