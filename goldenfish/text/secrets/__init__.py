"""Finding secrets in text, so that none is written. `redaction` is the way in; most other modules find one kind."""
