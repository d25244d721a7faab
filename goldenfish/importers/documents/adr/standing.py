"""Where a decision stands: its status, its date, and the records that it replaces or is replaced by."""

import re

from goldenfish.importers.documents.adr.fields import LINK_NAMES, Fields, outside_options
from goldenfish.importers.documents.adr.titles import without_stamp
from goldenfish.importers.documents.blocks import prose_of
from goldenfish.importers.documents.dates import date_if_clear, dates_in, field_date
from goldenfish.importers.source import as_text, as_texts
from goldenfish.records.kinds import DecisionStatus
from goldenfish.records.values import Json
from goldenfish.text.decision_words import FIELD_NAMES, name_of, plain, status_of
from goldenfish.text.supersession import MENTION, mentions_in, names_nobody, read_wording

_VERDICT = r"(?:accepted|approved|adopted|proposed|rejected|withdrawn|deprecated|obsolete|super[cs]eded|draft)"
# A sentence whose subject is the record itself. The group is what it says.
_ABOUT_THIS_RECORD = re.compile(
    r"(?im)(?:^[\W_]{0,8}(?:note|warning|update)?[\W_]{0,8}|(?<=\. ))"
    r"(?:(?:this (?:adr|decision|record|proposal)(?: record)?|the status(?: of this \w+)?) "
    r"(?:(?:is|was|has been) (?:now |still |an? )?)?"
    r"|diese[rs]? (?:entscheidung|adr) |(?:本|この) ?(?:adr|決定|决策|决定)|[이본] (?:결정|adr))"
    r"(.{1,300}?)(?=\. |。|$)"
)
# A line under the title that is itself a verdict: "Accepted on 5 January 2026".
_BARE_VERDICT = re.compile(rf"(?im)^[\W_]{{0,8}}({_VERDICT}(?:[*_]*(?:[.,:(]| on | by | in | [-–—(\d]).*|[*_]*))$")
_VERDICT_IN_TITLE = re.compile(rf"(?i)[\[(]({_VERDICT}(?: by [^\])]+)?)[\])]")
_HISTORY_HEADINGS = ("history", "changelog", "change log", "change history", "revision history", "変更履歴", "更新履歴")
_BETWEEN_NAMES = re.compile(rf"(?i)(?:,? and |, | & | und |、)(?={MENTION})")
_DAY_IN_FILE_NAME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)(?!\d)")


def front_fields(front: Json) -> dict[str, str]:
    """Return the front matter's status and date. Of two names for one field, the earlier in `FIELD_NAMES` wins."""
    values = {name_of(name): ", ".join(as_texts(value)) for name, value in front.items()}
    return {FIELD_NAMES[name]: values[name] for name in reversed(FIELD_NAMES) if values.get(name)}


class Standing:
    """`successor` and each of `forerunners` are the words that name another record. There may be none."""

    def __init__(self, title: str, fields: Fields, front: Json) -> None:
        self._title = title
        self._fields = fields
        self._front = front_fields(front)
        stated = [self._front.get("status"), fields.stated.get("status")]
        self._wordings = [wording for wording in stated if wording is not None]
        self._links = [*_front_links(front), *fields.links]
        self._remarks = _remarks(title, fields)
        if not self._wordings and (further_down := fields.further_down("status")):
            self._wordings = [further_down]
        self.status = self._status()
        said = [read_wording(each) for each in (*self._wordings, *self._links, *self._remarks)]
        successors = [other for each in said for other in each.successors] or self._wordings
        forerunners = [name for each in said for other in each.forerunners for name in _each_named(other)]
        self.successor = successors[0] if self.status == "superseded" and successors else ""
        # A proposal replaces nothing yet.
        self.forerunners = [] if self.status in ("proposed", "rejected") else forerunners

    def _status(self) -> DecisionStatus:
        if any(read_wording(each).successors for each in (*self._links, *self._remarks)):
            return "superseded"
        # Wording that we do not know must not pass for a settled decision.
        unreadable: DecisionStatus = "proposed" if self._wordings else "accepted"
        return next(filter(None, map(status_of, self._wordings or self._remarks)), unreadable)

    @property
    def note(self) -> str:
        """Whatever was written of the status, beyond its own name."""
        notes = [wording for wording in self._wordings if wording and plain(wording).rstrip(".") != self.status]
        noted = mentions_in("\n".join(notes))
        notes += [link for link in self._links if set(mentions_in(link)).isdisjoint(noted)]
        return "; ".join(dict.fromkeys(notes))

    def date(self, file_name: str) -> str | None:
        """Raises `invalid_value` if the record has a field for its date, and that would have to be guessed at."""
        is_german = any(name_of(each.heading) in ("kontext", "entscheidung") for each in self._fields.prose)
        stated = self._front.get("date") or self._fields.stated.get("date", "")
        if not names_nobody(stated):
            return field_date(stated, is_german=is_german)
        for text in (without_stamp(self._title)[1], *self._wordings, *self._remarks):
            if day := min(dates_in(_before_any_mention(text), is_german=is_german), default=None):
                return day
        histories = [each.text for each in self._fields.prose if name_of(each.heading) in _HISTORY_HEADINGS]
        named_day = _DAY_IN_FILE_NAME.match(file_name)
        return (
            date_if_clear(self._fields.further_down("date"))
            or date_if_clear("-".join(named_day.groups()) if named_day else "")
            or min(dates_in("\n".join(histories)), default=None)
        )


def _each_named(words: str) -> list[str]:
    """Split "ADR-2 and ADR-3" in two. A number that is not part of such a list is only mentioned in passing."""
    first, *others = _BETWEEN_NAMES.split(words)
    return [first, *others] if all(map(mentions_in, (first, *others))) else [words]


def _front_links(front: Json) -> list[str]:
    return [
        f"{LINK_NAMES[name_of(name)]} {other}"
        for name, value in front.items()
        if name_of(name) in LINK_NAMES
        for other in as_texts(value)
        if not names_nobody(as_text(other))
    ]


def _remarks(title: str, fields: Fields) -> list[str]:
    """Find what running text says of the record's status, as in "This decision was withdrawn in May"."""
    remarks = _VERDICT_IN_TITLE.findall(title) + _BARE_VERDICT.findall(prose_of(fields.prose[0]))
    for section in outside_options(fields.prose):
        remarks += filter(_is_about_status, _ABOUT_THIS_RECORD.findall(prose_of(section)))
    return remarks


def _is_about_status(predicate: str) -> bool:
    if re.match(rf"(?i)\W*{_VERDICT}", predicate):
        return True
    if read_wording(predicate).replaces_any:
        return bool(mentions_in(predicate))
    return not predicate.isascii() and bool(status_of(predicate)) and any(dates_in(predicate))


def _before_any_mention(text: str) -> str:
    """A date that follows the name of another record may be that record's."""
    mentions = mentions_in(text)
    return text.partition(mentions[0])[0] if mentions else text
