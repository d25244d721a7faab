"""`goldenfish hook HARNESS`. Whatever it is given, it exits with 0, prints one JSON object or nothing, and changes no
tracked file: to a harness, any other status can mean "block the agent".
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise

from goldenfish import limits
from goldenfish.caller import Caller
from goldenfish.catalog.criteria import Criteria
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.events import HARNESSES, Event, read_event
from goldenfish.records.kinds import KNOWLEDGE, Snapshot
from goldenfish.records.time import stamp, system_clock
from goldenfish.records.values import to_json
from goldenfish.session.layout import Layout, describe_with_id
from goldenfish.session.roster import Roster, Session
from goldenfish.store import disk
from goldenfish.store.bubbles import Digest, all_bubbles, is_hook_agent
from goldenfish.store.discovery import find_store, named_store
from goldenfish.store.folder import HOOK_FAULTS, Folder
from goldenfish.tank import Tank
from goldenfish.text.decoding import to_utf8
from goldenfish.text.printable import one_line

# Four characters a token at most, so under Claude Code's 10,000 characters and Codex's 2,500 tokens.
_MOST_TOKENS = 2400
_HINT_TOKENS = 500
_LOCK_SECONDS = 2.0
_MOST_FAULTS = 50
# A prompt's hit is injected only when it holds most of the words that the store knows of the prompt.
_SURE_SCORE, _SURE_TERMS = 0.6, 2


def main(arguments: list[str]) -> int:
    options = dict(pairwise(arguments))
    directory = options.get("--dir") or os.environ.get("GOLDENFISH_DIR")
    harness, event = "".join(arguments[:1]), None
    try:
        data = b"" if sys.stdin.isatty() else to_utf8(sys.stdin.buffer.read(limits.INPUT_BYTES))
        if harness not in HARNESSES:
            raise ValueError(f"the harness is one of {', '.join(HARNESSES)}")
        event = read_event(harness, data) if data.strip() else None
        if event and event.moment and (root := _find_store(directory, event.folders)):
            hook = Hook(root, event, options.get("--agent") or os.environ.get("GOLDENFISH_AGENT"))
            if context := hook.respond(harness):
                sys.stdout.buffer.write(to_json(event.answer(context)) + b"\n")
    except BaseException as fault:
        with suppress(BaseException):
            if root := _find_store(directory, event.folders if event else [os.getcwd()]):
                _log_fault(root, f"{harness} {event.name if event else 'event'}: {type(fault).__name__}: {fault}")
    return 0


def _find_store(directory: str | None, folders: list[str]) -> str | None:
    for folder in folders:
        with suppress(GoldenfishError):
            return named_store(directory) if directory else find_store(folder)
    return None


def _log_fault(root: str, fault: str) -> None:
    from goldenfish.text.secrets.redaction import redact

    folder = Folder(root, lambda _: None)
    earlier = (folder.read(HOOK_FAULTS) or b"").splitlines(keepends=True)[-_MOST_FAULTS:]
    line = f"{stamp(system_clock())} {one_line(redact(fault[:500])[0])}\n".encode(errors="replace")
    disk.replace(folder.path(HOOK_FAULTS), b"".join(earlier) + line, durable=False)


class Hook:
    def __init__(self, root: str, event: Event, named_agent: str | None) -> None:
        self._event = event
        self._named_agent = named_agent
        self._tank = Tank(Caller(root, named_agent or "default", patience=_LOCK_SECONDS))

    def respond(self, called_as: str) -> str:
        """The text to give the model, if any."""
        if called_as != self._event.harness:
            own_hooks = disk.read(os.path.join(self._tank.store.project, ".cursor", "hooks.json")) or b""
            if b"goldenfish hook" in own_hooks:  # Cursor is also running those
                return ""
        match self._event.moment:
            case "start":
                return self._brief()
            case "command":
                return self._known_fix()
            case "prompt":
                return self._relevant() if self._tank.config.hooks_every_prompt else ""
        self._checkpoint()
        return ""

    @contextmanager
    def _session(self, *, must_write: bool = False) -> Iterator[tuple[Session, Roster]]:
        """This session's place on the roster, which is saved afterwards if the store can be written."""
        tank = self._tank
        with ExitStack() as lock:
            with suppress(*(() if must_write else (OSError, GoldenfishError))):
                lock.enter_context(tank.writing())
            roster = Roster(tank)
            session = roster.join(self._event.session, self._named_agent)
            tank.act_as(session.agent)
            yield session, roster
            if tank.store.is_locked:
                roster.save()

    def _brief(self) -> str:
        from goldenfish.session.brief import write_brief

        tank, notices = self._tank, []
        with self._session() as (session, roster):
            if self._event.text("source") in ("compact", "clear"):
                session.told = []  # they have left the model's context
            busy = roster.busy_agents(self._event.session)
        if tank.agent != "default":
            notices.append(f"This session's agent is {tank.agent}: goldenfish commands take `--agent {tank.agent}`.")
            if not self._named_agent and (env_file := os.environ.get("CLAUDE_ENV_FILE")):
                with open(env_file, "a") as file:
                    file.write(f"\nexport GOLDENFISH_AGENT={tank.agent}\n")
        for bubble in [] if self._named_agent else all_bubbles(tank.store):
            if bubble.tasks and bubble.agent != tank.agent and is_hook_agent(bubble.agent):
                tasks = sorted(bubble.tasks, key=lambda task: task.id != bubble.current)[:3]
                whose = "Another session is working on" if bubble.agent in busy else "An earlier session left"
                notices.append(f"{whose}, as the agent {bubble.agent}: {'; '.join(task.title for task in tasks)}")
        return write_brief(tank, None, [], min(tank.config.context_budget, _MOST_TOKENS), *notices)[0]

    def _checkpoint(self) -> None:
        """Page in the new part of the transcript, and save a snapshot."""
        from goldenfish.bubble.plan import Plan
        from goldenfish.flows.forgetting import roll_up
        from goldenfish.gravel.summarizer import extract
        from goldenfish.importers import Item
        from goldenfish.importers.transcripts import read_new_turns
        from goldenfish.session import snapshots
        from goldenfish.upkeep.intake import Intake

        tank, event = self._tank, self._event
        with self._session(must_write=True) as (session, _):
            path = event.text("transcript_path")
            offset = session.offset if session.transcript == path else 0
            turns, session.offset = read_new_turns(path, event.harness, offset, event.session) if path else ([], 0)
            session.transcript, session.has_ended = path, event.moment == "end"
            intake = Intake(tank)
            intake.accept(Item(body={"scope": tank.scope, **turn}, path=path, line=0) for turn in turns)
            intake.write(only_new=True)
            tank.bubble.digests += [Digest.of(page) for page in intake.pages]
            roll_up(tank.bubble, extract)
            snapshots.save(Plan(tank), Snapshot(source=f"hook:{event.harness}"))
            if not tank.config.git_commit_sessions:
                snapshots.prune(tank)

    def _known_fix(self) -> str:
        from goldenfish.flows.recollection import recollect

        tank, event = self._tank, self._event
        valid = Criteria(now=tank.now, config=tank.config)
        log = event.failure_output()
        hits = recollect(tank, None, log, valid, 3, strict=True).hits if log else []
        sure = [hit for hit in hits if hit.match == "exact" and hit.failed <= hit.worked]
        lines = {hit.id: describe_with_id(hit.record, hit.flags) for hit in sure if _has_advice(hit.record)}
        known = Roster(tank).sessions.get(event.session)
        if not lines and known and known.pending and (entry := tank.everywhere.get(known.pending)):
            lines = {
                each.id: describe_with_id(each.record, []) for each in valid.passing([entry]) if not each.is_erased
            }
        return self._tell("Known fix for this error", dict(list(lines.items())[:1]))

    def _relevant(self) -> str:
        from goldenfish.flows.recollection import recollect

        tank, prompt = self._tank, self._event.text("prompt")[:4000]
        knowledge = Criteria(now=tank.now, config=tank.config, kind=list(KNOWLEDGE))
        found = recollect(tank, prompt, None, knowledge, 3, strict=True, respell=False)
        sure = [hit for hit in found.hits if hit.score >= _SURE_SCORE and len(found.terms) >= _SURE_TERMS]
        return self._tell("Relevant memories", {hit.id: describe_with_id(hit.record, hit.flags) for hit in sure})

    def _tell(self, section: str, lines: dict[str, str]) -> str:
        """Those of the lines, by id, that this session has not been given."""
        if not lines:
            return ""
        layout = Layout((section,))
        with self._session() as (session, _):
            fresh = [id for id in lines if id not in session.told]
            if not self._event.can_answer:
                session.pending = next(iter(fresh), None)
                return ""
            session.told, session.pending = [*session.told, *fresh], None
        for id in fresh:
            layout.offer(section, lines[id], id, tokens=(_HINT_TOKENS - 60) // len(fresh))
        return layout.within(_HINT_TOKENS)[0]


def _has_advice(fix: object) -> bool:
    return any(getattr(fix, name, None) for name in ("solution", "cause", "tried"))
