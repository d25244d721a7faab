"""Summaries of a page, the workspace, a channel or a thread: extractive by default, or from the user's own command."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from math import ceil
from typing import NamedTuple

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KNOWLEDGE, Level, Record, Summary, Term, Turn, channel_of, with_parents
from goldenfish.core.records.time import local_day, seconds
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import clip, count_tokens
from goldenfish.core.text.prose import plain, sentences
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import is_valid
from goldenfish.store.state import PRIVATE

SEPARATOR = " · "
_DEFAULT_TIMEOUT = 15.0
# In tokens. A longer sentence would have to be cut, so it is quoted only where there is no other.
_LONGEST_SENTENCE = 70
_MOST_CONSIDERED = 60
# A message says what matters within so many of its first characters.
_JUDGED_LENGTH = 1200
# In bytes. A shorter sentence, such as "Yes, do that.", leans on its neighbours.
_SHORTEST_SENTENCE, _SHORTEST_OPENING = 24, 16
_USER, _ASSISTANT = "user: ", "assistant: "
_FIRST_REQUEST_WORTH, _USER_WORTH, _OPENING_WORTH, _PATH_WORTH = 4.0, 1.5, 1.5, 1.0
_DECISION = "decid|decision|agreed|chose|we will|we'll|決定|決め|方針|採用|ことにし"
_WORTH_AN_ASIDE = f"{_DECISION}|root cause|caused by|原因"
# What a sentence is worth for holding any of these: words of decision, of failure, and of reasons and rules.
_MARKERS = (
    (3.0, _DECISION),
    (1.5, "error|exception|fail|panic|cannot|エラー|失敗|例外|错误|오류"),
    (1.5, "cause|instead|must|never|always|fixed|todo|原因|必ず|解決|ため"),
)
_PATH = r"/(?<=[\w.-]/)[\w.-]|\.(?:py|[jt]sx?|go|rs|java|[ch]|cpp|rb|toml|json|ya?ml|md|sql|sh)\b"
# An agent's word on what it is about to do or could do, which is out of date a moment later.
_NARRATION = (
    r"(?i)(?:\w+[,!] )?(?:now |first |next |then )?(?:let me|let's|i'll|i will|i need to|i'm going to|i should)\b"
    r"|now (?:i|check|update|add|run|fix) |i see[ ,.]|(?:would you like|do you want|want me|shall i|should i) "
    r"|.*(?:(?:確認|実行|調査|検索)し|てみ|ていき|読み|調べ)ます。$"
)
# Version 0.1 stored a call as the assistant's: the tool's name, and then its arguments as JSON, or a shell's command.
_TOOL_CALL = r"[\w.-]+: [{\[]|(?:Bash|PowerShell|Shell|[a-z][\w.-]*): |[a-z]\w*_\w+$|[A-Z][a-z]+[A-Z]\w+$"

_LONG_TOKENS, _SHORT_TOKENS = 400, 200
_RECENT = 20
# A summarizer command is given at most this many lines, evenly spread over the history.
_MOST_LINES = 2000
_MOST_SOURCES = 100
_LEAD_INS = {"decision": "Decided: ", "fix": "Fixed: "}

# Which summary: its level, its term and its scope.
Slot = tuple[Level, Term, str | None]


class Passage(NamedTuple):
    """A text to be summed up. `lead`, such as "user: ", goes before each sentence that is quoted from it.

    One that `is_statement`, such as a title or a piece of an earlier summary, is quoted whole or not at all. One that
    `is_aside` was said between two tool calls, and is quoted only for a decision or a cause.
    """

    text: str
    lead: str = ""
    is_statement: bool = False
    is_aside: bool = False


Summarize = Callable[[list[Passage], int], str]


def statements_in(summary: str) -> list[Passage]:
    """Take a summary apart, so that it can be summed up again with more."""
    return [Passage(text, is_statement=True) for text in summary.split(SEPARATOR) if text]


def _quotable(passage: Passage) -> Iterator[str]:
    """Give the sentences of a passage that a summary may quote, each behind its lead."""
    if passage.is_statement:
        yield passage.lead + " ".join(passage.text.split())
        return
    if passage.is_aside and not re.search(_WORTH_AN_ASIDE, passage.text[:_JUDGED_LENGTH]):
        return
    found = list(sentences(passage.text[:_JUDGED_LENGTH]))
    if len(passage.text) > _JUDGED_LENGTH and found[1:]:
        found.pop()  # it may have been cut short
    for sentence in found:
        is_narration = passage.lead.endswith(_ASSISTANT) and re.match(_NARRATION, sentence)
        if not is_narration and (not passage.is_aside or re.search(_WORTH_AN_ASIDE, sentence)):
            yield passage.lead + sentence


def extract(passages: list[Passage], tokens: int) -> str:
    """Quote the sentences that say most, in their order: requests, decisions, errors and paths before the rest."""
    worth: dict[str, float] = {}
    slight: dict[str, float] = {}
    for passage in passages:
        for place, sentence in enumerate(_quotable(passage)):
            shortest = _SHORTEST_SENTENCE if place else _SHORTEST_OPENING
            stands_alone = passage.is_statement or len(sentence.encode()) - len(passage.lead.encode()) >= shortest
            (worth if stands_alone else slight)[sentence] = _worth(sentence, is_opening=place == 0)
    worth = worth or slight
    if opening := next((sentence for sentence in worth if sentence.startswith(_USER)), None):
        worth[opening] += _FIRST_REQUEST_WORTH
    # Among equals the latest win: they are nearest to where the work stands.
    best = sorted(worth, key=worth.__getitem__)[::-1][:_MOST_CONSIDERED]
    chosen, room = set(), tokens
    for sentence in best:
        if (cost := count_tokens(sentence + SEPARATOR)) <= min(room, _LONGEST_SENTENCE):
            chosen.add(sentence)
            room -= cost
    if best and not chosen:
        return clip(best[0], tokens)
    return SEPARATOR.join(sentence for sentence in worth if sentence in chosen)


def _worth(sentence: str, *, is_opening: bool) -> float:
    lowered = sentence.lower()
    worth = sum(weight for weight, words in _MARKERS if re.search(words, lowered))
    if re.search(_PATH, lowered):
        worth += _PATH_WORTH
    if sentence.startswith(_USER):
        worth += _USER_WORTH
    return worth + _OPENING_WORTH if is_opening else worth


class Summarizer:
    """Runs `GOLDENFISH_SUMMARIZER`, but never under the store's lock, which a slow model would hog.

    So a flow is rehearsed once before it takes the lock. The answers are kept, and serve the real run.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        named = workspace.caller.environment.get("GOLDENFISH_SUMMARIZER", "").strip()
        self.command = "" if workspace.caller.has_deadline else named
        self._answers: dict[str, str] = {}

    def __call__(self, passages: list[Passage], tokens: int) -> str:
        text = "\n".join(passage.lead + passage.text for passage in passages)
        if self.command and text and text not in self._answers and not self._workspace.store.is_locked:
            self._ask(text)
        return clip(self._answers[text], tokens) if text in self._answers else extract(passages, tokens)

    def _ask(self, text: str) -> None:
        from goldenfish.core.processes import pipe_through  # subprocess is slow to load

        environment = self._workspace.caller.environment
        try:
            seconds = float(environment.get("GOLDENFISH_SUMMARIZER_TIMEOUT") or _DEFAULT_TIMEOUT)
            answer = pipe_through(self.command, text, environment, seconds)
            self._answers[text] = self._workspace.redactor()("", answer)
        except (OSError, ValueError) as error:
            self._workspace.warn(f"GOLDENFISH_SUMMARIZER failed ({error}), so the summary is extractive")
            self.command = ""


def speech_in(turns: list[Turn]) -> list[Passage]:
    """Give what was said in the turns, for a summary. Tools' calls and their output are left out."""
    return [_said(turn, following) for turn, following in zip_longest(turns, turns[1:]) if is_speech(turn)]


def _said(turn: Turn, following: Turn | None = None) -> Passage:
    """It is an aside if an agent in a transcript said it and went on working."""
    goes_on = following and (following.role == "tool" or (following.role, following.name) == (turn.role, turn.name))
    speaker, is_aside = turn.name or turn.role, bool(turn.ref and turn.role == "assistant" and goes_on)
    return Passage(turn.text, f"{speaker}: " if speaker else "", is_aside=is_aside)


def is_speech(turn: Turn) -> bool:
    """Only a turn that came from a file or a harness, and so has a `ref`, can be a tool's call."""
    return turn.role != "tool" and not (turn.role == "assistant" and turn.ref and re.match(_TOOL_CALL, turn.text))


class _Source(NamedTuple):
    """As little of a record as it takes to order and choose them, since a store may hold very many."""

    made: float
    seq: int
    id: str
    rev: int
    is_knowledge: bool
    scope: str | None


def slot_of(summary: Summary) -> Slot:
    return summary.level, summary.term, summary.scope


def current_summaries(workspace: Workspace) -> dict[Slot, Summary]:
    """One set by hand beats a generated one, and else the newest wins."""
    ordered = sorted(workspace.stored.live(Summary), key=lambda each: (not each.generated, seconds(each.updated_at)))
    return {slot_of(summary): summary for summary in ordered}


def summaries_for(workspace: Workspace, scope: str | None, *, with_generated: bool = True) -> dict[str, Summary]:
    """The summaries that apply in a scope, by their field in `Context`."""
    places = {"workspace": None, "channel": channel_of(scope), "thread": scope}
    found = {}
    for (level, term, place), stored in current_summaries(workspace).items():
        applies = place == places[level] and (with_generated or not stored.generated)
        if applies and (summary := _as_it_stands(workspace, stored)):
            found["thread_memory" if level == "thread" else f"{level}_{term}_term_memory"] = summary
    return found


def _as_it_stands(workspace: Workspace, summary: Summary) -> Summary | None:
    """A generated summary without what it says of records that have since ended, or None if that cannot be cut out."""
    entries = workspace.stored.get_many(summary.sources).values()
    ended = [entry.record for entry in entries if entry.is_erased or not is_valid(entry.record, workspace.now)]
    kept = summary.text.split(SEPARATOR)
    for record in ended:
        quoted = _quoted(_passage(record, dated=summary.term == "long"), summary.text)
        if not record.parts() or not any(quoted):
            return None
        kept = [sentence for sentence in kept if sentence not in quoted]
    return summary.but(text=SEPARATOR.join(kept)) if kept else None


def _quoted(passage: Passage, summary: str) -> list[str]:
    """The sentences of a summary that it took from a passage."""
    text = SEPARATOR.join(_quotable(passage))
    return [sentence for sentence in summary.split(SEPARATOR) if sentence.rstrip("…") in text]


def refreshed_summaries(workspace: Workspace, summarize: Summarize, leaving_out: set[str]) -> list[Summary]:
    """A revision for each generated summary whose sources have changed. Those set by hand are left alone."""
    existing = current_summaries(workspace)
    sources = _sources(workspace, leaving_out)
    fresh = []
    for slot, candidates in sources.items():
        chosen, old = _chosen(slot, candidates), existing.get(slot)
        basis = short_hash([[source.id, source.rev] for source in chosen])
        if old and (not old.generated or old.basis == basis):
            continue
        level, term, scope = slot
        made: Json = _generated(workspace, summarize, term, chosen) | {"basis": basis}
        if made["text"] and old:
            fresh.append(workspace.revise(old, **made))
        elif made["text"]:
            fresh.append(workspace.new(Summary(level=level, term=term, scope=scope, generated=True, **made)))
    for slot, old in existing.items():
        if old.generated and slot not in sources:
            fresh.append(workspace.revise(old, forgotten_at=workspace.stamp, forgotten_reason="its sources are gone"))
    return fresh


def _chosen(slot: Slot, sources: list[_Source]) -> list[_Source]:
    level, term, _ = slot
    if term == "long":
        # The long view is of what was learned. Dialogue stands in until there is some, and is then kept out of git.
        return [source for source in sources if source.is_knowledge] or sources
    return sources if level == "thread" else sources[-_RECENT:]


def _generated(workspace: Workspace, summarize: Summarize, term: Term, sources: list[_Source]) -> Json:
    """The fields of a summary of these records."""
    ids = [source.id for source in sources[:: ceil(len(sources) / _MOST_LINES)]]
    entries = workspace.catalog.get_many(ids)
    passages = {id: _passage(entries[id].record, dated=term == "long") for id in ids}
    text = summarize(list(passages.values()), _LONG_TOKENS if term == "long" else _SHORT_TOKENS)
    repeated = [id for id, passage in passages.items() if any(_quoted(passage, text))]
    return {
        "text": text,
        # A model's summary may paraphrase any of them.
        "sources": repeated or ids[-_MOST_SOURCES:],
        "from_dialogue": term == "long" and not sources[0].is_knowledge,
    }


def _sources(workspace: Workspace, leaving_out: set[str]) -> dict[Slot, list[_Source]]:
    """What each summary is about, oldest first."""
    found = []
    for entry in workspace.criteria(kind=[*KNOWLEDGE, "turn"]).stream(workspace.catalog):
        record = entry.record
        is_private = entry.head.path.startswith(PRIVATE)  # a summary is kept where a packer would find it
        if record.id not in leaving_out and not is_private and (not isinstance(record, Turn) or is_speech(record)):
            made, seq = seconds(record.created_at), getattr(record, "seq", 0) or 0
            found.append(_Source(made, seq, record.id, record.rev, record.kind in KNOWLEDGE, record.scope))
    sources: dict[Slot, list[_Source]] = {}
    for source in sorted(found):
        for slot in _slots_for(source.scope):
            sources.setdefault(slot, []).append(source)
    return sources


def _slots_for(scope: str | None) -> Iterator[Slot]:
    yield from (("workspace", "long", None), ("workspace", "short", None))
    for name in with_parents(scope) if scope else ():
        if "/" in name:
            yield "thread", "short", name
        else:
            yield from (("channel", "long", name), ("channel", "short", name))


def _passage(record: Record, *, dated: bool) -> Passage:
    day = f"{local_day(record.created_at)} " if dated and record.created_at else ""
    if isinstance(record, Turn):
        said = _said(record) if is_speech(record) else Passage("")
        return said._replace(lead=day + said.lead)
    headline = record.headline()  # one that was cut short gives way to the record's first sentence
    statement = next(sentences(record.body_text()), headline) if headline.endswith("…") else plain(headline)
    return Passage(statement, day + _LEAD_INS.get(record.kind, ""), is_statement=True)
