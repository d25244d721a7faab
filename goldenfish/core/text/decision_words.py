"""The words that decision records use for their sections, fields and statuses.

English, Japanese, German, Chinese and Korean are covered. Of some other languages only the main headings are known.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from goldenfish.core.records.kinds import DecisionStatus

# A heading that says no more than the name of its field.
PLAIN_HEADINGS = {
    **dict.fromkeys(("context", "context and problem statement", "kontext", "kontext und problemstellung"), "context"),
    **dict.fromkeys(("背景", "コンテキスト", "上下文", "배경", "맥락", "컨텍스트"), "context"),
    **dict.fromkeys(("contexte", "contexto", "контекст"), "context"),
    **dict.fromkeys(("decision", "decision outcome", "entscheidung", "beschluss"), "decision"),
    **dict.fromkeys(("決定", "決定事項", "决策", "决定", "決策", "결정", "결정 사항", "결정사항"), "decision"),
    **dict.fromkeys(("décision", "decisión", "decisão", "решение"), "decision"),
    **dict.fromkeys(("consequences", "konsequenzen", "folgen", "auswirkungen"), "consequences"),
    **dict.fromkeys(("結果", "影響", "后果", "後果", "结果", "影响", "결과", "영향"), "consequences"),
    **dict.fromkeys(("conséquences", "consecuencias", "consequências", "последствия"), "consequences"),
}
# Headings that guides and pull requests have too, so that they alone do not make a decision.
QUESTION_HEADINGS = {"why": "context", "what": "decision", "how": "decision"}
# Of two names for one field, the earlier is the better.
FIELD_NAMES = {
    **dict.fromkeys(("status", "decision status", "adr status"), "status"),
    **dict.fromkeys(("ステータス", "状態", "状态", "狀態", "상태"), "status"),
    **dict.fromkeys(("statut", "état", "estado", "stato", "статус", "durum", "trạng thái"), "status"),
    **dict.fromkeys(("date", "decided", "decision date", "date decided", "decided on", "date accepted"), "date"),
    **dict.fromkeys(("created", "date created", "created on", "revdate", "日付", "決定日", "作成日"), "date"),
    **dict.fromkeys(("datum", "entscheidungsdatum", "日期", "决策日期", "创建日期", "날짜", "일자"), "date"),
    **dict.fromkeys(("결정일", "작성일", "fecha", "дата"), "date"),
}
# By the start of a heading. The first that fits is taken, so "decision drivers" comes before "decision".
_SECTIONS = (
    ("context", r"context|background|problem|motivation|decision drivers|considered|options|alternatives|pros and"),
    ("context", r"in the context of$|facing$"),
    ("context", r"背景|コンテキスト|コンテクスト|文脈|状況|経緯|課題|問題|検討|選択肢|代替案|却下"),
    ("context", r"kontext|hintergrund|ausgangslage|entscheidungs(?:treiber|faktoren|kriterien)|betrachtete|optionen"),
    ("context", r"alternativen|上下文|问题|动机|决策驱动|备选|候选|替代方案|배경|맥락|컨텍스트|문제|고려|대안"),
    ("decision", r"decision|proposal|solution|rationale|chosen|we decided(?: for| to)?$"),
    ("decision", r"決定|決断|意思決定|結論|採用|提案|理由|根拠"),
    ("decision", r"entscheidung|beschluss|begründung|决策|决定|決策|结论|결정|의사 ?결정|결론|근거|이유"),
    ("consequences", r"(?:positive |negative )?(?:consequences|konsequenzen)|implications|trade-?offs"),
    ("consequences", r"accepting(?: that)?$|結果|影響|帰結|残課題|auswirkungen|后果|後果|结果|影响|결과|영향"),
)
_TRANSLATED = re.compile(r"([^(/]+?) ?(?:\(([^()]+)\)|/ ?(.+))")

# The earliest word in the text decides: "Accepted, queue on hold" is accepted.
_STATUSES: dict[DecisionStatus, str] = {
    "proposed": r"propos|pending|on hold|draft|open|review|deferred|not yet|to be|awaiting|needs|until|if\b|once\b"
    r"|not (?:been )?(?:decided|agreed|final|implemented|done|active)"
    r"|提案|検討中|保留|下書き|草案|未決|未承認|未確定|未採用|承認待|承認前|承認予定"
    r"|vorgeschlagen|vorschlag|entwurf|offen|noch nicht|nicht (?:entschieden|beschlossen|umgesetzt|aktiv|gültig)"
    r"|提议|提議|草稿|待|讨论中|评审中|尚未|未(?:接受|采纳|批准|决|确|实施)"
    r"|제안|초안|검토|보류|미승인|미정|미확정|(?:승인|결정) ?(?:대기|전|예정)",
    "rejected": r"reject|(?:not|never) (?:been )?(?:adopted|accepted|approved)|won'?t|declined|withdrawn|cancel|abandon"
    r"|decided against|(?:decided )?not (?:to |be )?(?:adopt|accept|approve|pursue|proceed|go ahead)"
    r"|却下|不採用|不承認|見送|否決|棄却|(?:採用|承認)(?:しな|しません|せず|されな)"
    r"|abgelehnt|verworfen|zurückgezogen|nicht (?:angenommen|akzeptiert|genehmigt)"
    r"|拒绝|拒絕|否决|驳回|撤回|不(?:予)?(?:接受|采纳|采用|通过)|未通过|거부|거절|기각|반려|철회|미채택|불채택|불승인"
    r"|(?:승인|채택|수락)(?:되지|하지| 안)|rejet|rechazad|rejeitad|отклон",
    "accepted": r"part(?:ly|ially) \w+|super[cs]edes|accept(?!ance)|approved|adopted|decided|implemented|active|agreed"
    r"|super[cs]eded (?:in )?part|amended|done|final|一部|決定|承認|採用|採択|受理|確定"
    r"|angenommen|akzeptiert|beschlossen|entschieden|genehmigt|umgesetzt|aktiv|gültig|teilweise"
    r"|接受|采纳|採納|采用|批准|通过|通過|已决定|已确[定认]|已实[施现]|生效|部分|승인|수락|수용|채택|확정|결정|적용됨|일부"
    r"|aceptad|aceit[oa]|принят",
    "deprecated": r"deprecat|obsolet|revert|reversed|revoked|rolled back|retired|inactive|no longer|非推奨|廃止"
    r"|veraltet|überholt|nicht mehr|废弃|廢棄|弃用|棄用|废止|过时|폐기|폐지|사용 중단",
    "superseded": r"super[cs]ee?ded|replaced|置換|置き換え|ersetzt|abgelöst|取代|替代|替换|대체",
}
_STATUS = re.compile("|".join(f"(?P<{status}>(?<![a-z])(?:{words}))" for status, words in _STATUSES.items()))
_LONGEST_LABEL = 200

# A link or a number that names a decision.
MENTION = (
    r"(?:\[[^\]\n]{1,200}\]\([^)\n]{1,300}\)|\[{0,2}\badr[-_ #]{0,2}(?:[a-z]{1,12}-)?\d(?:[\d-]*\d)?\]{0,2}"
    r"|(?<![\d-])0\d{2,4}(?!\d)|#\d+)"
)
_MENTION = re.compile(MENTION, re.IGNORECASE | re.ASCII)
_BETWEEN_NAMES = re.compile(rf"(?i)(?:,? and |, | & | und |、)(?={MENTION})")
_FLAGS = re.IGNORECASE | re.ASCII | re.MULTILINE
_REST = r"(?P<other>(?:\[[^\]\n]*\]|[^;。\n])*?)(?=\.\s|[;。\n]|$)"
_JOINT = r"[\s:*_]*"
_CLAUSE_START = (
    r"(?:^|(?<=[(,;.—–→:])|(?<= - ))[^\w\n\[]{0,6}(?:this (?:\w+ )?(?:is|was|has been) )?(?:(?:but|now|later) ){0,2}"
)
_REPLACED_BY = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_CLAUSE_START}(?:super[cs]ee?ded|replaced)(?: on [\d-]+)?[ _-]by{_JOINT}{_REST}",
        rf"(?:ersetzt|abgelöst) (?:durch|von){_JOINT}{_REST}",
        rf"(?:durch|von|被|由) ?(?P<other>{MENTION})[^,;。\n]{{0,40}}?(?:ersetzt|abgelöst|取代|替代|替换)",
        rf"(?P<other>{MENTION}) ?(?:に|で|으로|로|에 의해)[^,;。\n]{{0,12}}?(?:置換|置き換え|대체)",
        rf"(?:置換先|後継|대체됨)[ :*(]*(?P<other>{MENTION})",
    )
]
_REPLACES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"(?<!which )\b(?:super[cs]edes|replaces|superseding){_JOINT}{_REST}",
        rf"(?:(?<=[ (])(?:super[cs]eded|replaced)|ersetzt|置換対象:?|置換元:?|取代了?|替代了?)"
        rf"[ *]*(?P<other>{MENTION})",
        rf"(?P<other>{MENTION}) ?(?:を|을|를)[^,;。\n]{{0,8}}?(?:置換|置き換え|대체)",
        rf"(?P<other>{MENTION}) (?:is|was) (?:now |hereby )?(?:super[cs]eded|replaced) by this",
    )
]
_IN_PART = re.compile(r"(?i)\bpart(?:s|ly|ial|ially)?\b|teilweise|一部|部分|일부|부분")
# These narrow a remark, but may just as well be part of a title: "Superseded by Queues for printing".
_NARROWING = re.compile(r"(?i)\b(?:for|only|except|sections?|regarding)\b|§|'s\b")
_NOBODY = re.compile(r"(?i)[\W_]*(?:(?:n/?a|none|nothing|null|tbd|keine?|なし|无|無|없음)\b.*)?")
# What is struck out, not ticked or commented out, and a clause about another record.
_UNSAID = re.compile(r"(?s)~~[^~]*~~|\[ \][^\n\[]*|<!--.*?-->|\bwhich (?:is|was|has|itself|super|repl)[^.;)]*")
_ABOUT_ANOTHER = re.compile(
    rf"\b(?:builds on|extends|amends|depends on|related(?: to)?|see|refines|follows){_JOINT}{MENTION}[^.;\n]*", _FLAGS
)
_LONGEST = 2000


def plain(label: str) -> str:
    """Strip a heading or field name of its case, numbering and decoration."""
    words = normalize("NFKC", label[:_LONGEST_LABEL]).lower().replace("_", " ")
    return " ".join(re.sub(r"^[\W\d]+|^[一二三四五六七八九十]、", "", words).rstrip(" \t*:`?").split())


@lru_cache(maxsize=1024)  # each heading and label is asked about several times
def name_of(label: str) -> str:
    """Give a label plainly. Of one in two languages, such as "상태 (Status)", give a half that is known."""
    name = plain(label)
    both = _TRANSLATED.fullmatch(name)
    halves = both.groups() if both and not name.isascii() else ()
    return next((half for half in halves if half in PLAIN_HEADINGS or half in FIELD_NAMES), name)


def section_role(heading: str) -> str | None:
    """Name the field of a decision that a heading stands for, if any."""
    name = name_of(heading)
    named = FIELD_NAMES.get(name) or PLAIN_HEADINGS.get(name) or QUESTION_HEADINGS.get(name)
    return named or next((role for role, pattern in _SECTIONS if re.match(pattern, name)), None)


def statuses_in(wording: str) -> list[DecisionStatus]:
    """List the statuses that a text names, in order."""
    return [status for found in _STATUS.finditer(plain(wording)) for status in _STATUSES if found[status]]


def status_of(wording: str) -> DecisionStatus | None:
    """Read a status as people word it. Returns None for unknown wording."""
    said = read_wording(wording)
    if said.successors:
        return "superseded"
    named = statuses_in(said.about_itself)
    if len(set(named)) > 2 and len(re.findall(r"[|/,、]", said.about_itself)) >= len(named) - 1:
        return None  # a template's list, from which nobody chose
    if named:
        return named[0]
    return "accepted" if said.replaces_any else None


class Wording(NamedTuple):
    """`successors` and `forerunners` hold the words that name each record which replaces, or is replaced, wholly."""

    about_itself: str
    successors: list[str]
    forerunners: list[str]
    replaces_any: bool


def read_wording(wording: str) -> Wording:
    text = _UNSAID.sub("", normalize("NFKC", wording[:_LONGEST]))
    text, replacing = _take(_REPLACED_BY, text)
    text, replaced = _take(_REPLACES, text)
    successors = [other for other, is_whole in replacing if is_whole]
    # In "ADR-2 and ADR-3", both are meant. A number that is not part of such a list is only mentioned in passing.
    lists = [(other, _BETWEEN_NAMES.split(other)) for other, is_whole in replaced if is_whole]
    forerunners = [name for other, names in lists for name in (names if all(map(mentions_in, names)) else [other])]
    text = _ABOUT_ANOTHER.sub("", text)
    # A record that has been replaced only in part is still in force, like one that replaces another.
    return Wording(text, successors, forerunners, bool(replaced or replacing))


def mentions_in(text: str) -> list[str]:
    return _MENTION.findall(text[:_LONGEST])


def names_nobody(text: str) -> bool:
    """Tell whether a field was left empty, or filled with a word such as "N/A"."""
    return bool(_NOBODY.fullmatch(text))


def _take(patterns: list[re.Pattern[str]], text: str) -> tuple[str, list[tuple[str, bool]]]:
    """Cut these phrases out. Returns the rest, and for each phrase the other record and whether all of it is meant."""
    taken = []
    for pattern in patterns:
        for found in pattern.finditer(text):
            if not names_nobody(found["other"]):
                taken.append((found["other"], not _is_in_part(found)))
        text = pattern.sub(" ", text)
    return text, taken


def _is_in_part(found: re.Match[str]) -> bool:
    """Look at the phrase and the words just before it, but not at the title of the record that it names."""
    before = re.split(r"[.;,。\n(]", found.string[: found.start()])[-1]
    phrase = re.sub(rf"{MENTION}(?::[^(]*)?", " ", found[0], flags=_FLAGS)
    opens_the_line = found.re is _REPLACED_BY[0] and found.string[found.start() - 1 : found.start()] in ("", "\n")
    words = f"{before} {phrase}"
    return bool(_IN_PART.search(words) or (not opens_the_line and _NARROWING.search(words)))
