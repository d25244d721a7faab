"""The Castle: what the project has learned, kept as long as the project."""
