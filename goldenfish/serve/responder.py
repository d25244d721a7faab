"""What a hook does about an event. It first writes down what is to be done, and then does what it has time for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses import NAMES, harness_named
from goldenfish.harnesses.events import Event
from goldenfish.harnesses.loose_json import as_objects
from goldenfish.harnesses.steps import PlanChange, ToolUse
from goldenfish.limits import MEGABYTE
from goldenfish.records.values import Json
from goldenfish.session.liveness import harness_process
from goldenfish.session.roster import Roster, Session, changing_roster
from goldenfish.session.spool import Job, add_job, waiting_jobs
from goldenfish.store.bubbles import all_bubbles, is_hook_agent
from goldenfish.tank import Tank

if TYPE_CHECKING:
    from goldenfish.session.hints import Hints

# Four characters a token at most, so under Claude Code's 10,000 characters and Codex's 2,500 tokens.
_MOST_BRIEF_TOKENS = 2400
_MOST_TASKS_NAMED = 3
# How much transcript a hook reads itself. A harness gives the end of a session as little as a second.
_MOST_BYTES, _MOST_BYTES_AT_END = 2 * MEGABYTE, MEGABYTE // 4
# The user's hook and the project's are run together, or one straight after the other.
_SAME_EVENT_SECONDS = 15


class Responder:
    def __init__(self, tank: Tank, event: Event, named_agent: str | None) -> None:
        self._tank = tank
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
            with changing_roster(self._tank) as roster:
                return hints.tell(roster.visitor(self._event.session))
        with self._session() as (session, _):
            return hints.tell(session)

    # The roster

    @contextmanager
    def _session(self) -> Iterator[tuple[Session, Roster]]:
        """Find or make this session's place on the roster, and act as its agent."""
        event = self._event
        with changing_roster(self._tank) as roster:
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
            self._tank.act_as(session.agent)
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
            session.seen_at = max(session.seen_at, min(os.path.getmtime(session.transcript), self._tank.now))
        if session.harness in NAMES:
            job = _checkpoint_job(id, session)
            job.saves_snapshot = True
            with suppress(OSError):
                add_job(self._tank.store, job)

    def _is_repeat(self, session: Session) -> bool:
        """Whether the user's hook and the project's both report this event, and the other was first."""
        event, now = self._event, self._tank.now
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
            add_job(self._tank.store, job)
        self._finish_jobs()

    def _dialogue_in_event(self) -> tuple[list[Json], list[Json]]:
        """A harness with no transcript file sends its messages along. Give them as turns, and as packed steps."""
        event = self._event
        messages = as_objects(event.payload.get("messages"))
        if not messages:
            return [], []
        from goldenfish.importers.dialogue import turns_of
        from goldenfish.session.packed_steps import pack

        reader = event.harness.reader()
        for number, message in enumerate(messages, 1):
            reader.feed(message, number)
        redactor = self._tank.redactor(for_dialogue=True)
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
            add_job(self._tank.store, job)
        self._finish_jobs()

    def _redacted(self, body: Json, *fields: str) -> Json:

        redactor = self._tank.redactor(for_dialogue=True)
        return body | {name: redactor(name, body[name]) for name in fields}

    def _finish_jobs(self) -> None:
        """Empty the spool, or leave that to a process that can wait."""
        tank = self._tank
        if not waiting_jobs(tank.store):
            return
        from goldenfish.session.checkpoint import finish_jobs

        try:
            finish_jobs(tank, most_bytes=_MOST_BYTES_AT_END if self._event.moment == "end" else _MOST_BYTES)
        except GoldenfishError as error:
            if error.code != "busy":
                raise
            from goldenfish.store.processes import start_detached

            start_detached(
                "goldenfish.serve.finisher", tank.store.root, tank.agent, environment=tank.caller.environment
            )
            tank.look_again()  # that process may write before the brief is read

    # Answering

    def _start(self) -> str:
        from goldenfish.session.brief import write_brief

        tank, event = self._tank, self._event
        with self._session() as (session, roster):
            is_repeat = self._is_repeat(session)
            if event.text("source") in ("compact", "clear"):
                session.told_to.pop(event.subagent, None)  # it has all left the model's context
            busy = roster.busy_agents(event.session)
        if is_repeat:
            return ""
        with suppress(OSError):  # a full disk is no reason to withhold the brief
            self._finish_jobs()
        notices = [*self._name_agent(), *self._other_sessions(busy), *tank.store.config_warnings]
        budget = min(tank.config.context_budget, _MOST_BRIEF_TOKENS)
        try:
            return write_brief(tank, None, [], budget, *notices, harness=event.harness.name)[0]
        except GoldenfishError as error:
            if error.code != "busy":
                raise
        tank.skim()
        return write_brief(tank, None, [], budget, *notices, harness=event.harness.name)[0]

    def _name_agent(self) -> list[str]:
        agent = self._tank.agent
        if agent == "default":
            return []
        # Claude Code runs this file before each command. Its older releases put no session id in the shell.
        if not self._named_agent and (env_file := self._tank.caller.environment.get("CLAUDE_ENV_FILE")):
            import shlex

            with suppress(OSError), open(env_file, "a", encoding="utf-8", newline="\n") as file:
                file.write(f"\nexport GOLDENFISH_AGENT={shlex.quote(agent)}\n")
        return [f"This session's agent is {agent}: goldenfish commands take `--agent {agent}`."]

    def _other_sessions(self, busy: list[str]) -> list[str]:
        if self._named_agent:
            return []
        notices = []
        for bubble in all_bubbles(self._tank.store):
            if bubble.tasks and bubble.agent != self._tank.agent and is_hook_agent(bubble.agent):
                tasks = sorted(bubble.tasks, key=lambda task: task.id != bubble.current)[:_MOST_TASKS_NAMED]
                whose = "Another session is working on" if bubble.agent in busy else "An earlier session left"
                notices.append(f"{whose}, as the agent {bubble.agent}: {'; '.join(task.title for task in tasks)}")
        return notices


def _checkpoint_job(id: str, session: Session) -> Job:
    subagents = harness_named(session.harness).subagent_transcripts(session.transcript, id)
    job = Job(harness=session.harness, session=id, agent=session.agent, worktree=session.worktree)
    job.transcript, job.subagent_transcripts = session.transcript, subagents
    return job
