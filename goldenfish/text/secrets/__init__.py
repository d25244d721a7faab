"""Finding secrets in text, so that none is written."""
