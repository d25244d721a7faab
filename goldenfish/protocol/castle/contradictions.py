"""The facts that cannot both be true: two objects of a triple, a sentence and its denial, or two values of a thing.

A number may be a value ("the batch size is 100"), a name ("worker 1", "port 80 is open") or one of many ("supports
Python 3.11"), so it counts as a value only where the words around it say so. Nearly every recall comes here, which is
why no regular expression is used.
"""

from collections.abc import Iterator
from itertools import chain, groupby
from math import inf
from unicodedata import normalize

from goldenfish.core.records.kinds import Fact, Record, folded, with_parents
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Value
from goldenfish.core.text.analyzer import analyze, script_of
from goldenfish.protocol.workspace import Workspace, until_changed
from goldenfish.search.entry import Entry, is_valid, why_invalid
from goldenfish.search.keys import NEGATIONS, affirmed, claim_key, key, relation_name, triple_key


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The sources whose triples come from a graph in which any relation may have many objects.
_GRAPH_SOURCES = ("mcp-memory",)
# A sentence that is stored with more values than this is a series, such as readings taken over time.
_MOST_VALUES = 4
# No value is analysed into more terms, and no series is read past this many claims.
_MOST_TERMS_A_VALUE = 12
_MOST_CLAIMS = 32

_ARTICLES = _set("the our")
_COPULAS = _set("is are be equals は が")
_SIGNS = _set(": =")
# A number after one of these, however far, is what the sentence gives.
_GIVING = _COPULAS | _set("""
    use uses run runs listen listens has have need needs require requires keep keeps hold holds retry retries wait waits
    expire expires cost costs start starts target targets serve serves take takes set limit limits cap pin pinned
    default defaults must should を
""")
# A number straight after one of these says which thing is meant.
_NUMBERED_THINGS = _set("""
    # number issue issues pr bug ticket task story adr rfc cve commit build job run step stage phase part chapter
    section page line row column item entry record fact note rule case test example option table figure level tier
    worker host node server machine shard partition replica instance cluster user customer tenant team room floor module
    service sprint migration error code status 第 手順 ステップ ワーカー ホスト ノード サーバー サーバ チケット 課題
    エラー
""")
# These report what happened once, or name one of several things that are all true.
_NOT_A_SETTING = _set("""
    was were had did took ran got saw fixed failed passed closed merged released shipped added removed deployed measured
    finished completed returned reached bumped upgraded changed today yesterday also another too see support supports
    supported allow allows accept accepts include includes contain contains expose exposes open opens return returns
    affects mentions compatible tested example 対応 サポート 許可 開放 参照 も 含 例
""")
_JAPANESE_PAST_OR_DENIAL = ("た", "ない", "ません")
_JAPANESE_ENDINGS = _set("です だ である とする にする とします にします")

# Things of which there is one at a time, so that "the branch is main" excludes any other name.
_ATTRIBUTES = _set("""
    port size limit timeout version branch level mode format region zone timezone language locale encoding name database
    engine manager runtime framework owner maintainer provider backend license licence url path directory folder prefix
    currency model algorithm driver shell editor formatter linter runner host hostname domain default ポート サイズ
    バージョン ブランチ レベル モード 形式 フォーマット リージョン タイムゾーン 言語 文字コード コード 名 データベース
    db マネージャ マネージャー フレームワーク 担当 担当者 ライセンス パス 通貨 モデル
""")
# An attribute may end a longer name, as in log_level and デフォルトブランチ.
_ATTRIBUTE_ENDINGS = tuple(f"_{word}" if word.isascii() else word for word in _ATTRIBUTES)
# "The database is slow" and "the database is encrypted" describe it, and leave open which one it is.
_QUALITIES = _set("""
    slow fast big small large huge tiny old new good bad fine ready down up full empty busy idle free public private
    local remote internal external safe secure stable flaky broken simple complex long short optional mandatory unique
    important critical legacy read-only readonly open clean dirty green red low high strict required temporary permanent
    必須 任意 重要 高速 低速 不安定 安定 共有 公開 非公開 暗号化 保護 読み取り専用 固定 不要
""")
_DESCRIBING_ENDINGS = ("ed", "ing", "able", "ible", "ive", "ful", "less", "ous", "ent", "ant", "ical", "ly", "only")

# A web server has both ports at once.
_WEB_PORTS = _set("80 443")
_SWITCH_STATES = {
    **dict.fromkeys(("true", "on", "enabled", "有効", "オン"), "on"),
    **dict.fromkeys(("false", "off", "disabled", "無効", "オフ"), "off"),
}
_DAY_NAMES = ("monday 月", "tuesday 火", "wednesday 水", "thursday 木", "friday 金", "saturday 土", "sunday 日")
_DAYS = {
    spelling: day
    for day, sign in map(str.split, _DAY_NAMES)
    for spelling in (day, f"{day}s", f"{sign}曜", f"{sign}曜日")
}

_SECONDS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒間"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "分", "分間"), 60),
    **dict.fromkeys(("h", "hour", "hours", "時間"), 3600),
    **dict.fromkeys(("d", "day", "days", "日", "日間"), 86400),
    **dict.fromkeys(("week", "weeks", "週間"), 604800),
}
_UNITS = frozenset(_SECONDS) | _set(
    "% percent times month months year years kb mb gb tb kib mib gib bytes px am pm 回 件"
)

_LONGEST_SENTENCE = 200
# A sentence with none of these has no number, no day and no linking word, and need not be cut into words.
_VALUE_SIGNS = (*"0123456789:=はが曜", "day", " is ", " are ", " be ", " equals ")
# These join the parts of a value: 3.11, 1,000, 09:30, eu-west-1, Asia/Tokyo, don't.
_JOINERS = ".,:-_/'"


class Setting(Value):
    """A sentence cut around its value. `frame` is its other words, without articles and punctuation.

    Durations are in seconds, so that two spellings of one compare equal.
    """

    before: str
    amount: str
    unit: str
    after: str
    frame: tuple[str, ...]

    def contradicts(self, other: "Setting") -> bool:
        if self.frame != other.frame or {self.amount, other.amount} == _WEB_PORTS:
            return False
        return self.amount != other.amount or bool(self.unit and other.unit and self.unit != other.unit)


def same_claim(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    """Yield the other facts that answer the same question as a triple, under any name of its subject."""
    for name in _names(workspace, fact.subject):
        yield from _claiming(workspace, triple_key(name, fact.relation), fact)


def contradicting(workspace: Workspace, entry: Entry) -> Iterator[Entry]:
    """Yield the facts that hold at the same time and place as this one, with another object, value or sense."""
    fact = entry.record
    if not isinstance(fact, Fact) or why_invalid(fact, workspace.now):
        return
    if fact.subject:
        conflicts = _with_another_object(workspace, fact)
    else:
        alike = _claiming(workspace, claim_key(entry), fact)
        denials = (other for other in alike if _is_negated(other) != _is_negated(entry))
        conflicts = chain(denials, _with_another_value(workspace, fact))
    for conflict in conflicts:
        if not why_invalid(conflict.record, workspace.now) and _overlap(fact, conflict.record):
            yield conflict


def _with_another_object(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    is_many_valued = relation_name(fact.relation) in map(relation_name, workspace.config.facts_many_valued)
    if is_many_valued or fact.source in _GRAPH_SOURCES:
        return
    for other in same_claim(workspace, fact):
        agrees = folded(getattr(other.record, "object", "")) in map(folded, _names(workspace, fact.object))
        if not agrees and other.record.source not in _GRAPH_SOURCES:
            yield other


def _with_another_value(workspace: Workspace, fact: Fact) -> Iterator[Entry]:
    """Yield the facts that are the same sentence but for its value."""
    setting = setting_in(fact.text or "")
    if not setting:
        return
    conflicts, values = [], {(setting.amount, setting.unit)}
    for claim in _claims_like(workspace, _claim_in(setting.before), _claim_in(setting.after)):
        for other in _claiming(workspace, claim, fact):
            theirs = setting_in(getattr(other.record, "text", None) or "")
            if theirs and setting.contradicts(theirs) and not why_invalid(other.record, workspace.now):
                conflicts.append(other)
                values.add((theirs.amount, theirs.unit))
    if len(values) <= _MOST_VALUES:
        yield from conflicts


@until_changed
def _claims_like(workspace: Workspace, opening: str, ending: str) -> list[str]:
    """List the stored claims that start and end so. They lie side by side in the index."""
    most_spaces, claims = _MOST_TERMS_A_VALUE + ending.count(" "), []
    for article in ("", "the ", "our "):
        start = key("claim", f"{article}{opening}".strip()) + " "
        found = workspace.stored.own.ask(lambda reader: reader.keys_starting(start))  # noqa: B023
        claims += [each for each in found if each.endswith(ending) and each.count(" ", len(start)) <= most_spaces]
    return claims if len(claims) <= _MOST_CLAIMS else []


def _claim_in(text: str) -> str:
    return affirmed(analyze(text)) if any(map(str.isalnum, text)) else ""


def _claiming(workspace: Workspace, claim: str | None, fact: Fact) -> Iterator[Entry]:
    """Yield the other facts with a claim, in this one's scope or in a scope above or below it."""
    if not claim:
        return
    filed = _filed_by_scope(workspace, claim)
    scope = fact.scope or ""
    for place in (("in", scope), *(("in", above) for above in _above(fact)), ("below", scope)):
        yield from (entry for entry in filed.get(place, ()) if entry.id != fact.id)


@until_changed
def _filed_by_scope(workspace: Workspace, claim: str) -> dict[tuple[str, str], list[Entry]]:
    """File the facts with a claim under `("in", their scope)`, and under `("below", scope)` for each scope above."""
    filed: dict[tuple[str, str], list[Entry]] = {}
    for entry in workspace.stored.having(claim):
        filed.setdefault(("in", entry.record.scope or ""), []).append(entry)
        for scope in _above(entry.record):
            filed.setdefault(("below", scope), []).append(entry)
    return filed


def _above(record: Record) -> list[str]:
    """List the scopes above a record's own. The last is "", the whole project."""
    return [*with_parents(record.scope)[1:], ""] if record.scope else []


@until_changed
def _names(workspace: Workspace, name: str | None) -> list[str]:
    """Return an entity's name with all of its aliases."""
    return workspace.stored.names_of(name or "", lambda each: is_valid(each, workspace.now))


def _is_negated(entry: Entry) -> bool:
    return sum(term in NEGATIONS for term in entry.terms[1].split()) % 2 == 1


def _overlap(*records: Record) -> bool:
    """Tell whether there is a moment at which all of these are valid."""
    start = max(seconds(record.valid_from) if record.valid_from else -inf for record in records)
    return all(start < seconds(record.valid_until) for record in records if record.valid_until)


def setting_in(sentence: str) -> Setting | None:
    """Cut a sentence around its first value, if it has one and is a plain statement of how things are."""
    if len(sentence) > _LONGEST_SENTENCE:
        return None
    sentence = normalize("NFKC", sentence)
    if not any(map(sentence.__contains__, _VALUE_SIGNS)):
        return None
    words = {(start, end): sentence[start:end].casefold() for start, end in _word_spans(sentence)}
    spans = [span for span, word in words.items() if word not in _ARTICLES]
    texts = [words[span] for span in spans]
    if any(map(_rules_out, texts)):
        return None
    for at in range(1, len(texts)):
        if size := _size_of_value(texts, at):
            before, after = sentence[spans[0][0] : spans[at][0]], sentence[spans[at + size - 1][1] :]
            amount, unit = _amount_and_unit(texts[at : at + size])
            frame = (*texts[:at], "", *texts[at + size :])
            return Setting(before=before, amount=amount, unit=unit, after=after, frame=frame)
    return None


def _word_spans(sentence: str) -> Iterator[tuple[int, int]]:
    """Cut at spaces and punctuation, and where Japanese changes from one script to another."""
    for script, run in groupby(range(len(sentence)), lambda at: _script(sentence, at)):
        if script:
            places = list(run)
            yield places[0], places[-1] + 1


def _script(sentence: str, at: int) -> str:
    character = sentence[at]
    if character in _JOINERS and _is_latin(sentence[at - 1 : at]) and _is_latin(sentence[at + 1 : at + 2]):
        return "spaced"
    return character if character in ":=#%" else script_of(character)


def _is_latin(character: str) -> bool:
    return character.isalnum() and script_of(character) == "spaced"


def _rules_out(word: str) -> bool:
    """Tell whether a word makes its sentence a denial, a report of an event, or one of a list."""
    if word.isascii():
        return word.replace("'", "") in NEGATIONS or word in _NOT_A_SETTING
    return word in _NOT_A_SETTING or word.endswith(_JAPANESE_PAST_OR_DENIAL)


def _size_of_value(texts: list[str], at: int) -> int:
    """Count the words of the value that starts at an index: none if no value does, and two if it has a unit."""
    if not _is_number(texts[at]):
        return int(_is_chosen_word(texts, at))
    if texts[at - 1] in _NUMBERED_THINGS or _is_subject(texts, at):
        return 0
    has_unit = any(word in _UNITS for word in texts[at + 1 : at + 2])
    is_measure = has_unit or _number_and_unit(texts[at])[1] in _UNITS
    is_given = texts[at - 1] in _SIGNS or not _GIVING.isdisjoint(texts[:at])
    is_attribute = texts[at - 1] in _ATTRIBUTES and at == len(texts) - 1 and at > 1
    return 1 + has_unit if is_measure or is_given or is_attribute else 0


def _is_number(word: str) -> bool:
    return word.removeprefix("v")[:1].isdecimal()


def _is_subject(texts: list[str], at: int) -> bool:
    """Tell whether a number is part of what the sentence is about, because its verb is still to come."""
    return _COPULAS.isdisjoint(texts[:at]) and not _COPULAS.isdisjoint(texts[at + 1 :])


def _is_chosen_word(texts: list[str], at: int) -> bool:
    """Tell whether a word is one of a set of choices: a day, a switch's state, or what an attribute "is"."""
    word, previous = texts[at], texts[at - 1]
    is_last = _JAPANESE_ENDINGS.issuperset(texts[at + 1 :]) and word not in _JAPANESE_ENDINGS
    follows_link = previous in _COPULAS or previous in _SIGNS
    if word in _DAYS:
        return not _is_subject(texts, at)
    if not (is_last and follows_link):
        return False
    if word in _SWITCH_STATES:
        return True
    is_description = word in _QUALITIES or word.endswith(_DESCRIBING_ENDINGS)
    return at > 1 and f"_{texts[at - 2]}".endswith(_ATTRIBUTE_ENDINGS) and not is_description


def _number_and_unit(word: str) -> tuple[str, str]:
    number = word.removeprefix("v").rstrip("abcdefghijklmnopqrstuvwxyz")
    return number.replace(",", ""), word.removeprefix("v")[len(number) :]


def _amount_and_unit(texts: list[str]) -> tuple[str, str]:
    word = texts[0]
    if not _is_number(word):
        return _SWITCH_STATES.get(word) or _DAYS.get(word) or word, ""
    number, unit = _number_and_unit(word)
    unit = texts[1] if len(texts) > 1 else unit
    if unit in _SECONDS and number.replace(".", "", 1).isdecimal():
        return f"{float(number) * _SECONDS[unit]:.12g}", "s"
    return number, unit.removesuffix("s")
