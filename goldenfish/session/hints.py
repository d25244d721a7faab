"""Memory at the moment of need: the fix for a failure, what is known of a file, and what bears on a prompt."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection, file_path, key
from goldenfish.errors import GoldenfishError
from goldenfish.flows.recollection import recollect
from goldenfish.harnesses.events import Event
from goldenfish.recall.flags import flags_of
from goldenfish.recall.standing import feedback, reports_on
from goldenfish.records.kinds import KNOWLEDGE, Fix
from goldenfish.records.time import seconds
from goldenfish.session.cues import Call, Cues, cached_cues, castle_signature, state_of, told_of, warned_of
from goldenfish.session.layout import Layout, describe_with_id, with_store
from goldenfish.session.recurring import describe_cure
from goldenfish.store import disk, hint_log
from goldenfish.store.discovery import may_have_other_stores, personal_root, user_config_path
from goldenfish.store.state import CUES
from goldenfish.tank import Tank
from goldenfish.text.failures.trouble import sounds_like_trouble
from goldenfish.text.globs import is_glob

if TYPE_CHECKING:
    from goldenfish.session.roster import Session

_CANDIDATES = 3
_LONGEST_PROMPT = 4000
# A prompt's hit is injected only when it holds most of the words that the store knows of the prompt.
_SURE_SCORE, _SURE_TERMS = 0.6, 2
# Reading more fixes than this after each change to the Castle would hold a hook up.
_MOST_FIXES_READ = 2000
_HINT_TOKENS = 600
_FIX_TOKENS = 360
_PROMPT_LINE_TOKENS = 150
_MOST_FILE_LINES, _FILE_LINE_TOKENS = 3, 60
_MOST_COMMAND_LINES, _COMMAND_LINE_TOKENS = 2, 80

_FIX, _FILE, _PROMPT = "Known fix for this error", "About this file", "Relevant memories"
_COMMAND = "Known about this command"


class Hints:
    """Gathers what could be said about one event, and then says the part that its session has not been told."""

    def __init__(self, tank: Tank, event: Event) -> None:
        self._tank = tank
        self._event = event
        # Lines by the id of their record.
        self._fix: dict[str, str] = {}
        self._relevant: dict[str, str] = {}
        # For each file that was touched, the records that name it and those of each glob that covers it.
        self._files: dict[str, dict[str, list[Entry]]] = {}
        # For each command that is about to run, the lessons that name it.
        self._commands: dict[str, list[Entry]] = {}

    @property
    def are_empty(self) -> bool:
        return not (self._fix or self._relevant or self._files or self._commands)

    @property
    def known_fix(self) -> str | None:
        """The id of the fix for the call's failure, whether or not the session has been told it before."""
        return next(iter(self._fix), None)

    def consider_command(self, line: str) -> None:
        tank = self._tank
        for command in current_cues(tank).commands_in(line):
            lessons = _valid(tank).passing(tank.everywhere.having(key("command", command)))
            reports = reports_on(tank.everywhere, (entry.id for entry in lessons))
            self._commands[command] = [entry for entry in lessons if feedback(reports.get(entry.id)) >= 1]

    def consider_call(self, call: Call) -> None:
        tank = self._tank
        if call.log and (call.has_failed or current_cues(tank).suggest_failure(call)):
            self._fix = _known_fix(tank, call.log)
        if not self._fix and self._event.harness.answers_late:
            self._fix = self._pending_fix()
        if not call.has_failed:
            cues = current_cues(tank)
            for path in call.files_in(cues.project):
                if covering := cues.covering(path):
                    self._files[path] = {cue: self._unheard_of(cue) for cue in covering}

    def _unheard_of(self, cue: str) -> list[Entry]:
        return [entry for entry in _anchored_to(self._tank, cue) if not self._is_loaded_anyway(entry)]

    def _is_loaded_anyway(self, entry: Entry) -> bool:
        if not entry.origin.is_followed:
            return False
        from goldenfish.session.instruction_files import is_loaded_by_harness

        return is_loaded_by_harness(entry, self._event.harness.name)

    def _pending_fix(self) -> dict[str, str]:
        from goldenfish.session.roster import read_sessions

        session = read_sessions(self._tank.store).get(self._event.session)
        entry = self._tank.everywhere.get(session.pending) if session and session.pending else None
        if not entry or entry.is_erased or not _valid(self._tank).passing([entry]):
            return {}
        return {entry.id: describe_with_id(entry.record, [], entry.origin.store_name)}

    def consider_prompt(self, prompt: str) -> None:
        tank, start = self._tank, prompt[:_LONGEST_PROMPT]
        found = recollect(tank, start, None, _knowledge(tank), _CANDIDATES, strict=True, respell=False)
        if len(found.terms) >= _SURE_TERMS:
            sure = [hit for hit in found.hits if hit.is_sure and hit.score >= _SURE_SCORE]
            entries = tank.everywhere.get_many(hit.id for hit in sure)
            sure = [hit for hit in sure if not self._is_loaded_anyway(entries[hit.id])]
            self._relevant = {hit.id: describe_with_id(hit.record, hit.flags, hit.store) for hit in sure}

    def tell(self, session: "Session") -> str:
        """Write the text for the model, and note on the session that it has had it."""
        told = session.told_to.setdefault(self._event.subagent, [])
        if not self._event.can_answer:
            session.pending = next((id for id in self._fix if id not in told), None)
            return ""
        session.pending = None
        layout = Layout((_FIX, _COMMAND, _FILE, _PROMPT))
        for section, lines, tokens in ((_FIX, self._fix, _FIX_TOKENS), (_PROMPT, self._relevant, _PROMPT_LINE_TOKENS)):
            for id in [id for id in lines if id not in told]:
                layout.offer(section, lines[id], id, tokens=tokens)
                told.append(id)
                self._note("told" if section == _FIX else "prompt", id)
        self._offer_commands(layout, told)
        self._offer_files(layout, told)
        return layout.within(_HINT_TOKENS)[0]

    def _note(self, happening: hint_log.Happening, id: str) -> None:
        hint_log.note(self._tank.store, self._tank.now, self._event.session, happening, id)

    def _offer_commands(self, layout: Layout, told: list[str]) -> None:
        """This is only a warning, so the whole fix is still told if the command fails."""
        commands = {command: each for command, each in self._commands.items() if warned_of(command) not in told}
        lessons = [entry for entries in commands.values() for entry in entries if entry.id not in told]
        for entry in lessons[:_MOST_COMMAND_LINES]:
            line = describe_cure(entry.record, with_store(flags_of(self._tank, entry), entry.origin.store_name))
            layout.offer(_COMMAND, line, entry.id, tokens=_COMMAND_LINE_TOKENS)
            self._note("command", entry.id)
        told += map(warned_of, commands)

    def _offer_files(self, layout: Layout, told: list[str]) -> None:
        files = {path: cues for path, cues in self._files.items() if told_of(path) not in told}
        cues = {cue: entries for each in files.values() for cue, entries in each.items()}
        fresh = {entry.id: entry for entries in cues.values() for entry in entries if entry.id not in told}
        for entry in list(fresh.values())[:_MOST_FILE_LINES]:
            line = describe_with_id(entry.record, flags_of(self._tank, entry))
            layout.offer(_FILE, line, entry.id, tokens=_FILE_LINE_TOKENS)
            told.append(entry.id)
            self._note("file", entry.id)
        # A rule that found no room comes with the next file that its glob covers.
        spent = [cue for cue, entries in cues.items() if all(entry.id in told for entry in entries)]
        told += [told_of(cue) for cue in dict.fromkeys([*files, *spent]) if told_of(cue) not in told]


def _known_fix(tank: Tank, log: str) -> dict[str, str]:
    """Find the best fix that matches a log exactly, has advice, and has not failed more often than it worked."""
    for hit in recollect(tank, None, log, _valid(tank), _CANDIDATES, strict=True).hits:
        has_advice = any(getattr(hit.record, name, None) for name in ("solution", "cause", "tried"))
        # A log that names the fix comes from a line that also ran `fish recall`, and so quotes the error.
        if hit.match == "exact" and hit.failed <= hit.worked and has_advice and hit.id not in log:
            return {hit.id: describe_with_id(hit.record, hit.flags, hit.store)}
    return {}


def _anchored_to(tank: Tank, cue: str) -> list[Entry]:
    """Find the valid knowledge that names this very path or glob: the pinned first, and then the newest."""
    criteria = _knowledge(tank)
    entries = criteria.passing(_spoken_of(tank).find(criteria.selection([key("file", cue)])))
    naming = [entry for entry in entries if cue in map(file_path, entry.record.files)]
    return sorted(naming, key=lambda entry: (not entry.record.pinned, -seconds(entry.record.updated_at)))


def current_cues(tank: Tank) -> Cues:
    """Read the cues from their cache, or gather them and cache them for the next hook."""
    if cues := cached_cues(tank.store.places):
        return cues
    signature, watched = castle_signature(tank.store.places), _watched(tank) | _watched_elsewhere(tank)
    places = _spoken_of(tank).values("file")
    # The index also has a key for each folder above a place, and `src/**` is above `src/**/*.py`.
    globs = [place for place in places if is_glob(place) and _anchored_to(tank, place)]
    commands = _spoken_of(tank).values("command")
    cues = Cues(tank.store.project, places, globs, _words_of_calm_errors(_spoken_of(tank)), commands, watched, None)
    linked_words, linked_commands = _gather_linked(tank, cues)
    with suppress(OSError, GoldenfishError):
        disk.replace(tank.store.places.path(CUES), cues.as_bytes(signature), durable=False)
    cues.words += linked_words
    cues.commands += linked_commands
    return cues


def _gather_linked(tank: Tank, cues: Cues) -> tuple[list[str], list[str]]:
    """Give the other stores' words and commands, and note in `cues` where they are kept."""
    if not tank.linked_shelves:
        return [], []
    from goldenfish.session.linked_cues import keep_apart

    stores = [Catalog([shelf]) for shelf in tank.linked_shelves]
    words = [word for store in stores for word in _words_of_calm_errors(store)]
    commands = [command for store in stores for command in store.values("command")]
    cues.linked = keep_apart(tank, words, commands)
    return words, commands


def _spoken_of(tank: Tank) -> Catalog:
    """The stored records, the sure proposals, the live store's and the followed documents.

    Commits would have something to say of every file.
    """
    catalog = tank.stored.beside(
        [each for each in tank.other_shelves if each.origin.type == "inbox"] + tank.live_shelves
    )
    if not tank.config.follow_paths:
        return catalog
    from goldenfish.catalog.following.copies import with_originals

    documents = [shelf for shelf in tank.followed_shelves if shelf.origin.type == "document"]
    return with_originals(catalog.beside(documents), documents)


def _watched(tank: Tank) -> dict[str, str]:
    if not tank.config.follow_paths:
        return {}
    from goldenfish.session.followed_cues import watched_states

    return watched_states(tank)


def _watched_elsewhere(tank: Tank) -> dict[str, str]:
    """The user's config and the personal store are watched even before they exist."""
    environment = tank.caller.environment
    config = user_config_path(environment)
    states = {path: state_of(path) for path in (config, os.path.realpath(config), personal_root(environment))}
    states |= {path: state_of(path) for path in tank.live.lesson_files()}
    if not may_have_other_stores(environment):
        return states
    from goldenfish.session.linked_cues import watched_states

    return states | watched_states(tank)


def _words_of_calm_errors(catalog: Catalog) -> list[str]:
    """Give the longest word of each stored error that does not sound like one."""
    if catalog.count(Selection(having=[[key("kind", "fix")]])) > _MOST_FIXES_READ:
        return []
    errors = [(fix.error or fix.title).lower() for fix in catalog.live(Fix)]
    calm = [error for error in errors if not sounds_like_trouble(error)]
    # A path, or a word with a digit in it, may well differ the next time.
    return sorted({max(re.findall(r"(?<![\w/])[^\W\d_]+(?![\w/])", error), key=len, default=error) for error in calm})


def _valid(tank: Tank) -> Criteria:
    return Criteria(now=tank.now, config=tank.config)


def _knowledge(tank: Tank) -> Criteria:
    return Criteria(now=tank.now, config=tank.config, kind=list(KNOWLEDGE))
