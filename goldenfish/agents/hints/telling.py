"""Memory at the moment of need: the fix for a failure, what is known of a file, and what bears on a prompt."""

import json
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from goldenfish.agents.hints.quiet import Call, Cues, cached_cues, castle_signature, state_of, told_of, warned_of
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.failures.trouble import sounds_like_trouble
from goldenfish.core.records.kinds import KNOWLEDGE, Fix
from goldenfish.core.records.time import seconds
from goldenfish.core.text.globs import is_glob
from goldenfish.formats.harnesses.harness import Event
from goldenfish.protocol.brief.knowledge import describe_cure
from goldenfish.protocol.brief.layout import Layout, describe_with_id, with_store
from goldenfish.protocol.castle.flags import flags_of
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.priors import feedback, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.following.documents import Documents
from goldenfish.search.following.listing import ROOT
from goldenfish.search.index.cache import cache_folder
from goldenfish.search.index.manifest import MANIFEST
from goldenfish.search.keys import Selection, file_path, key
from goldenfish.search.origins.linked import Linked
from goldenfish.store import disk, hint_log
from goldenfish.store.discovery import may_have_other_stores, personal_root, user_config_path
from goldenfish.store.links import links_of
from goldenfish.store.state import CACHE, CUES
from goldenfish.store.user_config import cache_for

if TYPE_CHECKING:
    from goldenfish.agents.hooks.roster import Session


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

    def __init__(self, workspace: Workspace, event: Event) -> None:
        self._workspace = workspace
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
        workspace = self._workspace
        for command in current_cues(workspace).commands_in(line):
            lessons = _valid(workspace).passing(workspace.everywhere.having(key("command", command)))
            reports = reports_on(workspace.everywhere, (entry.id for entry in lessons))
            self._commands[command] = [entry for entry in lessons if feedback(reports.get(entry.id)) >= 1]

    def consider_call(self, call: Call) -> None:
        workspace = self._workspace
        if call.log and (call.has_failed or current_cues(workspace).suggest_failure(call)):
            self._fix = _known_fix(workspace, call.log)
        if not self._fix and self._event.harness.answers_late:
            self._fix = self._pending_fix()
        if not call.has_failed:
            cues = current_cues(workspace)
            for path in call.files_in(cues.project):
                if covering := cues.covering(path):
                    self._files[path] = {cue: self._unheard_of(cue) for cue in covering}

    def _unheard_of(self, cue: str) -> list[Entry]:
        return [entry for entry in _anchored_to(self._workspace, cue) if not self._is_loaded_anyway(entry)]

    def _is_loaded_anyway(self, entry: Entry) -> bool:
        if not entry.origin.is_followed:
            return False
        from goldenfish.protocol.brief.knowledge import is_loaded_by_harness

        return is_loaded_by_harness(entry, self._event.harness.name)

    def _pending_fix(self) -> dict[str, str]:
        from goldenfish.agents.hooks.roster import read_sessions

        session = read_sessions(self._workspace.store).get(self._event.session)
        entry = self._workspace.everywhere.get(session.pending) if session and session.pending else None
        if not entry or entry.is_erased or not _valid(self._workspace).passing([entry]):
            return {}
        return {entry.id: describe_with_id(entry.record, [], entry.origin.store_name)}

    def consider_prompt(self, prompt: str) -> None:
        workspace, start = self._workspace, prompt[:_LONGEST_PROMPT]
        found = recollect(workspace, start, None, _knowledge(workspace), _CANDIDATES, strict=True, respell=False)
        if len(found.terms) >= _SURE_TERMS:
            sure = [hit for hit in found.hits if hit.is_sure and hit.score >= _SURE_SCORE]
            entries = workspace.everywhere.get_many(hit.id for hit in sure)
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
        hint_log.note(self._workspace.store, self._workspace.now, self._event.session, happening, id)

    def _offer_commands(self, layout: Layout, told: list[str]) -> None:
        """This is only a warning, so the whole fix is still told if the command fails."""
        commands = {command: each for command, each in self._commands.items() if warned_of(command) not in told}
        lessons = [entry for entries in commands.values() for entry in entries if entry.id not in told]
        for entry in lessons[:_MOST_COMMAND_LINES]:
            line = describe_cure(entry.record, with_store(flags_of(self._workspace, entry), entry.origin.store_name))
            layout.offer(_COMMAND, line, entry.id, tokens=_COMMAND_LINE_TOKENS)
            self._note("command", entry.id)
        told += map(warned_of, commands)

    def _offer_files(self, layout: Layout, told: list[str]) -> None:
        files = {path: cues for path, cues in self._files.items() if told_of(path) not in told}
        cues = {cue: entries for each in files.values() for cue, entries in each.items()}
        fresh = {entry.id: entry for entries in cues.values() for entry in entries if entry.id not in told}
        for entry in list(fresh.values())[:_MOST_FILE_LINES]:
            line = describe_with_id(entry.record, flags_of(self._workspace, entry))
            layout.offer(_FILE, line, entry.id, tokens=_FILE_LINE_TOKENS)
            told.append(entry.id)
            self._note("file", entry.id)
        # A rule that found no room comes with the next file that its glob covers.
        spent = [cue for cue, entries in cues.items() if all(entry.id in told for entry in entries)]
        told += [told_of(cue) for cue in dict.fromkeys([*files, *spent]) if told_of(cue) not in told]


def _known_fix(workspace: Workspace, log: str) -> dict[str, str]:
    """Find the best fix that matches a log exactly, has advice, and has not failed more often than it worked."""
    for hit in recollect(workspace, None, log, _valid(workspace), _CANDIDATES, strict=True).hits:
        has_advice = any(getattr(hit.record, name, None) for name in ("solution", "cause", "tried"))
        # A log that names the fix comes from a line that also ran `fish recall`, and so quotes the error.
        if hit.match == "exact" and hit.failed <= hit.worked and has_advice and hit.id not in log:
            return {hit.id: describe_with_id(hit.record, hit.flags, hit.store)}
    return {}


def _anchored_to(workspace: Workspace, cue: str) -> list[Entry]:
    """Find the valid knowledge that names this very path or glob: the pinned first, and then the newest."""
    criteria = _knowledge(workspace)
    entries = criteria.passing(_spoken_of(workspace).find(criteria.selection([key("file", cue)])))
    naming = [entry for entry in entries if cue in map(file_path, entry.record.files)]
    return sorted(naming, key=lambda entry: (not entry.record.pinned, -seconds(entry.record.updated_at)))


def current_cues(workspace: Workspace) -> Cues:
    """Read the cues from their cache, or gather them and cache them for the next hook."""
    if cues := cached_cues(workspace.store.places):
        return cues
    signature, watched = castle_signature(workspace.store.places), _watched(workspace) | _watched_elsewhere(workspace)
    places = _spoken_of(workspace).values("file")
    # The index also has a key for each folder above a place, and `src/**` is above `src/**/*.py`.
    globs = [place for place in places if is_glob(place) and _anchored_to(workspace, place)]
    commands = _spoken_of(workspace).values("command")
    cues = Cues(
        workspace.store.project, places, globs, _words_of_calm_errors(_spoken_of(workspace)), commands, watched, None
    )
    linked_words, linked_commands = _gather_linked(workspace, cues)
    with suppress(OSError, GoldenfishError):
        disk.replace(workspace.store.places.path(CUES), cues.as_bytes(signature), durable=False)
    cues.words += linked_words
    cues.commands += linked_commands
    return cues


def _gather_linked(workspace: Workspace, cues: Cues) -> tuple[list[str], list[str]]:
    """Give the other stores' words and commands, and note in `cues` where they are kept."""
    if not workspace.linked_shards:
        return [], []

    stores = [Catalog([shard]) for shard in workspace.linked_shards]
    words = [word for store in stores for word in _words_of_calm_errors(store)]
    commands = [command for store in stores for command in store.values("command")]
    cues.linked = keep_apart(workspace, words, commands)
    return words, commands


def _spoken_of(workspace: Workspace) -> Catalog:
    """The stored records, the sure proposals, the live store's and the followed documents.

    Commits would have something to say of every file.
    """
    catalog = workspace.stored.beside(
        [each for each in workspace.other_shards if each.origin.type == "inbox"] + workspace.live_shards
    )
    if not workspace.config.follow_paths:
        return catalog
    from goldenfish.search.following.followed import with_originals

    documents = [shard for shard in workspace.followed_shards if shard.origin.type == "document"]
    return with_originals(catalog.beside(documents), documents)


def _watched(workspace: Workspace) -> dict[str, str]:
    if not workspace.config.follow_paths:
        return {}

    return _followed_states(workspace)


def _watched_elsewhere(workspace: Workspace) -> dict[str, str]:
    """The user's config and the personal store are watched even before they exist."""
    environment = workspace.caller.environment
    config = user_config_path(environment)
    states = {path: state_of(path) for path in (config, os.path.realpath(config), personal_root(environment))}
    states |= {path: state_of(path) for path in workspace.live.lesson_files()}
    if not may_have_other_stores(environment):
        return states

    return states | _followed_states(workspace)


def _words_of_calm_errors(catalog: Catalog) -> list[str]:
    """Give the longest word of each stored error that does not sound like one."""
    if catalog.count(Selection(having=[[key("kind", "fix")]])) > _MOST_FIXES_READ:
        return []
    errors = [(fix.error or fix.title).lower() for fix in catalog.live(Fix)]
    calm = [error for error in errors if not sounds_like_trouble(error)]
    # A path, or a word with a digit in it, may well differ the next time.
    return sorted({max(re.findall(r"(?<![\w/])[^\W\d_]+(?![\w/])", error), key=len, default=error) for error in calm})


def _valid(workspace: Workspace) -> Criteria:
    return Criteria(now=workspace.now, config=workspace.config)


def _knowledge(workspace: Workspace) -> Criteria:
    return Criteria(now=workspace.now, config=workspace.config, kind=list(KNOWLEDGE))


# What a quiet hook has to look at, so as to notice a new rule or fix in a followed document.


# Looking at so many takes about half a millisecond. A change to any other counts once a command has indexed it.
_MOST_WATCHED = 100
_RULES_AND_FIXES = Selection(having=[[key("file", ROOT), key("kind", "fix")]])


def _followed_states(workspace: Workspace) -> dict[str, str]:
    """Give the state of the documents' index, and of the files and folders likeliest to change what a hook says."""
    shard = next((shard for shard in workspace.followed_shards if shard.origin.type == "document"), None)
    if not shard or not isinstance(origin := shard.origin, Documents):
        return {workspace.store.root: "the documents are still being indexed, so the next hook must look again"}
    speaking = shard.ask(lambda reader: reader.by_age(_RULES_AND_FIXES, True, 0, _MOST_WATCHED))
    # The root changes with many a save, and would have the cues gathered again each time.
    others = {*origin.listing.folders, *origin.listing.documents} - {ROOT}
    by_promise = sorted(others, key=lambda path: ("rule" not in path, len(path), path))
    paths = list(dict.fromkeys([*(entry.head.path for entry in speaking), *by_promise]))[:_MOST_WATCHED]
    index = os.path.join(cache_folder(workspace.store, origin), MANIFEST)
    return {path: state_of(path) for path in (index, *(os.path.join(workspace.store.project, each) for each in paths))}


# What a quiet hook has to know of the other stores. Their words are kept in the user's cache, not the project's.


def _linked_states(workspace: Workspace) -> dict[str, str]:
    """Give the state of the files that hold each linked store's Castle, or of its folder if it is missing.

    The store's index is watched too, since a hook does without a store until that has been built.
    """
    paths, indexes = [], []
    for link in links_of(workspace.store):
        try:
            root = link.root()
            indexes.append(
                cache_for(root, workspace.caller.environment).path(f"{CACHE}/{Linked.cache_name}/{MANIFEST}")
            )
            castle = os.path.join(root, "castle")
            paths += [os.path.join(root, "config.toml"), os.path.join(root, "journal"), castle]
            paths += [os.path.join(castle, name) for name in os.listdir(castle)]
        except (GoldenfishError, OSError):
            paths.append(link.path)
    states = {path: state_of(path) for path in paths}
    _ = workspace.linked_shards  # this brings the indexes up to date
    return states | {path: state_of(path) for path in indexes}


def keep_apart(workspace: Workspace, words: list[str], commands: list[str]) -> str:
    """Save the other stores' cues, and give the file's path."""
    path = cache_for(workspace.store.root, workspace.caller.environment).path(f"{CACHE}/cues")
    with suppress(OSError):
        disk.replace(path, json.dumps({"words": words, "commands": commands}).encode(), durable=False)
    return path
