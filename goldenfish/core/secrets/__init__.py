"""Finding secrets in text, and taking them out before it is written."""
