"""Memory at the moment of need: the fix for a failure, what is known of a file, and what bears on a prompt."""

import json
import os
import re
from contextlib import suppress

from goldenfish.agents.hooks.quiet import PENDING, Call, HintCache, Told, castle_states, read_cache, state_of
from goldenfish.agents.hooks.rules import Rule, rules_to_tell
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.failures import sounds_like_trouble
from goldenfish.core.records.kinds import KNOWLEDGE, Fix
from goldenfish.core.records.time import seconds
from goldenfish.core.text.globs import is_glob
from goldenfish.formats.harnesses.payloads import Event
from goldenfish.protocol.brief.instructions import Loaded
from goldenfish.protocol.brief.layout import Layout
from goldenfish.protocol.castle.flags import notes_on
from goldenfish.protocol.describing import RULE_TOKENS, describe_cure, describe_with_id
from goldenfish.protocol.flows.recollection import recollect
from goldenfish.protocol.priors import feedback, reports_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.following import Documents, with_originals
from goldenfish.search.following.listing import ROOT
from goldenfish.search.index.cache import MANIFEST, cache_folder
from goldenfish.search.keys import Selection, file_path, key
from goldenfish.search.origins import Linked
from goldenfish.store import disk, hint_log
from goldenfish.store.folder import cache_for
from goldenfish.store.places import personal_root, user_config_path
from goldenfish.store.state import CACHE, HINT_CACHE, PROPOSALS
from goldenfish.store.user_config import links_of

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
_FIX_TOKENS = 360
_PROMPT_LINE_TOKENS = 150
_MOST_FILE_LINES, _FILE_LINE_TOKENS = 3, 60
_MOST_COMMAND_LINES, _COMMAND_LINE_TOKENS = 2, 80

_FIX, _FILE, _PROMPT = "Known fix for this error", "About this file", "Relevant memories"
_COMMAND, _RULES = "Known about this command", "Rules for this"


class Hints:
    """Gathers what could be said about one event, and then says the part that its session has not been told."""

    def __init__(self, workspace: Workspace, event: Event) -> None:
        self._workspace = workspace
        self._event = event
        self._told = Told(workspace.store.places, event.session, event.subagent)
        self._rules: list[Rule] = []
        # The `stamp` of the call, if it brings rules.
        self._stamp = ""
        self._loaded = Loaded(workspace, event.harness)
        # Lines by the id of their record.
        self._fix: dict[str, str] = {}
        self._relevant: dict[str, str] = {}
        # For each file that was touched, the records that name it and those of each glob that covers it.
        self._files: dict[str, dict[str, list[Entry]]] = {}
        # For each command that is about to run, the lessons that name it.
        self._commands: dict[str, list[Entry]] = {}

    @property
    def known_fix(self) -> str | None:
        """The id of the fix for the call's failure, whether or not the session has been told it before."""
        return next(iter(self._fix), None)

    def consider_command(self, call: Call) -> None:
        workspace = self._workspace
        for command in filter(call.runs_as_written, _current_cache(workspace).commands):
            lessons = _valid(workspace).passing(workspace.everywhere.having(key("command", command)))
            reports = reports_on(workspace.everywhere, (entry.id for entry in lessons))
            self._commands[command] = [entry for entry in lessons if feedback(reports.get(entry.id)) >= 1]

    def consider_call(self, call: Call) -> None:
        workspace = self._workspace
        self._rules = rules_to_tell(call)
        self._stamp = call.stamp if self._rules else ""
        if call.log and (call.has_failed or _current_cache(workspace).suggests_failure(call)):
            self._fix = _known_fix(workspace, call.log)
        if not self._fix and (pending := self._told.get(PENDING)):
            self._fix = _fix_with_id(workspace, pending)
        if not call.has_failed:
            cache = _current_cache(workspace)
            for path in call.files:
                if covering := cache.covering(path):
                    self._files[path] = {place: self._not_loaded(_anchored_to(workspace, place)) for place in covering}

    def consider_prompt(self, prompt: str) -> None:
        workspace, start = self._workspace, prompt[:_LONGEST_PROMPT]
        criteria = _valid(workspace, KNOWLEDGE)
        found = recollect(workspace, start, None, criteria, _CANDIDATES, strict=True, respell=False)
        if len(found.terms) >= _SURE_TERMS:
            least = _SURE_SCORE_OF_ONE_LINE if found.asked and found.asked.is_question else _SURE_SCORE
            sure = [hit for hit in found.hits if hit.is_sure and hit.score >= least]
            entries = workspace.everywhere.get_many(hit.id for hit in sure)
            new = {entry.id for entry in entries.values() if not self._loaded.has(entry)}
            self._relevant = {
                hit.id: describe_with_id(hit.record, notes_on(workspace, entries[hit.id]))
                for hit in sure
                if hit.id in new
            }

    def _not_loaded(self, entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if not self._loaded.has(entry, with_its_files=True)]

    def tell(self) -> str:
        """Write the text for the model, and note that the agent has had it."""
        told = self._told
        pending = "" if self._event.can_answer else next((id for id in self._fix if id not in told), "")
        if pending != told.get(PENDING):
            told.add({PENDING: pending})
        if not self._event.can_answer:
            return ""
        layout = Layout((_FIX, _RULES, _COMMAND, _FILE, _PROMPT))
        for rule in [rule for rule in self._rules if told.claim(rule.mark)]:
            layout.offer(_RULES, rule.line, rule.id, tokens=RULE_TOKENS)
            self._note("file" if rule.files else "command", rule.id)
        told.add({rule.mark: self._stamp for rule in self._rules})
        for section, lines, tokens in ((_FIX, self._fix, _FIX_TOKENS), (_PROMPT, self._relevant, _PROMPT_LINE_TOKENS)):
            for id in [id for id in lines if id not in told and told.claim(id)]:
                layout.offer(section, lines[id], id, tokens=tokens)
                self._note("told" if section == _FIX else "prompt", id)
        self._offer_commands(layout)
        self._offer_files(layout)
        return layout.within(_HINT_TOKENS_WITH_RULES if self._rules else _HINT_TOKENS)[0]

    def _note(self, happening: hint_log.Happening, id: str) -> None:
        hint_log.note(self._workspace.store, self._workspace.now, self._event.session, happening, id)
        # Before a command it is only a warning, so the whole fix is still told if the command fails.
        self._told.add({f"warned:{id}" if happening == "command" else id: ""})

    def _offer_commands(self, layout: Layout) -> None:
        told = self._told
        marks = {f"command:{name}": each for name, each in self._commands.items() if f"command:{name}" not in told}
        lessons = [entry for entries in marks.values() for entry in entries if entry.id not in told]
        for entry in [each for each in lessons if f"warned:{each.id}" not in told][:_MOST_COMMAND_LINES]:
            if told.claim(f"warned:{entry.id}"):
                line = describe_cure(entry.record, notes_on(self._workspace, entry))
                layout.offer(_COMMAND, line, entry.id, tokens=_COMMAND_LINE_TOKENS)
                self._note("command", entry.id)
        told.add(dict.fromkeys(marks, ""))

    def _offer_files(self, layout: Layout) -> None:
        told = self._told
        files = {path: places for path, places in self._files.items() if f"file:{path}" not in told}
        places = {place: entries for each in files.values() for place, entries in each.items()}
        fresh = {entry.id: entry for entries in places.values() for entry in entries if entry.id not in told}
        for entry in list(fresh.values())[:_MOST_FILE_LINES]:
            if told.claim(entry.id):
                line = describe_with_id(entry.record, notes_on(self._workspace, entry))
                layout.offer(_FILE, line, entry.id, tokens=_FILE_LINE_TOKENS)
                self._note("file", entry.id)
        # A record that found no room comes with the next file that its glob covers.
        spent = [place for place, entries in places.items() if all(entry.id in told for entry in entries)]
        told.add({f"file:{place}": "" for place in (*files, *spent)})


def _fix_with_id(workspace: Workspace, id: str, log: str = "") -> dict[str, str]:
    """Of the stored error, it quotes only the lines that this log has too."""
    entry = workspace.everywhere.get(id)
    if not entry or entry.is_erased or not _valid(workspace).passing([entry]):
        return {}
    printed = [line for line in (getattr(entry.record, "error", None) or "").split("\n") if line.strip() in log]
    return {entry.id: describe_with_id(entry.record.but(error="\n".join(printed)), notes_on(workspace, entry))}


def _known_fix(workspace: Workspace, log: str) -> dict[str, str]:
    """Find the best fix that matches a log exactly, has advice, and has not failed more often than it worked."""
    for hit in recollect(workspace, None, log, _valid(workspace), _CANDIDATES, strict=True).hits:
        has_advice = any(getattr(hit.record, name, None) for name in ("solution", "cause", "tried"))
        # A log that names the fix comes from a line that also ran `fish recall`, and so quotes the error.
        if hit.match == "exact" and hit.failed <= hit.worked and has_advice and hit.id not in log:
            return _fix_with_id(workspace, hit.id, log)
    return {}


def _anchored_to(workspace: Workspace, place: str) -> list[Entry]:
    """Find the valid knowledge that names this very path or glob: the pinned first, and then the newest."""
    criteria = _valid(workspace, KNOWLEDGE)
    entries = criteria.passing(_spoken_of(workspace).find(criteria.selection([key("file", place)])))
    naming = [entry for entry in entries if place in map(file_path, entry.record.files)]
    return sorted(naming, key=lambda entry: (not entry.record.pinned, -seconds(entry.record.updated_at)))


def _current_cache(workspace: Workspace) -> HintCache:
    """Read the quiet hook's cache, or make it anew. The files' states are taken first, so that no change is missed."""
    store = workspace.store
    if cache := read_cache(store.places):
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
            cache.linked = cache_for(store.root, workspace.caller.environment).path(f"{CACHE}/cues")
            disk.replace(cache.linked, json.dumps({"words": words, "commands": commands}).encode(), durable=False)
        disk.replace(store.places.path(HINT_CACHE), json.dumps(vars(cache)).encode(), durable=False)
    cache.words += words
    cache.commands += commands
    return cache


def _spoken_of(workspace: Workspace) -> Catalog:
    """The stored records, the sure proposals, the live store's and the followed documents.

    Commits would have something to say of every file.
    """
    catalog = workspace.stored.beside(
        [each for each in workspace.other_shards if each.origin.type == "inbox"] + workspace.live_shards
    )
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


def _valid(workspace: Workspace, kinds: tuple[str, ...] = ()) -> Criteria:
    return Criteria(now=workspace.now, config=workspace.config, kind=list(kinds))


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
    index = os.path.join(cache_folder(workspace.store, origin), MANIFEST)
    return {path: state_of(path) for path in (index, *(os.path.join(workspace.store.project, each) for each in paths))}


def _linked_states(workspace: Workspace) -> dict[str, str]:
    """Give the state of the files that hold each linked store's Castle, or of its folder if it is missing.

    The store's index is watched too, since a hook does without a store until that has been built.
    """
    environment = workspace.caller.environment
    states: dict[str, str] = {}
    indexes = []
    for link in links_of(workspace.store):
        try:
            indexes.append(cache_for(link.root(), environment).path(f"{CACHE}/{Linked.cache_name}/{MANIFEST}"))
            states |= castle_states(link.root())
        except (GoldenfishError, OSError):
            states[link.path] = state_of(link.path)
    _ = workspace.linked_shards  # this brings the indexes up to date
    return states | {path: state_of(path) for path in indexes}
