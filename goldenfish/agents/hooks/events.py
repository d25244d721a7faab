"""Choosing what a hook does about an event. A look for hints that finds none needs no place on the roster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from goldenfish.agents.handoffs.choosing import find_handoffs
from goldenfish.agents.hooks.roster import Roster, Session, changing_roster, harness_process
from goldenfish.agents.hooks.spool import Job, add_job, log_fault, logged_faults, waiting_jobs
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.values import Json
from goldenfish.formats.harnesses import NAMES, harness_named
from goldenfish.formats.harnesses.harness import Event
from goldenfish.formats.harnesses.steps import Command, PlanChange, ToolUse, as_objects
from goldenfish.live.opening import open_live_store
from goldenfish.protocol.brief import write_brief
from goldenfish.protocol.brief.layout import ESSENTIAL, UNTITLED, Layout
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.bubbles import all_bubbles, is_hook_agent
from goldenfish.store.config import Config
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.store.state import WAITING

if TYPE_CHECKING:
    from goldenfish.agents.hints.telling import Hints


# How long a hook waits for a lock. A harness gives the end of a session as little as a second, and any other event ten.
_LOCK_SECONDS, _LOCK_SECONDS_AT_END = 2.0, 0.3


def answer(root: str, event: Event, step: ToolUse | None, agent: str | None) -> str:
    """Give the text for the model, if there is any. `step` is the call that a `tool` event reports."""
    timeout = _LOCK_SECONDS_AT_END if event.moment == "end" else _LOCK_SECONDS
    caller = Caller(root, agent or "default", timeout=timeout)
    try:
        workspace = Workspace(caller, open_live_store=open_live_store)
    except GoldenfishError as error:
        return report_unusable(root, caller, event, error)
    if os.path.isdir(workspace.store.places.path(WAITING)):
        from goldenfish.protocol.upkeep.erasure import catch_up

        with suppress(GoldenfishError):  # the store is busy, and the next hook will do it
            catch_up(workspace)
    wants_hints = event.moment == "prompt" or (step is not None and not isinstance(step, PlanChange))
    if wants_hints or event.moment == "start":
        workspace.live.keep_up(workspace, is_at_work=False)  # which agent this session is has yet to be found out
    if not wants_hints:
        said = _responder(workspace, event, agent).respond(step)
        workspace.live.sync_in_background(workspace.agent)
        return said
    hints = _hints(workspace, event, step)
    told = _responder(workspace, event, agent).tell(hints) if hints and not hints.are_empty else ""
    if event.moment != "tool" or not isinstance(step, Command) or not step.text:
        return told
    from goldenfish.agents.lessons.watching import Watcher

    request = Watcher(workspace, event).follow(step, hints.known_fix if hints else None)
    return "\n".join(filter(None, (told, request if event.can_answer else None)))


def _responder(workspace: Workspace, event: Event, agent: str | None) -> "Responder":

    return Responder(workspace, event, agent)


def _hints(workspace: Workspace, event: Event, step: ToolUse | None) -> "Hints | None":
    from goldenfish.agents.hints.quiet import Call
    from goldenfish.agents.hints.telling import Hints

    hints = Hints(workspace, event)
    try:
        if isinstance(step, Command) and event.moment == "command":
            hints.consider_command(step.text)
        elif step:
            hints.consider_call(Call(event, step))
        elif workspace.config.hooks_every_prompt:
            hints.consider_prompt(event.text("prompt"))
    except GoldenfishError as error:
        if error.code != "busy":
            raise
        return None  # the index is being built, and a hint that came later would come too late
    return hints


# What a hook does about an event. It first writes down what is to be done, and then does what it has time for.


# Four characters a token at most, so under Claude Code's 10,000 characters and Codex's 2,500 tokens.
_MOST_BRIEF_TOKENS = 2400
_MOST_TASKS_NAMED = 3
# How much transcript a hook reads itself. A harness gives the end of a session as little as a second.
_MOST_BYTES, _MOST_BYTES_AT_END = 2 * MEGABYTE, MEGABYTE // 4
# The user's hook and the project's are run together, or one straight after the other.
_SAME_EVENT_SECONDS = 15


class Responder:
    def __init__(self, workspace: Workspace, event: Event, named_agent: str | None) -> None:
        self._workspace = workspace
        self._event = event
        self._named_agent = named_agent

    def respond(self, step: ToolUse | None) -> str:
        """Give the text for the model, if there is any. `step` is the call that a `tool` event reports."""
        if self._event.moment == "start":
            return self._start()
        if isinstance(step, PlanChange):
            self._mirror(step)
        else:
            self._checkpoint()
        return ""

    def tell(self, hints: "Hints") -> str:
        """Give those of the hints that this session has not had."""
        if self._event.is_visiting:
            with changing_roster(self._workspace) as roster:
                return hints.tell(roster.visitor(self._event.session))
        with self._session() as (session, _):
            return hints.tell(session)

    # The roster

    @contextmanager
    def _session(self) -> Iterator[tuple[Session, Roster]]:
        """Find or make this session's place on the roster, and act as its agent."""
        event = self._event
        with changing_roster(self._workspace) as roster:
            is_arriving = event.moment == "start" or not roster.is_live(event.session)
            if is_arriving:
                self._end_phantoms(roster)
            unended = {id: each for id, each in roster.sessions.items() if not each.has_ended}
            session = roster.join(event.session, self._named_agent)
            for id, other in unended.items():
                if other.has_ended:  # it had been silent past its lease, and this session has taken its agent
                    self._end_unreported(id, other)
            session.harness, session.variable = event.harness.name, event.harness.session_variable
            if is_arriving:
                session.process = harness_process(event.harness.program)
            if not event.subagent:
                session.transcript = self._transcript("transcript_path") or session.transcript
                if event.foreign_bytes > session.offsets.get(session.transcript, 0):
                    session.offsets[session.transcript] = event.foreign_bytes
            self._workspace.act_as(session.agent)
            yield session, roster

    def _transcript(self, field: str) -> str:
        """Another process may be the one to read it, from another folder."""
        path = self._event.text(field)
        return os.path.abspath(path) if path else ""

    def _end_phantoms(self, roster: Roster) -> None:
        for id, session in roster.phantoms(self._event.session).items():
            self._end_unreported(id, session)

    def _end_unreported(self, id: str, session: Session) -> None:
        """Do for a session what its end hook would have. It was last at work when it last wrote its transcript."""
        session.has_ended = True
        with suppress(OSError, ValueError):
            session.seen_at = max(session.seen_at, min(os.path.getmtime(session.transcript), self._workspace.now))
        if session.harness in NAMES:
            job = _checkpoint_job(id, session)
            job.saves_snapshot = True
            with suppress(OSError):
                add_job(self._workspace.store, job)

    def _is_repeat(self, session: Session) -> bool:
        """Whether the user's hook and the project's both report this event, and the other was first."""
        event, now = self._event, self._workspace.now
        name = f"{event.name} {event.text('source')} {event.subagent}"
        ours, theirs = (f"{name} {is_users}" for is_users in (event.is_users_hook, not event.is_users_hook))
        session.answered = {each: at for each, at in session.answered.items() if now - at < _SAME_EVENT_SECONDS}
        if session.answered.pop(theirs, None):
            return True
        session.answered[ours] = now
        return False

    # Writing

    def _checkpoint(self) -> None:
        event = self._event
        turns, steps = self._dialogue_in_event()
        with self._session() as (session, _):
            job = _checkpoint_job(event.session, session)
            job.turns, job.steps, job.is_subagent = turns, steps, bool(event.subagent)
            if event.subagent:
                own = self._transcript("agent_transcript_path") or self._transcript("transcript_path")
                job.subagent_transcripts.append(own)
            elif event.moment != "turn":
                job.saves_snapshot = not self._is_repeat(session)
            if event.moment == "end" and not event.subagent:
                session.has_ended, session.told_to = True, {}
            add_job(self._workspace.store, job)
        self._finish_jobs()

    def _dialogue_in_event(self) -> tuple[list[Json], list[Json]]:
        """A harness with no transcript file sends its messages along. Give them as turns, and as packed steps."""
        event = self._event
        messages = as_objects(event.payload.get("messages"))
        if not messages:
            return [], []
        from goldenfish.agents.hooks.spool import pack
        from goldenfish.formats.dialogue import turns_of

        reader = event.harness.reader()
        for number, message in enumerate(messages, 1):
            reader.feed(message, number)
        redactor = self._workspace.redactor(for_dialogue=True)
        found = turns_of(reader.steps, event.harness, "", event.session, redact=redactor)
        turns = [self._redacted(body, "text") for _, body in found]
        return turns, [pack(step, redactor) for step in reader.steps]

    def _mirror(self, change: PlanChange) -> None:
        if self._event.subagent:  # its list is its own affair, and would replace its parent's
            return
        items = [self._redacted(item._asdict(), "title", "description") for item in change.items]
        with self._session() as (session, _):
            job = Job(
                harness=session.harness, session=self._event.session, agent=session.agent, worktree=session.worktree
            )
            job.plan, job.is_whole_plan = items, change.is_whole
            add_job(self._workspace.store, job)
        self._finish_jobs()

    def _redacted(self, body: Json, *fields: str) -> Json:

        redactor = self._workspace.redactor(for_dialogue=True)
        return body | {name: redactor(name, body[name]) for name in fields}

    def _finish_jobs(self) -> None:
        """Empty the spool, or leave that to a process that can wait."""
        workspace = self._workspace
        if not waiting_jobs(workspace.store):
            return
        from goldenfish.agents.hooks.worker import finish_jobs

        try:
            finish_jobs(workspace, most_bytes=_MOST_BYTES_AT_END if self._event.moment == "end" else _MOST_BYTES)
        except GoldenfishError as error:
            if error.code != "busy":
                raise
            from goldenfish.core.processes import start_detached

            start_detached(
                "goldenfish.agents.hooks.worker",
                workspace.store.root,
                workspace.agent,
                environment=workspace.caller.environment,
            )
            workspace.look_again()  # that process may write before the brief is read

    # Answering

    def _start(self) -> str:
        from goldenfish.protocol.brief import write_brief

        workspace, event = self._workspace, self._event
        with self._session() as (session, roster):
            is_repeat = self._is_repeat(session)
            if event.text("source") in ("compact", "clear"):
                session.told_to.pop(event.subagent, None)  # it has all left the model's context
            busy = roster.busy_agents(event.session)
        if is_repeat:
            return ""
        with suppress(OSError):  # a full disk is no reason to withhold the brief
            self._finish_jobs()
        notices = [*self._name_agent(), *self._other_sessions(busy), *workspace.store.config_warnings]
        budget = min(workspace.config.context_budget, _MOST_BRIEF_TOKENS)
        try:
            return write_brief(
                workspace, find_handoffs(workspace), None, [], budget, *notices, harness=event.harness.name
            )[0]
        except GoldenfishError as error:
            if error.code != "busy":
                raise
        workspace.skim()
        return write_brief(workspace, find_handoffs(workspace), None, [], budget, *notices, harness=event.harness.name)[
            0
        ]

    def _name_agent(self) -> list[str]:
        agent = self._workspace.agent
        if agent == "default":
            return []
        # Claude Code runs this file before each command. Its older releases put no session id in the shell.
        if not self._named_agent and (env_file := self._workspace.caller.environment.get("CLAUDE_ENV_FILE")):
            import shlex

            with suppress(OSError), open(env_file, "a", encoding="utf-8", newline="\n") as file:
                file.write(f"\nexport GOLDENFISH_AGENT={shlex.quote(agent)}\n")
        return [f"This session's agent is {agent}: goldenfish commands take `--agent {agent}`."]

    def _other_sessions(self, busy: list[str]) -> list[str]:
        if self._named_agent:
            return []
        notices = []
        for bubble in all_bubbles(self._workspace.store):
            if bubble.tasks and bubble.agent != self._workspace.agent and is_hook_agent(bubble.agent):
                tasks = sorted(bubble.tasks, key=lambda task: task.id != bubble.current)[:_MOST_TASKS_NAMED]
                whose = "Another session is working on" if bubble.agent in busy else "An earlier session left"
                notices.append(f"{whose}, as the agent {bubble.agent}: {'; '.join(task.title for task in tasks)}")
        return notices


def _checkpoint_job(id: str, session: Session) -> Job:
    subagents = harness_named(session.harness).subagent_transcripts(session.transcript, id)
    job = Job(harness=session.harness, session=id, agent=session.agent, worktree=session.worktree)
    job.transcript, job.subagent_transcripts = session.transcript, subagents
    return job


# What a hook says where the store cannot be opened, as when `config.toml` has a mistake.
#
# Nothing of the session is stored then. The default settings would not redact what the project's own patterns do, and
# would prune what it means to keep.


def report_unusable(root: str, caller: Caller, event: Event, error: GoldenfishError) -> str:
    """Tell the session at its start, or else once when the fault appears. It gets its rules if they can be read."""
    folder, doing = Folder(root, caller.warn, Places(root, caller.environment).private), f"session {event.session}"
    if event.moment not in ("start", "prompt", "command", "tool") or not event.can_answer:
        raise error
    if event.moment != "start" and any(f" {doing}: " in fault for fault in logged_faults(folder)):
        return ""
    with suppress(OSError, GoldenfishError):
        log_fault(folder, doing, error)
    notice = f"goldenfish stores nothing and gives no hints until the user repairs this: {error.message}. {error.hint}"
    budget = Config().context_budget
    if event.moment == "start" and error.code in ("bad_config", "bad_file"):
        caller.ignores_config = True
        with suppress(OSError, GoldenfishError):
            workspace = Workspace(caller, open_live_store=open_live_store)
            workspace.skim()
            return write_brief(
                workspace, find_handoffs(workspace), None, [], budget, notice, harness=event.harness.name
            )[0]
    layout = Layout((UNTITLED,))
    layout.offer(UNTITLED, notice, tokens=200, need=ESSENTIAL)
    return layout.within(budget)[0]
