"""Bringing a handoff up to date with a session's new steps: what was asked, planned, edited, checked and said."""

import os
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise, product

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.hooks.roster import Session
from goldenfish.agents.hooks.spool import Job
from goldenfish.core.failures.reading import redacted_log
from goldenfish.core.limits import MEGABYTE
from goldenfish.core.secrets import without_home
from goldenfish.core.text.fitting import trimmed
from goldenfish.core.text.prose import plain, sentences
from goldenfish.formats.dialogue import Redact, unpack
from goldenfish.formats.harnesses import outcomes, size_of, subagent_transcripts
from goldenfish.formats.harnesses.reader import Reading, read_from
from goldenfish.formats.harnesses.shell import CommandLine
from goldenfish.formats.harnesses.steps import Command, Edit, PlanChange, Reply, Request, Rewind, Step, ToolUse
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.protocol.gravel.handoff import Handoff, Item, Run, cut, names_work, next_order
from goldenfish.protocol.workspace import Workspace

# In characters. A text is redacted before it is cut to what is kept, so that no secret is halved.
_LONGEST_READ, _LONGEST_REQUEST, _LONGEST_WORD, _LONGEST_LINE = 12_000, 600, 500, 200
_MOST_FILES, _MOST_ITEMS, _MOST_REMARKS, _MOST_EARLIER = 40, 30, 2, 3
_LONGEST_QUOTE, _LONGEST_COMMAND, _LONGEST_ERROR = 120, 160, 240
# Reading a log is the slow part, so of one stretch of steps only the last commands are read.
_COMMANDS_READ = 100
# Of more than this only the end is read, so that a start stays well within the time that a harness gives it.
_MOST_BYTES = 64 * MEGABYTE
# A harness writes these in the user's name: the words around a plan that was approved, and a picture's place.
_NOT_TYPED = (
    r"\AImplement the following plan:|If you need specific details from before exiting(?s:.*)|\[Image(?::| #)[^\]\n]*\]"
)
# Code or a table, or a heading. The start of one that a colon leads to is kept.
_NOT_PROSE = r"(?ms)(:\**\s*)?^ *(?:```.*?(?:^ *```|\Z)|(?:\|[^\n]*\n?)+)|^#+ [^\n]*"
_HARNESS_FILE = r"/\.(?:claude|codex|gemini|cursor|copilot|opencode)/(?:plans|projects|todos|tmp|session-state)/"
_NUMBER_OF_NEW_ITEM = r"#(\w+)"
# The user calls the work off, unless it is only a pause.
_STOP = (
    r"(?i)(?!.*\b(?:tomorrow|later|for (?:now|today)|continue)\b)(?:(?:no|wait|actually|please|ok)\W+)*"
    r"(?:(?:stop(?: working on)?|cancel|abort|abandon|scrap|drop|forget(?: about)?|never ?mind)"
    r"(?: (?:that|this|it|the)(?: plan)?)?(?:[!.,;]| -| —|$)|(?:do not|don't|let's not) do (?:that|this|it)\b"
    r"|.{0,6}(?:やめて|やめよう|中止|ストップ|停止|别做|算了|取消|그만|중단|취소)"
    r"(?:して|します|しよう|で|ください|了|吧|해|줘|요)*(?:[!.。！、，]|$))"
)

_FILTER_FLAGS = ("-k", "-m", "-run", "-t", "-p", "-g", "-w", "--filter", "--grep", "--test", "--tests", "--workspace")
_EVERYTHING = (".", "./", "./...")
# A task such as `test:e2e` is a suite of its own, which no other task covers unless it is like `test:all`.
_OWN_SUITE = r"(?<!\S)(?:test|lint)[:-](?!(?:ci|all|fix)\b)[\w:-]+(?!\S)"
_WHOLE_SUITE = r":(?:ci|all)\b"
_SCRATCH_FILE = r"(?<![\w.])/(?:tmp/\S+|dev/null)"
# A check of one language says nothing of another's.
_LANGUAGES = (r"\b(?:pytest|unittest|ruff|mypy)\b", r"\b(?:npm|npx|pnpm|yarn|bun|jest|vitest)\b", r"\bgo ", r"\bcargo ")
_MOST_PASSED, _MOST_FAILED, _MOST_TARGETS = 3, 3, 10
# A failed command that is no check was worked around, once so many others have run.
_RUNS_TO_MOVE_ON = 3


class Recorder:
    """Changes the handoff that it is given. Taking the same steps twice does no harm."""

    def __init__(self, workspace: Workspace, handoff: Handoff, session: Session) -> None:
        self._workspace = workspace
        self._handoff = handoff
        self._session = session
        self._redactor = workspace.redactor(for_dialogue=True)
        # Whether the user has stopped the session's plan, or gone back to before it.
        self.has_dropped_plan = False

    def take(self, steps: list[Step], *, is_own: bool) -> None:
        """Of a subagent's steps only the edits count, since its requests are not the user's."""
        if not steps:
            return
        handoff, session = self._handoff, self._session
        handoff.harness, handoff.agent = session.harness, session.agent
        handoff.branch = session.branch or handoff.branch
        handoff.active_at, handoff.order = session.seen_at, next_order(self._workspace, session.seen_at)
        commands = [step for step in steps if isinstance(step, Command) and is_own]
        if len(commands) > _COMMANDS_READ:
            handoff.runs = []  # what is passed over may have settled them
        unread, reply = set(commands[:-_COMMANDS_READ]), None
        for at, step in enumerate(steps):
            if isinstance(step, Edit) and outcomes.changes_files(step):
                self._take_edit(step)
            elif not is_own or step in unread:
                continue
            elif isinstance(step, Request):
                self._take_request(step)
            elif isinstance(step, Reply) and not _is_narration(steps, at):
                reply, handoff.awaits_answer = step, False
            elif isinstance(step, Command):
                handoff.runs = with_command(handoff.runs, step, self._redactor, self._in_project)
            elif isinstance(step, PlanChange) and outcomes.outcome_of(step) not in ("failed", "never ran"):
                self._take_plan(step)
            elif isinstance(step, Rewind):
                self._take_back(step.steps)
        if reply:
            handoff.last_word = self._last_word(reply.text)

    def catch_up(self, jobs: list[Job]) -> None:
        """Take the session's steps from the waiting jobs and its transcripts: far quicker than storing them."""
        handoff, session = self._handoff, self._session
        for job in jobs:
            if job.session == handoff.session:
                self.take([unpack(body) for body in job.steps], is_own=not job.is_subagent)
        for path in (session.transcript, *subagent_transcripts(session.harness, session.transcript, handoff.session)):
            is_own = path == session.transcript
            with suppress(OSError):
                start = max(session.offsets.get(path, 0), handoff.offset if is_own else 0, size_of(path) - _MOST_BYTES)
                self.take(self.read(path, start).new_steps, is_own=is_own)

    def read(self, path: str, offset: int) -> Reading:
        """Read on in one of the session's transcripts, leaving out what came while hooks were off."""
        reading = read_from(path, offset, READERS[self._session.harness]())
        switch = Switch(self._workspace.store.places, self._workspace.caller.environment)
        return reading._replace(steps=switch.allowed(reading.steps, self._handoff.session, path, reading.line_starts))

    def _clean(self, text: str, most: int) -> str:
        return cut(self._redacted(text), most)

    def _redacted(self, text: str) -> str:
        return trimmed(self._redactor("text", text), _LONGEST_READ) if text else ""

    def _words_of(self, request: Request) -> str:
        # Once more without the Markdown, which may have hidden that a word names a secret.
        return self._clean(plain(self._redacted(re.sub(_NOT_TYPED, "", request.text).strip())), _LONGEST_REQUEST)

    def _take_request(self, request: Request) -> None:
        handoff, words = self._handoff, self._words_of(request)
        if not words:
            return
        handoff.awaits_answer = True
        if names_work(words) and not request.is_refusal:
            handoff.earlier = [*filter(None, (*handoff.earlier, handoff.request))][-_MOST_EARLIER:]
            handoff.runs = [run for run in handoff.runs if run.checks]  # any other failure has been left behind
            handoff.goal, handoff.request, handoff.remarks, handoff.task_ids = handoff.goal or words, words, [], []
        else:
            handoff.remarks = [*(each for each in handoff.remarks if each != words), words][-_MOST_REMARKS:]
        if re.match(_STOP, words):
            handoff.goal, self.has_dropped_plan = "", True
            handoff.plan = [item for item in handoff.plan if item.status == "done"]

    def _take_back(self, steps: list[Step]) -> None:
        """The files may or may not have been put back too, so nothing more is said of them, or of any run."""
        handoff = self._handoff
        words = {self._words_of(step) for step in steps if isinstance(step, Request)}
        requests = [each for each in (*handoff.earlier, handoff.request) if each not in words]
        *handoff.earlier, handoff.request = requests or [""]
        handoff.goal = "" if handoff.goal in words else handoff.goal
        handoff.remarks = [each for each in handoff.remarks if each not in words]
        paths = {self._in_project(path) for step in steps if isinstance(step, Edit) for path in step.paths}
        handoff.files, handoff.last_word = [each for each in handoff.files if each not in paths], ""
        if any(isinstance(step, Command | Edit) for step in steps):
            handoff.runs = []
        if any(isinstance(step, PlanChange) for step in steps):
            handoff.plan, self.has_dropped_plan = [], True

    def _last_word(self, reply: str) -> str:
        """Keep a short reply whole. Of a long one, keep the opening and the last sentence, which says what is left."""
        text = self._redacted(reply)
        kept = re.sub(_NOT_PROSE, lambda found: f"{cut(plain(found[0]), _LONGEST_QUOTE)}\n" if found[1] else "\n", text)
        prose = plain(kept) or plain(text)
        closing = next(reversed(list(sentences(text))), "")
        if len(prose) <= _LONGEST_WORD or not closing or not prose.endswith(closing):
            return self._clean(prose, _LONGEST_WORD)
        opening = self._clean(prose.removesuffix(closing), max(_LONGEST_LINE, _LONGEST_WORD - len(closing)))
        return f"{opening} {self._clean(closing, _LONGEST_WORD)}".strip()

    def _take_edit(self, edit: Edit) -> None:
        handoff = self._handoff
        names = [name for name in map(self._in_project, edit.paths) if not re.search(_HARNESS_FILE, f"/{name}")]
        if plans := [path for path in edit.paths if re.search(_HARNESS_FILE, path) and "/plans/" in path]:
            handoff.plan_file = self._clean(without_home(plans[0], self._workspace.caller.home), _LONGEST_LINE)
        elif names:
            handoff.plan_file = ""
        handoff.files = list(dict.fromkeys([*reversed(names), *handoff.files]))[:_MOST_FILES]
        for run in handoff.runs:
            run.was_edited_since |= bool(names)

    def _in_project(self, path: str) -> str:
        """Name a file or folder from the project's root. One that lies elsewhere keeps the name that it was given."""
        if os.path.isabs(path) and "\0" not in path:
            real, root = os.path.join(os.path.realpath(path), ""), os.path.join(self._workspace.store.project, "")
            path = (real.removeprefix(root)[:-1] if real.startswith(root) else path).replace(os.sep, "/")
        return self._clean(path.removeprefix("./"), _LONGEST_LINE) if path != "." else ""

    def _take_plan(self, change: PlanChange) -> None:
        plan = [] if change.is_whole else self._handoff.plan
        for given in change.items:
            number = None if given.key or change.is_whole else re.search(_NUMBER_OF_NEW_ITEM, change.output)
            key, title = number[1] if number else given.key, self._clean(given.title, _LONGEST_LINE)
            item = next((old for old in plan if (old.key == key if old.key and key else old.title == title)), None)
            if not item and title:
                plan.append(item := Item())
            if item:
                item.key, item.title = key or item.key, title or item.title
                item.status = given.status or item.status
        self._handoff.plan = [item for item in plan if item.status != "dropped"][-_MOST_ITEMS:]


def _is_narration(steps: list[Step], at: int) -> bool:
    """Whether the agent went on working after the reply at this place. However long, that was not its conclusion."""
    later = (steps[each] for each in range(at, len(steps)))
    return isinstance(next((step for step in later if not isinstance(step, Reply | PlanChange)), None), ToolUse)


def with_command(runs: list[Run], command: Command, redact: Redact, in_project: Callable[[str], str]) -> list[Run]:
    """Add a command to the runs that are worth telling of, and take out the ones that it settles."""
    ran = outcomes.Run(command)
    if not ran.line.does_work or ran.outcome == "never ran":
        return runs
    new = _described(ran, redact, in_project)
    is_outside = posixpath.isabs(new.folder) and new.folder != posixpath.normpath(command.folder)
    # One that has ended in an unknown way may well have passed. Nothing is claimed of it, or of the failure before it.
    has_ended = ran.outcome != "unknown" or outcomes.has_finished(command)
    kept = [old for old in runs if old.outcome != "unknown" and not (has_ended and _is_settled(old, new))]
    scratch_files = map(in_project, re.findall(_SCRATCH_FILE, new.command))
    is_an_experiment = is_outside or any(map(posixpath.isabs, scratch_files))
    is_worth_telling = new.outcome == "failed" or (new.checks and (new.outcome == "passed" or not has_ended))
    if is_worth_telling and not is_an_experiment:
        kept.append(new)
    failed = [run for run in kept if run.outcome == "failed"][-_MOST_FAILED:]
    others = [run for run in kept if run.outcome != "failed"][-_MOST_PASSED:]
    return [run for run in kept if run in failed or run in others]


def _described(ran: outcomes.Run, redact: Redact, in_project: Callable[[str], str]) -> Run:
    working = [program for program in ran.line.programs if program.does_work]
    checking = [program for program in working if program.check_kind]
    # Where a line has failed, any part of it may be the one.
    named = checking if checking and ran.outcome != "failed" else working
    error = None
    if ran.outcome == "failed":
        log = redacted_log(ran.log, redact)
        error = log.failure_line(has_failed=True) if ran.says_why else log.verdict
    pairs = (pair for program in checking for pair in pairwise(["", *program.arguments]))
    narrowing = (word for before, word in pairs if before in _FILTER_FLAGS or "/" in word or "." in word)
    targets = [word.removeprefix("./").removesuffix("...") for word in narrowing if word not in _EVERYTHING]
    return Run(
        command=cut(redact("command", " && ".join(program.text for program in named)), _LONGEST_COMMAND),
        folder=in_project(ran.folder_of(named[-1])),
        outcome=ran.outcome,
        error=cut(error or "", _LONGEST_ERROR),
        checks=sorted({str(program.check_kind) for program in checking}),
        targets=[cut(redact("text", target), _LONGEST_COMMAND) for target in targets[:_MOST_TARGETS]],
    )


def _is_settled(old: Run, new: Run) -> bool:
    """Whether nothing is left to tell of an earlier run. Of a line with several checks, some may be struck off."""
    if old.folder == new.folder and (old.command == new.command or (old.error and old.error == new.error)):
        return True
    if not old.checks:
        old.passes_since += new.outcome != "failed"
        return (old.folder == new.folder and _is_retry(new, old)) or old.passes_since >= _RUNS_TO_MOVE_ON
    if _covers(new, old):
        # Tests cannot pass unless the code builds.
        settled = {*new.checks, "build"} if "test" in new.checks and new.outcome == "passed" else set(new.checks)
        old.checks = [kind for kind in old.checks if kind not in settled]
    return not old.checks


def _is_retry(new: Run, old: Run) -> bool:
    """Whether the same thing was tried again, with other arguments, or with or without a wrapper."""
    if old.command.endswith(f" {new.command}") or new.command.endswith(f" {old.command}"):
        return True
    pairs = product(CommandLine(old.command).programs[:1], CommandLine(new.command).programs)
    return any(before.name == after.name and before.arguments[:1] == after.arguments[:1] for before, after in pairs)


def _covers(new: Run, old: Run) -> bool:
    """Whether a check takes in all that an earlier one did. One test that passes says nothing of the others."""
    ours, theirs = ({each for each in _LANGUAGES if re.search(each, run.command)} for run in (new, old))
    our_suites, their_suites = (set(re.findall(_OWN_SUITE, run.command)) for run in (new, old))
    is_same_suite = our_suites == their_suites or their_suites & our_suites or re.search(_WHOLE_SUITE, new.command)
    if not is_same_suite or (ours and theirs and ours.isdisjoint(theirs)):
        return False
    # Once the code has changed, a run of much the same checks leaves too little to say of the old one.
    if old.was_edited_since and (not new.folder or f"{old.folder}/".startswith(f"{new.folder}/")):
        return not new.targets or any(target.startswith(tuple(new.targets)) for target in old.targets)
    is_within = bool(old.targets) and all(target.startswith(tuple(new.targets)) for target in old.targets)
    return new.folder == old.folder and (not new.targets or is_within)
