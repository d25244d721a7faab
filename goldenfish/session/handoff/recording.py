"""Bringing a handoff up to date with a session's new steps."""

import os
import re
from collections.abc import Iterable

from goldenfish.harnesses.steps import Command, Edit, PlanChange, Reply, Request, Step
from goldenfish.session.handoff.runs import is_check, run_of, with_run
from goldenfish.session.handoff.state import Handoff, Item, names_work
from goldenfish.session.roster import Session
from goldenfish.tank import Tank
from goldenfish.text.prose import plain, sentences
from goldenfish.text.trimming import trimmed

# In characters. A text is redacted before it is cut to what is kept, so that no secret is halved.
_LONGEST_READ, _LONGEST_REQUEST, _LONGEST_WORD, _LONGEST_LINE = 12_000, 600, 500, 200
_LONGEST_LOSS = 30
_MOST_FILES, _MOST_ITEMS, _MOST_REMARKS = 40, 30, 2
# Reading a log is the slow part, so of one stretch of steps only the last checks and other commands are read.
_CHECKS_READ, _OTHERS_READ = 20, 15
# A harness writes these in the user's name: the words before a plan that was approved, and a whole message in a tag.
_PLAN_LEAD = "Implement the following plan:"
_TAGGED = r"<([a-z]+[-_][\w-]+)[ >]"
_PICTURE = r"\[Image(?::| #)[^\]\n]*\]"
_NUMBER_OF_NEW_ITEM = r"#(\w+)"


class Recorder:
    """Changes the handoff that it is given. Taking the same steps twice does no harm."""

    def __init__(self, tank: Tank, handoff: Handoff, session: Session) -> None:
        self._handoff = handoff
        self._session = session
        self._project = tank.store.project
        self._redactor = tank.redactor(for_dialogue=True)

    def take(self, steps: list[Step], *, is_own: bool) -> None:
        """Of a subagent's steps only the edits count, since its requests are not the user's."""
        if not steps:
            return
        handoff, session = self._handoff, self._session
        handoff.harness, handoff.agent = session.harness, session.agent
        handoff.active_at = max(handoff.active_at, session.seen_at)
        self._take_edits(step for step in steps if _is_edit(step))
        if is_own:
            self._take_speech(steps)
            self._take_commands(steps)
            for step in steps:
                if isinstance(step, PlanChange) and step.passed is not False:
                    self._take_plan(step)

    def _clean(self, text: str, most: int) -> str:
        return _cut(" ".join(self._redacted(text).split()), most)

    def _redacted(self, text: str) -> str:
        return trimmed(self._redactor("text", text), _LONGEST_READ) if text else ""

    def _take_speech(self, steps: list[Step]) -> None:
        handoff = self._handoff
        first = last = reply = ""
        remarks: list[str] = []
        for step in steps:
            if isinstance(step, Reply):
                reply, handoff.awaits_answer = step.text, False
            elif isinstance(step, Request) and (text := _typed_by_user(step.text)):
                handoff.awaits_answer = True
                if names_work(text):
                    first, last, remarks = first or text, text, []
                else:
                    remarks.append(text)
        if last:
            handoff.goal = handoff.goal or self._request(first)
            handoff.request, handoff.remarks, handoff.task_ids = self._request(last), [], []
        handoff.remarks = [*handoff.remarks, *map(self._request, remarks[-_MOST_REMARKS:])][-_MOST_REMARKS:]
        if reply:
            handoff.last_word = self._last_word(reply)

    def _request(self, text: str) -> str:
        # Once more without the Markdown, which may have hidden that a word names a secret.
        return self._clean(plain(self._redacted(text)), _LONGEST_REQUEST)

    def _last_word(self, reply: str) -> str:
        """Keep the reply's opening sentences and its last, which is where an agent says what is left."""
        text = self._redacted(reply)
        found = list(sentences(text)) or [plain(text.partition("\n")[0]).rstrip(":：")]
        *others, closing = found
        opening: list[str] = []
        for sentence in others:
            if opening and len(" ".join([*opening, sentence, closing])) > _LONGEST_WORD:
                opening.append("…")
                break
            opening.append(sentence)
        return self._clean(" ".join([*opening, closing]), 2 * _LONGEST_WORD)

    def _take_edits(self, edits: Iterable[Step]) -> None:
        paths = [path for edit in edits if isinstance(edit, Edit) for path in edit.paths]
        latest = list(dict.fromkeys(reversed(paths)))[:_MOST_FILES]
        names = [self._clean(self._in_project(path), _LONGEST_LINE) for path in latest]
        self._handoff.files = list(dict.fromkeys([*names, *self._handoff.files]))[:_MOST_FILES]

    def _in_project(self, path: str) -> str:
        """Name a file from the project's root. One that lies elsewhere keeps the name that it was given."""
        if not os.path.isabs(path) or "\0" in path:
            return path.removeprefix("./")
        real, root = os.path.realpath(path), os.path.join(self._project, "")
        return (real.removeprefix(root) if real.startswith(root) else path).replace(os.sep, "/")

    def _take_commands(self, steps: list[Step]) -> None:
        handoff, wanted = self._handoff, _commands_to_read(steps)
        if len(wanted) >= _CHECKS_READ + _OTHERS_READ:
            handoff.runs = []  # what was passed over may have settled them
        for step in steps:
            if _is_edit(step):
                for run in handoff.runs:
                    run.was_edited_since = True
            elif step in wanted and isinstance(step, Command) and (new := run_of(step, self._clean, self._redactor)):
                handoff.runs = with_run(handoff.runs, new)

    def _take_plan(self, change: PlanChange) -> None:
        plan = [] if change.is_whole else self._handoff.plan
        for given in change.items:
            number = None if given.key or change.is_whole else re.search(_NUMBER_OF_NEW_ITEM, change.output)
            key, title = number[1] if number else given.key, self._clean(given.title, _LONGEST_LINE)
            item = next((old for old in plan if _is_same_item(old, key, title)), None)
            if not item and title:
                plan.append(item := Item())
            if item:
                item.key, item.title = key or item.key, title or item.title
                item.status = given.status or item.status
        self._handoff.plan = [item for item in plan if item.status != "dropped"][-_MOST_ITEMS:]


def _is_same_item(item: Item, key: str, title: str) -> bool:
    return item.key == key if item.key and key else item.title == title


def _is_edit(step: Step) -> bool:
    return isinstance(step, Edit) and step.passed is not False


def _typed_by_user(text: str) -> str:
    tag = re.match(_TAGGED, text)
    if tag and f"</{tag[1]}>" in text:
        return ""
    return re.sub(_PICTURE, "", text.removeprefix(_PLAN_LEAD)).strip()


def _commands_to_read(steps: list[Step]) -> set[Step]:
    checks: list[Step] = []
    others: list[Step] = []
    for step in reversed(steps):
        if len(checks) == _CHECKS_READ:
            break
        if isinstance(step, Command):
            (checks if is_check(step) else others).append(step)
    return {*checks, *others[:_OTHERS_READ]}


def _cut(text: str, most: int) -> str:
    """Cut between words, unless that would lose much, as in Japanese."""
    if len(text) <= most:
        return text
    space = text.rfind(" ", most - _LONGEST_LOSS, most)
    return text[: space if space > 0 else most] + "…"
