"""The steps of `init --all`, after the store has been made: follow, connect the harnesses, and read their history."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field

from goldenfish.agents.reflection.findings import Reflected
from goldenfish.agents.reflection.search import ProjectSearch
from goldenfish.agents.setup import SetupResult, harnesses_in_use
from goldenfish.commands.installation import InstallationCommands
from goldenfish.commands.learn import ReflectCommands
from goldenfish.commands.recall import RecallCommands
from goldenfish.commands.records import RecordCommands
from goldenfish.commands.upkeep import FollowCommands
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Record
from goldenfish.protocol.upkeep.following import Following
from goldenfish.store.creation import Initialised
from goldenfish.store.store import Store

_MOST_RECORDS_SEEN, _MOST_QUESTIONS_TRIED = 1000, 12
# In characters. A shorter title, such as "Usage", would make a poor question.
_GOOD_LENGTHS = range(12, 70)
_CHANGE = r"(?i)(add|adopt|drop|keep|move|remove|rename|replace|split|stop|switch|use) "


class Started(Initialised):
    """What each step gave, if it was taken, and a `question` that this memory can answer."""

    following: Following | None = None
    harnesses: list[SetupResult] = field(default_factory=list)
    history: Reflected | None = None
    question: str | None = None


def take_steps(made: Initialised, caller: Caller, wants: Callable[[str], bool]) -> Started:
    """`wants` is given each step as a question. One that fails is a warning, and the others are still taken."""
    started, store = Started(**vars(made)), Store(made.path, caller)
    inner = Caller(made.path, caller.agent, caller.clock, environment=caller.environment, progress=caller.progress)

    @contextmanager
    def step(name: str) -> Iterator[None]:
        try:
            yield
        except GoldenfishError as error:
            caller.warn(f"`fish {name}` failed: {error.message}. {error.hint}")
        for warning in inner.warnings:
            caller.warn(warning)

    if wants("Search this project's documents and commits, where they are?"):
        with step("follow"):
            started.following = FollowCommands(inner).follow()
    where = "your own settings" if made.private else "the project"
    for name in harnesses_in_use(os.path.dirname(made.path), caller.environment):
        if wants(f"Connect {name}, with hooks and approvals in {where}?"):
            with step(f"setup {name}"):
                started.harnesses.append(InstallationCommands(inner).setup(name))
    caller.progress("Looking for earlier transcripts")
    if ProjectSearch(store).transcripts() and wants("Read your earlier sessions here? Git will not see them."):
        with step("reflect --history"):
            started.history = ReflectCommands(inner).reflect(history=True)
    with step("recall"):
        caller.progress("Indexing")
        started.question = _question_to_try(inner)
    return started


def _question_to_try(caller: Caller) -> str | None:
    """Make a question of a title in the project, and check that recall answers it with that very record."""
    records = RecordCommands(caller).list(kind=["decision", "fact"], limit=_MOST_RECORDS_SEEN).records
    questions = [(_question_for(each.record), each.id) for each in reversed(records)]
    questions.sort(key=lambda each: (not each[0].endswith(("?", "？")), len(each[0]) not in _GOOD_LENGTHS))
    for question, id in questions[:_MOST_QUESTIONS_TRIED]:
        answer = RecallCommands(caller).recall(question, limit=1) if question else None
        if answer and answer.sure and [hit.id for hit in answer.hits] == [id]:
            return question
    return None


def _question_for(record: Record) -> str:
    """Ask for the reason of a change or a decision that gives one. Any other title is left as it is."""
    title = re.sub(r"^\w+(\(.*?\))?: |\s*\(#\d+\)$", "", record.headline().rpartition(" > ")[2]).strip()
    if re.match(_CHANGE, title) and len(record.body_text()) > 3 * len(title):
        return f"Why did we {title[0].lower()}{title[1:].rstrip('.')}?"
    return title
