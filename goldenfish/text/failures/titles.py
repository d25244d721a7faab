"""A title for a fix, which names its error."""

from goldenfish.records.kinds import TITLE_LENGTH

# The marks that tools put before a line, and the stops after it.
_MARKS_BEFORE, _MARKS_AFTER = "×✗✘✖●!*-> ", ": "


def title_for(error_line: str, command: str = "") -> str:
    """Put the error on one short line, after the command that gave it unless the error names that itself."""
    title = " ".join(error_line.split()).lstrip(_MARKS_BEFORE).rstrip(_MARKS_AFTER)
    if command and command not in title and not title.startswith(f"{command.split()[0]}:"):
        title = f"{command}: {title}"
    return title if len(title) <= TITLE_LENGTH else title[: TITLE_LENGTH - 1] + "…"
