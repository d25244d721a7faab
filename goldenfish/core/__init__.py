"""What every other package stands on: records, text, secrets, limits, errors and the caller."""
