"""Memory at the moment of need: the fix for a failure, what is known of a file, and what bears on a prompt."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property

from goldenfish.agents.hooks.quiet import PENDING, Call, HintCache, Told, castle_states, read_hints, state_of
from goldenfish.agents.hooks.rules import rules_to_tell
from goldenfish.core.errors import GoldenfishError, unless_busy
from goldenfish.core.failures import sounds_like_trouble
from goldenfish.core.records.kinds import KNOWLEDGE, Fix
from goldenfish.core.records.time import seconds
from goldenfish.core.text.globs import is_glob
from goldenfish.formats.harnesses.payloads import Event
from goldenfish.formats.harnesses.steps import Command
from goldenfish.protocol.brief.instructions import Loaded
from goldenfish.protocol.describing import RULE_TOKENS, Layout, describe_cure, describe_with_id
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.trust import feedback, notes_on, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.following import Documents, with_originals
from goldenfish.search.following.paths import ROOT
from goldenfish.search.index.cache import MANIFEST
from goldenfish.search.keys import Selection, file_path, key
from goldenfish.search.origins import Linked
from goldenfish.store import disk, hint_log
from goldenfish.store.config import links_of
from goldenfish.store.folder import cache_for
from goldenfish.store.places import personal_root, user_config_path
from goldenfish.store.state import CACHE, HINT_CACHE, PROPOSALS

_CANDIDATES = 3
_LONGEST_PROMPT = 4000
# A prompt's hit is injected only when it holds most of the words that the store knows of the prompt.
_SURE_SCORE, _SURE_TERMS = 0.6, 2
# A short prompt is matched by passages too, so its hits score more.
_SURE_SCORE_OF_ONE_LINE = 0.85
# Reading more fixes than this after each change to the Castle would hold a hook up.
_MOST_FIXES_READ = 2000
# Looking at so many followed files takes about half a millisecond. A change to any other counts once it is indexed.
_MOST_WATCHED = 100
_HINT_TOKENS, _HINT_TOKENS_WITH_RULES = 600, 2200
_MOST_FILE_LINES, _MOST_COMMAND_LINES = 3, 2

_FIX, _FILE, _PROMPT = "Known fix for this error", "About this file", "Relevant memories"
_COMMAND, _RULES = "Known about this command", "Rules for this"
# The sections in their order, each with the most tokens that a line may have.
_LINE_TOKENS = {_FIX: 360, _RULES: RULE_TOKENS, _COMMAND: 80, _FILE: 60, _PROMPT: 150}


def give_hints(workspace: Workspace, event: Event) -> str:
    """Write what memory has to say about a prompt or a tool call, and the agent has not been told."""
    hints, call = _Hints(workspace, event), event.step and Call(workspace.store.places, event)
    with unless_busy():
        if not call:
            hints.consider_prompt(event.text("prompt"))
        elif event.moment == "before_tool":
            hints.consider_command(call)
        else:
            hints.consider_result(call)
    if not call or event.moment == "before_tool":
        return hints.tell()
    # Each of these is much to load, and only one kind of call needs it.
    if call.memory_notes and not event.is_visiting:
        from goldenfish.agents.lessons.proposing import propose_notes

        propose_notes(workspace, call.memory_notes, event.session)
    text = hints.tell()
    if not isinstance(call.step, Command) or not call.command:
        return text
    from goldenfish.agents.lessons.watching import Watcher

    request = Watcher(workspace, call).follow(call.step, hints.known_fix)
    return "\n".join(filter(None, (text, request if event.can_answer else None)))


class _Hints:
    """Gathers the lines for one event. They are marked as told only at the end, since a hook may be killed before."""

    def __init__(self, workspace: Workspace, event: Event) -> None:
        self._workspace = workspace
        self._event = event
        self._told = Told(workspace.store.places, event.session, event.subagent)
        self._loaded = Loaded(workspace, event.harness)
        # By its mark: each line's section, its word in the log of hints, its record's id, and the line.
        self._lines: dict[str, tuple[str, hint_log.Happening, str, str]] = {}
        # The marks of the commands and files about which there will be no more to say.
        self._spent: list[str] = []
        # The marks of the rules among the lines, each with the `stamp` of the call.
        self._rules: dict[str, str] = {}
        # The id of the fix for the call's failure, whether or not the session has been told it before.
        self.known_fix: str | None = None

    @cached_property
    def _cache(self) -> HintCache:
        return _current_cache(self._workspace)

    def _is_new(self, mark: str) -> bool:
        return mark not in self._told and mark not in self._lines

    def _add(self, section: str, happening: hint_log.Happening, entry: Entry, **changes: str) -> None:
        line = describe_with_id(entry.record.but(**changes), notes_on(self._workspace, entry))
        self._lines[entry.id] = section, happening, entry.id, line

    def consider_prompt(self, prompt: str) -> None:
        workspace, start = self._workspace, prompt[:_LONGEST_PROMPT]
        if not workspace.config.hooks_every_prompt:
            return
        criteria = workspace.criteria(kind=list(KNOWLEDGE))
        found = recollect(workspace, start, None, criteria, _CANDIDATES, strict=True, respell=False)
        least = _SURE_SCORE_OF_ONE_LINE if found.is_question else _SURE_SCORE
        sure = [hit for hit in found.hits if hit.is_sure and hit.score >= least and len(found.terms) >= _SURE_TERMS]
        for hit in sure:
            entry = workspace.everywhere.get(hit.id)
            if entry and self._is_new(hit.id) and not self._loaded.has(entry):
                self._add(_PROMPT, "prompt", entry)

    def consider_command(self, call: Call) -> None:
        """Before a command a lesson is only a warning, so the whole fix is still told if the command fails."""
        workspace = self._workspace
        commands = list(filter(call.runs_as_written, self._cache.commands))
        named = [each for name in commands if self._is_new(f"command:{name}") for each in _lessons_on(workspace, name)]
        new = [entry for entry in named if self._is_new(entry.id) and self._is_new(f"warned:{entry.id}")]
        for entry in new[:_MOST_COMMAND_LINES]:
            line = describe_cure(entry.record, notes_on(workspace, entry))
            self._lines[f"warned:{entry.id}"] = _COMMAND, "command", entry.id, line
        self._spent += (f"command:{name}" for name in commands)

    def consider_result(self, call: Call) -> None:
        workspace = self._workspace
        for rule in rules_to_tell(call):
            self._lines[rule.mark] = _RULES, "file" if rule.files else "command", rule.id, rule.line
            self._rules[rule.mark] = call.stamp
        may_have_failed = call.log and (call.has_failed or self._cache.suggests_failure(call))
        found = _known_fix(workspace, call.log) if may_have_failed else None
        id = found or self._told.get(PENDING)
        fix = workspace.everywhere.get(id) if id else None
        if fix and not fix.is_erased and workspace.criteria().passing([fix]):
            self.known_fix = id
            # Of the stored error, it quotes only the lines that this log has too.
            stored = (getattr(fix.record, "error", None) or "").split("\n")
            printed = "\n".join(line for line in stored if found and line.strip() in call.log)
            if self._is_new(id):
                self._add(_FIX, "told", fix, error=printed)
        if not call.has_failed:
            self._consider_files(call.files, self._cache)

    def _consider_files(self, paths: list[str], cache: HintCache) -> None:
        paths = [path for path in paths if cache.covering(path) and self._is_new(f"file:{path}")]
        places = {place: _anchored_to(self._workspace, place) for path in paths for place in cache.covering(path)}
        untold = (entry for entries in places.values() for entry in entries if self._is_new(entry.id))
        new = {entry.id: entry for entry in untold if not self._loaded.has(entry, with_its_files=True)}
        for id in list(new)[:_MOST_FILE_LINES]:
            self._add(_FILE, "file", new.pop(id))
        # A record that found no room comes with the next file that its glob covers.
        spent = [place for place, entries in places.items() if not any(entry.id in new for entry in entries)]
        self._spent += (f"file:{place}" for place in (*paths, *spent))

    def tell(self) -> str:
        """Write the text for the model, and note that the agent has had it."""
        workspace, event, told = self._workspace, self._event, self._told
        pending = self.known_fix if self.known_fix and self.known_fix not in told and not event.can_answer else ""
        if pending != told.get(PENDING):
            told.add({PENDING: pending})
        if not event.can_answer:
            return ""
        layout = Layout(tuple(_LINE_TOKENS))
        for mark, (section, happening, id, line) in self._lines.items():
            if told.claim(mark, self._rules.get(mark, "")):
                layout.offer(section, line, id, tokens=_LINE_TOKENS[section])
                hint_log.note(workspace.store, workspace.now, event.session, happening, id)
        told.add({mark: "" for mark in self._spent if mark not in told})
        return layout.within(_HINT_TOKENS_WITH_RULES if self._rules else _HINT_TOKENS)[0]


def _lessons_on(workspace: Workspace, command: str) -> list[Entry]:
    """Find the lessons that name a command, and have not failed more often than they worked."""
    lessons = workspace.criteria().passing(workspace.everywhere.having(key("command", command)))
    reports = reports_on(workspace.everywhere, (entry.id for entry in lessons))
    return [entry for entry in lessons if feedback(reports.get(entry.id)) >= 1]


def _known_fix(workspace: Workspace, log: str) -> str | None:
    """Name the best fix that matches a log exactly, has advice, and has not failed more often than it worked."""
    for hit in recollect(workspace, None, log, workspace.criteria(), _CANDIDATES, strict=True).hits:
        has_advice = any(getattr(hit.record, name, None) for name in ("solution", "cause", "tried"))
        # A log that names the fix comes from a line that also ran `fish recall`, and so quotes the error.
        if hit.match == "exact" and hit.failed <= hit.worked and has_advice and hit.id not in log:
            return hit.id
    return None


def _anchored_to(workspace: Workspace, place: str) -> list[Entry]:
    """Find the valid knowledge that names this very path or glob: the pinned first, and then the newest."""
    criteria = workspace.criteria(kind=list(KNOWLEDGE))
    entries = criteria.passing(_spoken_of(workspace).find(criteria.selection([key("file", place)])))
    naming = [entry for entry in entries if place in map(file_path, entry.record.files)]
    return sorted(naming, key=lambda entry: (not entry.record.pinned, -seconds(entry.record.updated_at)))


def _current_cache(workspace: Workspace) -> HintCache:
    """Read the quiet hook's cache, or make it anew. The files' states are taken first, so that no change is missed."""
    store = workspace.store
    if cache := read_hints(store.places):
        return cache
    cache = HintCache()
    cache.watched = _own_states(workspace) | _followed_states(workspace) | _linked_states(workspace)
    catalog = _spoken_of(workspace)
    cache.files, cache.commands = catalog.values("file"), catalog.values("command")
    # The index also has a key for each folder above a place, and `src/**` is above `src/**/*.py`.
    cache.globs = [place for place in cache.files if is_glob(place) and _anchored_to(workspace, place)]
    cache.words = _words_of_calm_errors(catalog)
    others = [Catalog([shard]) for shard in workspace.linked_shards]
    words = [word for other in others for word in _words_of_calm_errors(other)]
    commands = [command for other in others for command in other.values("command")]
    with suppress(OSError, GoldenfishError):
        if others:
            cache.linked = cache_for(store.root, workspace.caller.environment).path(f"{CACHE}/hints")
            disk.replace(cache.linked, json.dumps({"words": words, "commands": commands}).encode(), durable=False)
        disk.replace(store.places.path(HINT_CACHE), json.dumps(vars(cache)).encode(), durable=False)
    cache.words += words
    cache.commands += commands
    return cache


def _spoken_of(workspace: Workspace) -> Catalog:
    """The stored records, the sure proposals, the live store's and the followed documents.

    Commits would have something to say of every file.
    """
    proposals = [shard for shard in workspace.other_shards if shard.origin.type == "inbox"]
    catalog = workspace.stored.beside(proposals + workspace.live_shards)
    if not workspace.config.follow_paths:
        return catalog
    documents = [shard for shard in workspace.followed_shards if shard.origin.type == "document"]
    return with_originals(catalog.beside(documents), documents)


def _words_of_calm_errors(catalog: Catalog) -> list[str]:
    """Give the longest word of each stored error that does not sound like one."""
    if catalog.count(Selection(having=[[key("kind", "fix")]])) > _MOST_FIXES_READ:
        return []
    errors = [(fix.error or fix.title).lower() for fix in catalog.live(Fix)]
    calm = [error for error in errors if not sounds_like_trouble(error)]
    # A path, or a word with a digit in it, may well differ the next time.
    return sorted({max(re.findall(r"(?<![\w/])[^\W\d_]+(?![\w/])", error), key=len, default=error) for error in calm})


def _own_states(workspace: Workspace) -> dict[str, str]:
    """The user's config and the personal store are watched even before they exist."""
    environment = workspace.caller.environment
    config, proposals = user_config_path(environment), workspace.store.places.path(PROPOSALS)
    paths = (proposals, config, os.path.realpath(config), personal_root(environment), *workspace.live.lesson_files())
    return castle_states(workspace.store.root) | {path: state_of(path) for path in paths}


def _followed_states(workspace: Workspace) -> dict[str, str]:
    """Give the state of the documents' index, and of the files and folders likeliest to change what a hook says."""
    if not workspace.config.follow_paths:
        return {}
    shard = next((shard for shard in workspace.followed_shards if shard.origin.type == "document"), None)
    if not shard or not isinstance(origin := shard.origin, Documents):
        return {workspace.store.root: "the documents are still being indexed, so the next hook must look again"}
    rules_and_fixes = Selection(having=[[key("file", ROOT), key("kind", "fix")]])
    speaking = shard.ask(lambda reader: reader.by_age(rules_and_fixes, True, 0, _MOST_WATCHED))
    # The root changes with many a save, and would have the cache made again each time.
    others = {*origin.listing.folders, *origin.listing.documents} - {ROOT}
    by_promise = sorted(others, key=lambda path: ("rule" not in path, len(path), path))
    paths = list(dict.fromkeys([*(entry.head.path for entry in speaking), *by_promise]))[:_MOST_WATCHED]
    index = os.path.join(origin.cache_folder(workspace.store), MANIFEST)
    return {path: state_of(path) for path in (index, *(os.path.join(workspace.store.project, each) for each in paths))}


def _linked_states(workspace: Workspace) -> dict[str, str]:
    """Give the state of the files that hold each linked store's Castle, or of its folder if it is missing.

    The store's index is watched too, since a hook does without a store until that has been built.
    """
    environment = workspace.caller.environment
    states: dict[str, str] = {}
    indexes = []
    for link in links_of(workspace.caller, workspace.store.places):
        try:
            indexes.append(cache_for(link.root(), environment).path(f"{CACHE}/{Linked.cache_name}/{MANIFEST}"))
            states |= castle_states(link.root())
        except (GoldenfishError, OSError):
            states[link.path] = state_of(link.path)
    _ = workspace.linked_shards  # this brings the indexes up to date
    return states | {path: state_of(path) for path in indexes}
