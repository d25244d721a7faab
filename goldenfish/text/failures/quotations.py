"""Find what a person quoted: a line or a part of one, a heading, or an error in the middle of prose."""

from goldenfish.text.failures.reading import Failure, Log
from goldenfish.text.failures.words import NAME_WEIGHT, wording

# A quotation this long says enough wherever it stands in a log, and may have been cut in the middle of a word.
_LONG_QUOTATION = 24


def quotation(log: Log, stored: Log) -> tuple[str, str] | None:
    """Give a line of the log and a stored line, of which one quotes the other."""
    if stored.is_brief and (line := _line_with(stored.text, log)):
        return line, stored.text
    if log.is_brief and log.rank != "diagnosis" and (line := _line_with(log.text, stored)):
        return log.text, line
    for failure in log.failures[:1] + log.failures[1:][-1:]:
        if line := _in_prose(failure, stored):
            return failure.line.text, line
    return None


def _in_prose(failure: Failure, stored: Log) -> str | None:
    said = failure.wording
    says_enough = said.weight >= NAME_WEIGHT if stored.is_brief else failure.is_distinctive
    if failure.line.role == "plain" or not says_enough or len(said.gist) < 2:
        return None
    for line in stored.said:
        # In a long text, ordinary words may come together by chance.
        is_marked = stored.is_brief or said.has_name or failure.line.type in line.text
        is_prose = line.role != "diagnosis" and len(line.text) > len(failure.message)
        if is_marked and is_prose and _holds(line.text, failure.message):
            return line.text
    return None


def marked_quotation(log: Log, error: str) -> tuple[str, str] | None:
    """Give a failure's line, and a part of it that stands between backticks or other quotation marks in `error`."""
    between_marks = error.replace("「", "`").replace("」", "`").replace('"', "`").split("`")[1:-1]
    for quote in dict.fromkeys(between_marks):
        for failure in log.foremost:
            line = failure.line.text
            is_part = quote in line and 2 * len(quote) > len(failure.line.message) and line not in error
            least_weight = 1 if quote == failure.line.message else NAME_WEIGHT
            if is_part and len(wording(quote).gist) > 2 and wording(quote).weight >= least_weight:
                return line, quote
    return None


def _line_with(quote: str, log: Log) -> str | None:
    """Any line may hold a long quotation as it was written. A failure's line may hold a short or reworded one."""
    if len(quote) >= _LONG_QUOTATION and quote in log.text:
        return quote
    if len(wording(quote).gist) < 2 and not wording(quote).has_name:
        return None
    return next((failure.line.text for failure in log.failures if _holds(failure.line.text, quote)), None)


def _holds(text: str, quote: str) -> bool:
    lowered, said = text.lower(), wording(quote)
    if not all(word[:4] in lowered for word in said.telling):  # saves working out the gist of most lines
        return False
    return f" {' '.join(said.gist)} " in f" {' '.join(wording(text).gist)} "
