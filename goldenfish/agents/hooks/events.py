"""What a hook does about each event, once the store is open. `HANDLERS`, at the end, has a row for each.

A handler that writes first puts its job in the spool, and then does what it has time for. A hook runs one handler,
so what only one of them needs is imported inside it.
"""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from goldenfish.agents.hooks.boundaries import Switch
from goldenfish.agents.hooks.quiet import Told
from goldenfish.agents.hooks.roster import Roster, Session, changing_roster, harness_process
from goldenfish.agents.hooks.spool import Job, add_job, log_fault, logged_faults, waiting_jobs
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, unless_busy
from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.values import Json
from goldenfish.formats import as_objects
from goldenfish.formats.harnesses import NAMES, SESSION_VARIABLES, program_name, subagent_transcripts
from goldenfish.formats.harnesses.payloads import Event, Moment
from goldenfish.formats.harnesses.steps import PlanChange
from goldenfish.live import open_live_store
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.bubbles import all_bubbles, is_hook_agent
from goldenfish.store.config import Config
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.store.renewals import start_sync
from goldenfish.store.state import WAITING

# How long a hook waits for a lock, and how much transcript it reads itself. A harness gives the end of a session as
# little as a second, and any other event ten.
_LOCK_SECONDS, _LOCK_SECONDS_AT_END = 2.0, 0.3
_MOST_BYTES, _MOST_BYTES_AT_END = 2 * MEGABYTE, MEGABYTE // 4
_MOST_TASKS_NAMED = 3
# The user's hook and the project's are run together, or one straight after the other.
_SAME_EVENT_SECONDS = 15
# The moments at which the model reads what a hook says.
_SPEAKING = ("start", "prompt", "before_tool", "after_tool")


def handle(root: str, event: Event, agent: str | None) -> str:
    """Give the text for the model, if there is any. `agent` is the one that the user has named, if they have."""
    assert event.moment
    timeout = _LOCK_SECONDS_AT_END if event.moment == "end" else _LOCK_SECONDS
    caller = Caller(root, agent or None, folder=event.folder or None, timeout=timeout)
    try:
        workspace = Workspace(caller, open_live_store=open_live_store)
    except GoldenfishError as error:
        return _report_unusable(root, caller, event, error)
    if os.path.isdir(workspace.store.places.path(WAITING)):
        from goldenfish.protocol.upkeep.erasure import catch_up

        with suppress(GoldenfishError):  # the store is busy, and the next hook will do it
            catch_up(workspace)
    if event.moment in _SPEAKING:
        workspace.live.keep_up(workspace, is_at_work=False)  # which agent this session is has yet to be found out
    return HANDLERS[event.moment](workspace, event)


def _give_brief(workspace: Workspace, event: Event) -> str:
    with _session(workspace, event) as (session, roster):
        is_repeat = _is_repeat(session, event, workspace.now)
        busy = roster.busy_agents(event.session)
    if event.text("source") in ("compact", "clear"):
        Told(workspace.store.places, event.session, event.subagent).forget()
    if is_repeat:
        return ""
    with suppress(OSError):  # a full disk is no reason to withhold the brief
        _finish_jobs(workspace, event)
    workspace.live.sync_in_background(workspace.agent)
    others = [] if workspace.caller.names_agent else _other_sessions(workspace, busy)
    notices = [*_name_agent(workspace), *others, *workspace.store.config_warnings]
    with unless_busy():
        return _brief(workspace, event, notices)
    workspace.read_essentials_only()
    return _brief(workspace, event, notices)


def _brief(workspace: Workspace, event: Event, notices: list[str]) -> str:
    from goldenfish.agents.handoffs.choosing import find_handoffs
    from goldenfish.protocol.brief.writing import write_brief

    return write_brief(workspace, find_handoffs(workspace), None, [], None, *notices, harness=event.harness)[0]


def _give_hints(workspace: Workspace, event: Event) -> str:
    from goldenfish.agents.hooks.hints import give_hints

    return give_hints(workspace, event)


def _sync_plan(workspace: Workspace, event: Event) -> str:
    if event.subagent or not isinstance(event.step, PlanChange):  # a subagent's list would replace its parent's
        return ""
    redact = workspace.redactor(for_dialogue=True)
    items = [vars(item) for item in event.step.items]
    items = [item | {name: redact(name, item[name]) for name in ("title", "description")} for item in items]
    with _session(workspace, event) as (session, _):
        job = _job_of(event.session, session)
        job.plan, job.is_whole_plan = items, event.step.is_whole
        add_job(workspace.store, job)
    _finish_jobs(workspace, event)
    workspace.live.sync_in_background(workspace.agent)
    return ""


def _checkpoint(workspace: Workspace, event: Event) -> str:
    """Store the new dialogue and the handoff, and at a compaction or the end a snapshot too."""
    event.wait_for_transcript()
    turns, steps = _dialogue_in(workspace, event)
    with _session(workspace, event) as (session, _):
        job = _checkpoint_job(event.session, session)
        job.turns, job.steps, job.is_subagent = turns, steps, bool(event.subagent)
        if event.subagent:
            job.subagent_transcripts.append(event.subagent_transcript or event.transcript)
        elif event.moment != "turn":
            job.saves_snapshot = not _is_repeat(session, event, workspace.now)
            session.has_ended = event.moment == "end"
        add_job(workspace.store, job)
    if session.has_ended:
        Told(workspace.store.places, event.session).forget_session()
    elif event.moment == "compaction":
        Told(workspace.store.places, event.session, event.subagent).forget()
    _finish_jobs(workspace, event)
    workspace.live.sync_in_background(workspace.agent)
    return ""


@contextmanager
def _session(workspace: Workspace, event: Event) -> Iterator[tuple[Session, Roster]]:
    """Find or make this session's place on the roster, and act as its agent."""
    with changing_roster(workspace) as roster:
        is_arriving = event.moment == "start" or not roster.is_live(event.session)
        if is_arriving:
            for id, other in roster.killed(event.session).items():
                _end_unreported(workspace, id, other)
        unended = {id: each for id, each in roster.sessions.items() if not each.has_ended}
        session = roster.join(event.session, workspace.caller.agent if workspace.caller.names_agent else None)
        for id, other in unended.items():
            if other.has_ended:  # it had been silent past its lease, and this session has taken its agent
                _end_unreported(workspace, id, other)
        session.harness, session.variable = event.harness, SESSION_VARIABLES.get(event.harness, "")
        if is_arriving:
            session.process = harness_process(program_name(event.harness))
        if not event.subagent:
            session.transcript = event.transcript or session.transcript
            if event.foreign_bytes > session.offsets.get(session.transcript, 0):
                session.offsets[session.transcript] = event.foreign_bytes
        workspace.act_as(session.agent)
        yield session, roster


def _end_unreported(workspace: Workspace, id: str, session: Session) -> None:
    """Do for a session what its end hook would have. It was last at work when it last wrote its transcript."""
    session.has_ended = True
    with suppress(OSError, ValueError):
        session.seen_at = max(session.seen_at, min(os.path.getmtime(session.transcript), workspace.now))
    if session.harness in NAMES:
        job = _checkpoint_job(id, session)
        job.saves_snapshot = True
        with suppress(OSError):
            add_job(workspace.store, job)


def _is_repeat(session: Session, event: Event, now: float) -> bool:
    """Whether several of the project's, the user's and the plugin's hooks report this event, and another was first."""
    name = f"{event.name} {event.text('source')} {event.subagent}|"
    is_new = now - session.answered.get(name + event.route, 0) < _SAME_EVENT_SECONDS  # no hook reports one twice
    recent = {each: at for each, at in session.answered.items() if now - at < _SAME_EVENT_SECONDS}
    kept = {each: at for each, at in recent.items() if not (is_new and each.startswith(name))}
    session.answered = kept | {name + event.route: now}
    return any(each.startswith(name) for each in kept)


def _job_of(id: str, session: Session) -> Job:
    return Job(harness=session.harness, session=id, agent=session.agent, worktree=session.worktree)


def _checkpoint_job(id: str, session: Session) -> Job:
    job = _job_of(id, session)
    job.transcript = session.transcript
    job.subagent_transcripts = subagent_transcripts(session.harness, session.transcript, id)
    return job


def _dialogue_in(workspace: Workspace, event: Event) -> tuple[list[Json], list[Json]]:
    """A harness with no transcript file sends its messages along. Give them as turns, and as packed steps."""
    messages = as_objects(event.payload.get("messages"))
    if not messages:
        return [], []
    from goldenfish.formats.dialogue import pack, turns_of
    from goldenfish.formats.harnesses.transcripts import READERS

    reader, redact = READERS[event.harness](), workspace.redactor(for_dialogue=True)
    for number, message in enumerate(messages, 1):
        reader.feed(message, number)
    steps = Switch(workspace.store.places, workspace.caller.environment).allowed(reader.steps, event.session)
    turns = turns_of(steps, event.harness, "", event.session, redact=redact)
    return [body | {"text": redact("text", body["text"])} for _, body in turns], [pack(step, redact) for step in steps]


def _finish_jobs(workspace: Workspace, event: Event) -> None:
    """Empty the spool, or leave that to a process that can wait."""
    if not waiting_jobs(workspace.store):
        return
    from goldenfish.agents.hooks.worker import finish_jobs

    with unless_busy():
        finish_jobs(workspace, most_bytes=_MOST_BYTES_AT_END if event.moment == "end" else _MOST_BYTES)
        return
    start_sync(workspace.store.root, workspace.agent, workspace.caller.environment)
    workspace.look_again()  # that process may write before the brief is read


def _name_agent(workspace: Workspace) -> list[str]:
    agent = workspace.agent
    if agent == "default":
        return []
    # Claude Code runs this file before each command. Its older releases put no session id in the shell.
    if not workspace.caller.names_agent and (env_file := workspace.caller.environment.get("CLAUDE_ENV_FILE")):
        with suppress(OSError), open(env_file, "a", encoding="utf-8", newline="\n") as file:
            file.write(f"\nexport GOLDENFISH_AGENT={shlex.quote(agent)}\n")
    return [f"This session's agent is {agent}: goldenfish commands take `--agent {agent}`."]


def _other_sessions(workspace: Workspace, busy: list[str]) -> list[str]:
    notices = []
    for bubble in all_bubbles(workspace.store):
        if bubble.tasks and bubble.agent != workspace.agent and is_hook_agent(bubble.agent):
            tasks = sorted(bubble.tasks, key=lambda task: task.id != bubble.current)[:_MOST_TASKS_NAMED]
            whose = "Another session is working on" if bubble.agent in busy else "An earlier session left"
            notices.append(f"{whose}, as the agent {bubble.agent}: {'; '.join(task.title for task in tasks)}")
    return notices


def _report_unusable(root: str, caller: Caller, event: Event, error: GoldenfishError) -> str:
    """Tell the session at its start, or else once when the fault appears. It gets its rules if they can be read.

    Nothing of the session is stored meanwhile. The default settings would not redact what the project's own patterns
    do, and would prune what it means to keep.
    """
    folder, doing = Folder.of(Places(root, caller.environment)), f"session {event.session}"
    if event.moment not in _SPEAKING or not event.can_answer:
        raise error
    if event.moment != "start" and any(f" {doing}: " in fault for fault in logged_faults(folder)):
        return ""
    with suppress(OSError, GoldenfishError):
        log_fault(folder, doing, error)
    notice = f"goldenfish stores nothing and gives no hints until the user repairs this: {error.message}. {error.hint}"
    if event.moment == "start" and error.code in ("bad_config", "bad_file"):
        caller.ignores_config = True
        with suppress(OSError, GoldenfishError):
            workspace = Workspace(caller, open_live_store=open_live_store)
            workspace.read_essentials_only()
            return _brief(workspace, event, [notice])
    from goldenfish.protocol.describing import ESSENTIAL, UNTITLED, Layout

    layout = Layout((UNTITLED,))
    layout.offer(UNTITLED, notice, tokens=200, need=ESSENTIAL)
    return layout.within(Config().context_budget)[0]


HANDLERS: dict[Moment, Callable[[Workspace, Event], str]] = {
    "start": _give_brief,
    "prompt": _give_hints,
    "before_tool": _give_hints,
    "after_tool": _give_hints,
    "plan": _sync_plan,
    "turn": _checkpoint,
    "compaction": _checkpoint,
    "end": _checkpoint,
}
