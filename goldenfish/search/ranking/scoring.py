"""A search in two stages: BM25 supplies candidates, and small named signals order them."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby, pairwise
from unicodedata import normalize

from goldenfish.core.records.kinds import Record
from goldenfish.core.records.time import MONTHS
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import Selection, turn_key
from goldenfish.search.ranking.documents import document_of, weigh_documents
from goldenfish.search.ranking.query import MOST_TERMS, Query
from goldenfish.search.ranking.signals import Scored, match

# A date that a query names favours what was written then.


# A year, a month and a day. A zero stands for a part that was not given.
Period = tuple[int, int, int]

# The factor for a record that was written in the period.
_NAMED_DATE = 3.0
# What happened on a day is often written down some days after.
_DAYS_TOLD_LATE = 7
# A date further into a line than this belongs to pasted text, not to the question.
_SEARCHED = 300
# Other numbers of four digits are ports, sizes and ids.
_FIRST_YEAR, _LAST_YEAR = 1970, 2099
# The longest date has this many words after its first: 2026 年 3 月 1 日.
_WORDS_AHEAD = 5
_PREPOSITIONS = ("in", "during")
# Each month by its first three letters, its first four ("sept") and its whole name.
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, None)}


def favour_named_period(line: str, hits: Iterable[Scored]) -> None:
    if period := named_period(line):
        for hit in hits:
            if (created_at := hit.entry.record.created_at) and is_written_in(period, created_at):
                hit.factors["date"] = _NAMED_DATE


def is_written_in(period: Period, created_at: str) -> bool:
    """Tell whether a record was written in the period, or within a few days after it."""
    written = date.fromisoformat(created_at[:10]).toordinal()
    days = map(date.fromordinal, range(max(1, written - _DAYS_TOLD_LATE), written + 1))
    year, month, day = period
    return any(year in (0, each.year) and month in (0, each.month) and day in (0, each.day) for each in days)


def named_period(line: str) -> Period | None:
    """Find the first date in a line: 2026-03-01, 2026年3月, 3月1日, 8 May 2023, May 8th, in May, in 2023."""
    words = _date_words(line[:_SEARCHED])
    # A date beside a clock time is the stamp on a log line, and says nothing of when the answer was written.
    if any(a.isdecimal() and sign == ":" and b.isdecimal() for (a, sign), (_, b) in pairwise(pairwise(words))):
        return None
    padded = ["", *words, *[""] * _WORDS_AHEAD]
    for at in range(len(words)):
        before, word, *after = padded[at : at + 2 + _WORDS_AHEAD]
        if word in _MONTH_NUMBERS:
            period = _from_month_name(before, word, after, line)
        else:
            period = _from_year(before, word, after) or _from_japanese_month(word, after)
        if period:
            return period
    return None


def _from_year(before: str, word: str, after: list[str]) -> Period | None:
    """Read 2026-03-01, 2026/3, 2026年3月1日, 2026年 or "in 2026"."""
    year = _year(word)
    if not year:
        return None
    if after[0] in ("-", "/", "年") and (month := _month(after[1])):
        has_day = after[2] in ("-", "/") or after[4] == "日"
        return (year, month, _day(after[3]) if has_day else 0)
    return (year, 0, 0) if before in _PREPOSITIONS or after[0] == "年" else None


def _from_japanese_month(word: str, after: list[str]) -> Period | None:
    """Read 3月 or 3月1日."""
    if after[0] == "月" and (month := _month(word)):
        return (0, month, _day(after[1]) if after[2] == "日" else 0)
    return None


def _from_month_name(before: str, word: str, after: list[str], line: str) -> Period | None:
    """Read 8 May 2023, May 8th or "in May". A name alone is no date, since "may" and "march" are also verbs."""
    day = _day(before) or _day(after[0])
    year = _year(after[0]) or _year(after[1])
    is_verb = word == "may" and "May" not in line  # as in "python 3 may fail"
    if year or before in _PREPOSITIONS or (day and not is_verb):
        return (year, _MONTH_NUMBERS[word], day)
    return None


def _date_words(line: str) -> list[str]:
    """Cut a line into runs of digits, letters or other signs, without what only pads a date ("th of", commas)."""
    runs = groupby(normalize("NFKC", line).lower(), _class_of)
    words = ["".join(run) for kind, run in runs if kind not in " ,"]
    return [word for word in words if word not in ("st", "nd", "rd", "th", "of")]


def _class_of(character: str) -> str:
    if "0" <= character <= "9":
        return "0"
    return "a" if "a" <= character <= "z" else character


def _year(word: str) -> int:
    return _number(word, _FIRST_YEAR, _LAST_YEAR)


def _month(word: str) -> int:
    return _number(word, 1, 12)


def _day(word: str) -> int:
    return _number(word, 1, 31)


def _number(word: str, lowest: int, highest: int) -> int:
    """Return the number that a word spells, or 0 if it spells none in the range."""
    return int(word) if word.isdecimal() and lowest <= int(word) <= highest else 0


# Someone who is about to do a thing needs the rules on it before any description of it.


# The most that a record gains by its wording: half of this for one rule, and three quarters for three.
_RULE = 0.4
# Any long text says "must" somewhere, so its rules are counted for each stretch of this length.
_TERMS_IN_A_SECTION = 200
_AMONG_RULES = 1.2
_RULE_FILES = ("agents.md", "claude.md", "gemini.md", "contributing", "instructions", "rules")
# As terms of the index, where "always" is `alway`.
_RULING_TERMS = (
    "must",
    "never",
    "alway",
    "avoid",
    "should",
    "shall",
    "dont",
    "do not",
    "禁止",
    "必須",
    "必ず",
    "こと",
    "しな",
)
_SHORTEST_ORDER = 5
_QUESTION_WORDS = "how what why when where which who is are does do did can should".split()  # noqa: SIM905
_JAPANESE_ORDERS = ("て", "てください")


def favour_rules(line: str, hits: Iterable[Scored]) -> None:
    if not is_order(line):
        return
    for hit in hits:
        if hit.entry.record.kind in ("fact", "decision") and "commit" not in hit.factors:
            factor = _for_wording(hit.entry.terms[1]) * _for_place(hit.entry.record)
            if factor > 1:
                hit.factors["rule"] = factor


def _for_wording(terms: str) -> float:
    spaced = f" {terms} "
    rules = sum(spaced.count(f" {term} ") for term in _RULING_TERMS)
    sections = max(1, spaced.count(" ") / _TERMS_IN_A_SECTION)
    return 1 + _RULE * rules / (rules + sections)


def _for_place(record: Record) -> float:
    """A pinned record is a rule, and so is whatever stands in a file of instructions."""
    path = document_of(record).lower()
    return _AMONG_RULES if record.pinned or any(name in path for name in _RULE_FILES) else 1


def is_order(line: str) -> bool:
    """Tell a sentence that asks for work, such as "add a column to the users table", from a question or keywords."""
    if "?" in line or "？" in line:
        return False
    if not line.isascii():
        return any(sentence.rstrip().endswith(_JAPANESE_ORDERS) for sentence in line.split("。"))
    words = line.lower().split(maxsplit=_SHORTEST_ORDER)
    return len(words) >= _SHORTEST_ORDER and words[0] not in _QUESTION_WORDS


# A search in two stages: BM25 supplies candidates, and small named signals order them.


# A long query costs more for each candidate, and the first stage already orders its candidates well.
_CANDIDATES_SHORT, _CANDIDATES_LONG = 80, 40
# A few more are fetched than are wanted, so that a few failures need no second search.
_ONE_SPARE_IN = 8
_GROWTH = 4


def candidates(catalog: Catalog, query: Query, criteria: Criteria, selection: Selection, count: int) -> list[Entry]:
    """Return at least `count` entries that pass the criteria, if there are so many, fetching more as needed."""
    if not query.boosts:
        return []
    fetched = count + count // _ONE_SPARE_IN
    while True:
        entries, has_more = catalog.candidates(query.boosts, selection, fetched)
        passing = criteria.passing(entries)
        if not has_more or len(passing) >= count:
            return passing
        fetched *= _GROWTH


def search(
    catalog: Catalog, query: Query, criteria: Criteria, limit: int, similar: dict[str, float] | None = None
) -> list[Scored]:
    """Return every hit, unordered. In hybrid recall, `similar` gives each record's nearness in meaning."""
    selection = criteria.selection(to_search=True)
    is_short = len(query.weights) <= MOST_TERMS // 2
    count = max(limit, _CANDIDATES_SHORT if is_short else _CANDIDATES_LONG)
    entries = candidates(catalog, query, criteria, selection, count)
    if count < _CANDIDATES_SHORT and 2 * sum(entry.record.kind == "turn" for entry in entries) > count:
        # Sessions are judged by their turns among the candidates, and too few of those say little.
        entries = candidates(catalog, query, criteria, selection, _CANDIDATES_SHORT)
    hits = {entry.id: hit for entry in entries if (hit := match(query, entry)).parts}
    if similar:
        from goldenfish.search.ranking.embeddings import fuse

        def fetch(ids: list[str]) -> list[Scored]:
            return [match(query, entry) for entry in criteria.passing(catalog.selected(ids, selection))]

        fuse(hits, similar, fetch)
    if any(hit.entry.record.kind == "turn" for hit in hits.values()):
        from goldenfish.search.ranking.conversation import in_conversation

        def turns_at(places: set[tuple[str, int]]) -> list[Entry]:
            return criteria.passing(
                catalog.find(criteria.selection([turn_key(*place) for place in places], to_search=True))
            )

        in_conversation(query, hits, turns_at)
    weigh_documents(query, hits.values())
    favour_rules(query.first_line, hits.values())
    favour_named_period(query.first_line, hits.values())
    return list(hits.values())
