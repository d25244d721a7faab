"""Stated limits, set well above real use, so that hostile or runaway input is refused quickly."""

from goldenfish.core.errors import GoldenfishError

MEGABYTE = 1024 * 1024

RECORD_BYTES = 8 * MEGABYTE
QUERY_CHARACTERS = MEGABYTE
INPUT_BYTES = 128 * MEGABYTE
JSON_DEPTH = 64
TASK_DEPTH = 32


def too_large(
    what: str, limit: str, hint: str = "Keep the part that matters, and refer to a file for the rest."
) -> GoldenfishError:
    return GoldenfishError("too_large", f"{what} is over the limit of {limit}", hint)
