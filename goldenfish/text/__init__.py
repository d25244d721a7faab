"""Working with text: search terms, failures in logs, secrets, token counts, encodings and JSON Lines."""
