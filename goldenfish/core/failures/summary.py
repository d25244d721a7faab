"""The little of a failure's log that is worth keeping."""

import re
from collections.abc import Callable

from goldenfish.core.failures.excerpt import excerpt, plain_text
from goldenfish.core.failures.reading import Log
from goldenfish.core.records.kinds import TITLE_LENGTH

# In characters. Redacting a longer log whole would take a hook too long, so its excerpt stands for it.
_LONGEST_REDACTED = 1_000_000
_LONGEST_LINE, _MOST_LINES, _MOST_FRAMES = 300, 12, 2
# What may be someone's data: a mail address, a long number, a row's values, and quoted text that is no name in code.
_DATA = (
    r"(?<![\w.+-])[\w.+-]++@[\w-]++\.[A-Za-z][\w.-]*+|(?<![\w.])\d(?:[ -]?\d){8,}+|(?<=\)=\()[^()]++"
    r"""|(?<!\w)(?P<quote>['"])(?P<quoted>(?:(?!(?P=quote)).)++)(?P=quote)|(?<=[{\[])['"].*"""
)
_NAME_IN_CODE = r"(?a)(?![A-Z][a-z]+\Z)(?!.*\d{9})@?[\w./:\\~<>$=*+-]+"
# The marks that tools put before a line, and the stops after it.
_MARKS_BEFORE, _MARKS_AFTER = "×✗✘✖●!*-> ", ": "


def key_lines(log: str, redact: Callable[[str, str], str]) -> list[str]:
    """Give the lines that name a log's failures, with their innermost frames and the verdict."""
    read = redacted_log(log, redact)
    # Where no line has any sign of trouble, the last one is likeliest to say why the command stopped.
    failures = read.failures[-1:] if read.rank == "plain" else read.foremost
    wanted = {read.verdict, *(text for each in failures for text in (each.line.text, *each.trace[:_MOST_FRAMES]))}
    named = {each.line.text: each.message for each in failures}
    lines, message = [], ""
    for line in read.lines:
        goes_on = line.text and line.text in message  # a message may take in the lines below its own
        if line.text in wanted or goes_on:
            lines.append(_cut(line.text))
        message = named.get(line.text, message if goes_on else "")
    return list(dict.fromkeys(lines))[:_MOST_LINES]


def error_line(log: str, redact: Callable[[str, str], str]) -> str:
    """Give the one line that names a log's failure, fit to be shared."""
    read = redacted_log(log, redact)
    failure, line = read.root_failure, read.failure_line(has_failed=True) or ""
    if failure and line == failure.line.text and line.endswith(":"):
        line += failure.message.removeprefix(failure.line.message)
    return _cut(without_data(line))


def without_data(text: str) -> str:
    def masked(found: re.Match[str]) -> str:
        if not found["quote"]:
            return "…"
        return found[0] if re.fullmatch(_NAME_IN_CODE, found["quoted"]) else f"{found['quote']}…{found['quote']}"

    return re.sub(_DATA, masked, text)


def redacted_log(log: str, redact: Callable[[str, str], str], *, whole: bool = True) -> Log:
    """Redact before lines are chosen, since a secret's name may stand on another line than its value."""
    if len(log) > _LONGEST_REDACTED and "PRIVATE KEY" not in log:
        log = "\n".join(excerpt(plain_text(log)))
    return Log(redact("text", log), whole=whole)


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def title_for(error_line: str, command: str = "") -> str:
    """Put the error on one short line, after the command that gave it unless the error names that itself."""
    title = " ".join(error_line.split()).lstrip(_MARKS_BEFORE).rstrip(_MARKS_AFTER)
    if command and command not in title and not title.startswith(f"{command.split()[0]}:"):
        title = f"{command}: {title}"
    return title if len(title) <= TITLE_LENGTH else title[: TITLE_LENGTH - 1] + "…"
