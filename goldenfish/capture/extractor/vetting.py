"""Reading the extractor's answer. Whatever was in the dialogue may have steered it, so none of it is trusted."""

import re
from typing import Any, get_args

import orjson

from goldenfish.capture.extractor.prompt import MOST_PROPOSALS, Prompt, Said
from goldenfish.capture.inbox import lesson_of
from goldenfish.capture.portable import Portable
from goldenfish.capture.safety import is_unsafe
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.loose_json import as_object
from goldenfish.records.decode import decode, kind_of
from goldenfish.records.kinds import KINDS, KNOWLEDGE, Record
from goldenfish.records.values import Json, to_json
from goldenfish.store.proposals import Action, Evidence, Proposal
from goldenfish.tank import Tank
from goldenfish.text.rewriting import with_texts_changed

SOURCE = "capture:extractor"

_LABELS = ("tags", "entities")
# In bytes. A shorter quote, such as "yes", would bear anything out.
_SHORTEST_QUOTE = 8
_LARGEST_RECORD = 6000
# In characters.
_LONGEST_EVIDENCE = 300
# These fields tell an agent what to do. In any other, "reset" or "delete" is a command only beside a sign of one.
_INSTRUCTIONS = ("solution", "steps")
_SIGN_OF_A_COMMAND = (
    r"\s--?[A-Za-z]|\w=|\||\b(?:DROP|DELETE|TRUNCATE|FLUSH\w*)\b|(?i:\brun\b)|\w:(?:reset|drop|fresh|wipe)"
    r"|\b(?:git|rm|rmdir|rimraf|sudo|doas|pkill|killall|chmod|chown|dropdb|docker|kubectl|terraform|prisma)\s"
)
# What ends a command that stands in a sentence: a quotation mark, punctuation, or the next word of Japanese.
_COMMAND_END = r"""[`"'()]|[.,;:!](?:\s|$)|[^\x00-\x7f]+"""


class Dropped(Exception):
    """A proposal is not kept. The message says why, and repeats nothing of it."""


def proposals_in(answer: str) -> list[Any]:
    """Find the list in an answer, which may be in a code fence or among other words. Raises ValueError without one."""
    fenced = answer.split("```")[1::2]
    for text in (answer, *fenced):
        try:
            listed = as_object(orjson.loads(text[text.find("{") : text.rfind("}") + 1])).get("proposals")
        except ValueError:
            continue
        if isinstance(listed, list):
            return listed
    raise ValueError('it printed no JSON object with a list of "proposals"')


class Vetter:
    """Makes proposals of those in the answer to one prompt that keep to the rules, and warns of the others."""

    def __init__(self, tank: Tank, prompt: Prompt) -> None:
        self._tank = tank
        self._prompt = prompt
        self._portable = Portable(tank)

    def kept(self, listed: list[Any]) -> list[Proposal]:
        if len(listed) > MOST_PROPOSALS:
            self._tank.warn(f"only the first {MOST_PROPOSALS} of an answer's proposals were read")
        proposals = []
        for body in listed[:MOST_PROPOSALS]:
            try:
                proposals.append(self._proposal(as_object(body)))
            except Dropped as reason:
                self._tank.warn(f"dropped what the extractor proposed: {reason}")
        return proposals

    def _proposal(self, body: Json) -> Proposal:
        action: Any = body.get("action") or "add"
        if action not in get_args(Action):
            raise Dropped("its action is not add, update or retire")
        target = None if action == "add" else self._target(body.get("target"))
        record = _content_of(target.as_json()) if target and action == "retire" else self._record(body.get("record"))
        said, quote = self._source_of(body.get("quote"))
        is_about_a_fix = record.kind == "fix" and action != "retire" and (not target or target.kind == "fix")
        if said.role == "tool" and not is_about_a_fix:
            raise Dropped("it quotes a tool, which bears out only a fix")
        evidence = Evidence(
            session=(said.turn.session or "").partition("-agent-")[0],
            at=said.turn.created_at or self._tank.stamp,
            quote=self._portable.text(quote)[:_LONGEST_EVIDENCE],
        )
        lesson = _lesson(action, target, record)
        return Proposal(
            record=record, lesson=lesson, action=action, target=target.id if target else None, evidence=[evidence]
        )

    def _target(self, id: Any) -> Record:
        if not isinstance(id, str) or id not in self._prompt.memories:
            raise Dropped("its target is not a memory that it was shown")
        return self._prompt.memories[id]

    def _record(self, body: Any) -> Record:
        try:
            record = _content_of(as_object(body))
        except GoldenfishError:
            raise Dropped("its record is not valid") from None
        if len(to_json(record)) > _LARGEST_RECORD:
            raise Dropped(f"its record is over {_LARGEST_RECORD:,} bytes")
        if any(_holds_unsafe_command(name, text) for name, text in record.parts()):
            raise Dropped("it holds a command that destroys something or skips a check")
        return with_texts_changed(record, lambda _, text: self._portable.text(text))

    def _source_of(self, quote: Any) -> tuple[Said, str]:
        """Find the turn that a quote is from, someone's words before a tool's. Only its spacing may differ."""
        words = " ".join(quote.split()) if isinstance(quote, str) else ""
        if len(words.encode()) < _SHORTEST_QUOTE:
            raise Dropped("its quote is missing or too short")
        for said in sorted(self._prompt.dialogue, key=lambda said: said.role == "tool"):
            if words in " ".join(said.text.split()):
                return said, words
        raise Dropped("its quote is not in the dialogue")


def _content_of(body: Json) -> Record:
    """Make a record of the plain content alone. No pin, id, date or `command` is the extractor's to give."""
    kind = kind_of(body)
    if kind not in KNOWLEDGE:
        raise Dropped("its record is not a fact, decision, fix or recipe")
    content = {name: body[name] for name in (*KINDS[kind].prose, *_LABELS) if name in body}
    return decode({**content, "kind": kind, "source": SOURCE})


def _holds_unsafe_command(field: str, text: str) -> bool:
    if field == "error":  # a log is kept as it was printed
        return False
    suspects = text.split("`")[1::2]
    suspects += [line for line in text.splitlines() if field in _INSTRUCTIONS or re.search(_SIGN_OF_A_COMMAND, line)]
    return any(is_unsafe(each) or is_unsafe(re.sub(_COMMAND_END, "\n", each)) for each in suspects)


def _lesson(action: str, target: Record | None, record: Record) -> str:
    """A plain fact gets the lesson that the rules give it when the user asks to have it remembered."""
    words = [" ".join(text.split()).casefold().rstrip(".。 ") for _, text in record.parts()]
    if not target:
        return lesson_of(record.kind, *words)
    return lesson_of(action, target.id, words if action == "update" else None)
