"""Following the project's documents and commits where they are."""
