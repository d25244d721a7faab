"""The words that decision records use for their sections, fields and statuses.

English, Japanese, German, Chinese and Korean are covered. Of some other languages only the main headings are known.
"""

import re
from functools import lru_cache
from unicodedata import normalize

from goldenfish.records.kinds import DecisionStatus
from goldenfish.text.supersession import read_wording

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
    "rejected": r"reject|(?:not|never) (?:been )?(?:adopted|accepted|approved)|declined|withdrawn|cancel|abandon"
    r"|却下|不採用|不承認|見送|否決|棄却"
    r"|abgelehnt|verworfen|zurückgezogen|nicht (?:angenommen|akzeptiert|genehmigt)"
    r"|拒绝|拒絕|否决|驳回|撤回|不(?:予)?(?:接受|采纳|采用|通过)|未通过|거부|거절|기각|반려|철회|미채택|불채택|불승인"
    r"|(?:승인|채택|수락)(?:되지|하지| 안)|rejet|rechazad|rejeitad|отклон",
    "accepted": r"part(?:ly|ially) \w+|super[cs]edes|accept(?!ance)|approved|adopted|decided|implemented|active|agreed"
    r"|super[cs]eded (?:in )?part|amended|done|final|一部|決定|承認|採用|採択|受理|確定"
    r"|angenommen|akzeptiert|beschlossen|entschieden|genehmigt|umgesetzt|aktiv|gültig|teilweise"
    r"|接受|采纳|採納|采用|批准|通过|通過|已决定|已确[定认]|已实[施现]|生效|部分|승인|수락|수용|채택|확정|결정|적용됨|일부"
    r"|aceptad|aceit[oa]|принят",
    "deprecated": r"deprecat|obsolet|retired|inactive|no longer|非推奨|廃止"
    r"|veraltet|überholt|nicht mehr|废弃|廢棄|弃用|棄用|废止|过时|폐기|폐지|사용 중단",
    "superseded": r"super[cs]ee?ded|replaced|置換|置き換え|ersetzt|abgelöst|取代|替代|替换|대체",
}
_STATUS = re.compile("|".join(f"(?P<{status}>(?<![a-z])(?:{words}))" for status, words in _STATUSES.items()))
_LONGEST_LABEL = 200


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
