"""The words that decision records use for their sections, fields and statuses, in English and Japanese."""

import re
from unicodedata import normalize

from goldenfish.records.kinds import DecisionStatus

# By the start of a heading. The first that fits is taken, so "decision drivers" comes before "decision".
_SECTIONS = (
    ("status", r"(?:status|ステータス|状態)$"),
    ("date", r"(?:date|日付|決定日)$"),
    ("context", r"context|background|problem|motivation|decision drivers|considered|options|alternatives|pros and"),
    ("context", r"背景|コンテキスト|コンテクスト|文脈|状況|経緯|課題|問題|検討|選択肢|代替案|却下"),
    ("decision", r"decision|proposal|solution|rationale|chosen|決定|決断|意思決定|結論|採用|提案|理由|根拠"),
    ("consequences", r"(?:positive |negative )?consequences|implications|trade-?offs|結果|影響|帰結|残課題"),
)
# A heading that says no more than the name of its field.
PLAIN_HEADINGS = frozenset(
    (
        *("context", "context and problem statement", "decision", "decision outcome", "consequences"),
        *("背景", "コンテキスト", "決定", "決定事項", "結果", "影響"),
    )
)
FIELD_NAMES = {
    **dict.fromkeys(("status", "ステータス", "状態"), "status"),
    **dict.fromkeys(("date", "decided", "created", "日付", "決定日", "作成日"), "date"),
}
# The earliest word in the text decides: "Accepted, queue on hold" is accepted.
_STATUSES: dict[DecisionStatus, str] = {
    "proposed": r"propos|pending|on hold|draft|open|review|deferred|not yet"
    r"|提案|検討中|保留|下書き|草案|未決|未承認|承認待",
    "rejected": r"reject|not (?:adopted|accepted|approved)|declined|withdrawn|cancel|abandon"
    r"|却下|不採用|見送|否決|棄却",
    "accepted": r"part(?:ly|ially) \w+|super[cs]edes|accept|approved|adopted|decided|implemented|active|agreed|amended"
    r"|done|final|一部|決定|承認|採用|採択|受理|確定",
    "deprecated": r"deprecat|obsolete|retired|非推奨|廃止",
    "superseded": r"super[cs]eded|replaced|置換|置き換え",
}
_STATUS = re.compile("|".join(f"(?P<{status}>(?<![a-z])(?:{words}))" for status, words in _STATUSES.items()))
_LONGEST_LABEL = 200


def plain(label: str) -> str:
    """Strip a heading or field name of its case, numbering and decoration."""
    words = normalize("NFKC", label[:_LONGEST_LABEL]).lower().replace("_", " ")
    return " ".join(re.sub(r"^[\W\d]+", "", words).rstrip(" \t*:`").split())


def section_role(heading: str) -> str | None:
    """Name the field of a decision that a heading stands for, if any."""
    name = plain(heading)
    return next((role for role, pattern in _SECTIONS if re.match(pattern, name)), None)


def status_of(wording: str) -> DecisionStatus | None:
    """Read a status as people word it, passing over what is ~~struck out~~. Returns None for unknown wording."""
    # People leave "Accepted" in place and add a line below it.
    if re.search(r"(?im)^\W{0,4}super[cs]eded by", wording):
        return "superseded"
    earliest = _STATUS.search(plain(re.sub(r"~~[^~]*~~", "", wording)))
    if not earliest:
        return None
    return next(status for status in _STATUSES if earliest[status])
