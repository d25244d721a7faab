"""Summaries: extractive by default, or from the user's own command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.core.text.fitting import clip, count_tokens
from goldenfish.core.text.prose import sentences
from goldenfish.protocol.workspace import Workspace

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


class Passage(NamedTuple):
    """A text to be summed up. `lead`, such as "user: ", goes before each sentence that is quoted from it.

    One that `is_statement`, such as a title or a piece of an earlier summary, is quoted whole or not at all. One that
    `is_aside` was said between two tool calls, and is quoted only for a decision or a cause.
    """

    text: str
    lead: str = ""
    is_statement: bool = False
    is_aside: bool = False


def statements_in(summary: str) -> list[Passage]:
    """Take a summary apart, so that it can be summed up again with more."""
    return [Passage(text, is_statement=True) for text in summary.split(SEPARATOR) if text]


def quotable(passage: Passage) -> Iterator[str]:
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
        for place, sentence in enumerate(quotable(passage)):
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
        from goldenfish.core.processes import pipe_through
        from goldenfish.core.secrets.redaction import Redactor

        environment = self._workspace.caller.environment
        try:
            seconds = float(environment.get("GOLDENFISH_SUMMARIZER_TIMEOUT") or _DEFAULT_TIMEOUT)
            answer = pipe_through(self.command, text, environment, seconds)
            self._answers[text] = Redactor(self._workspace.config.redact_patterns)("", answer)
        except (OSError, ValueError) as error:
            self._workspace.warn(f"GOLDENFISH_SUMMARIZER failed ({error}), so the summary is extractive")
            self.command = ""
