"""Making a store from the template, or completing one. Nothing that exists is overwritten."""

import os
import shlex
from pathlib import Path
from typing import get_args

from goldenfish.core.caller import Caller
from goldenfish.core.errors import invalid, refused
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import FILES, SHARED_SESSIONS
from goldenfish.core.records.values import Json, Result
from goldenfish.core.text.decoding import decode_text
from goldenfish.store import disk, safety_copy
from goldenfish.store.config import CONFIG, JournalMode
from goldenfish.store.places import FIRST_FILE, refuse_if_hidden
from goldenfish.store.safety_copy import IGNORE_FILE, change_uncommitted
from goldenfish.store.state import JOURNAL, PRIVATE_STORE
from goldenfish.store.store import USUAL_TRUNKS, Store
from goldenfish.store.worktree import Worktree, find_worktree

# Should the command be missing, git would keep our side alone and show no marker, so a text merge stands by.
_DRIVER = "goldenfish merge-driver %O %A %B %P || git merge-file %A %O %B"
DRIVER_SECTION = "merge.goldenfish"
_DRIVER_KEY = f"{DRIVER_SECTION}.driver"
_SESSION_RULES = b"# Session data"
_PROTECTED_TRUNK = "If your trunk is protected, run `fish init --journal always`, so that no write can conflict."
GIT_FILES = (".gitignore", ".gitattributes")
# The journal's files are new each time, so two names stand for them.
_SHARED_FILES = (
    *(CONFIG, *GIT_FILES, FILES["task"], SHARED_SESSIONS),
    *(path for path in FILES.values() if path.startswith("castle/")),
    *(f"{JOURNAL}/next.jsonl", f"{JOURNAL}/next.md"),
)


class Initialised(Result):
    path: str
    created: bool
    merge_driver: bool
    private: bool
    advice: list[str] = []


def initialise(
    root: str,
    caller: Caller,
    *,
    trunk: str | None = None,
    journal: JournalMode | None = None,
    commit_sessions: bool = False,
    private: bool = False,
    shared: bool = False,
) -> Initialised:
    if trunk is not None and not trunk.strip():
        raise invalid("trunk: is empty", "Name the branch that others are merged into, such as main.")
    if private and (shared or commit_sessions):
        raise invalid("private: keeps everything from git", "Leave out --shared and --commit-sessions.")
    settings: Json = {"trunk": trunk, "journal": journal and choice(get_args(JournalMode), "journal", journal)}
    root = os.path.realpath(root)
    refuse_if_hidden(caller, root)
    if private:
        _refuse_if_tracked(root, caller)
    if not os.path.exists(os.path.join(root, CONFIG)):
        safety_copy.restore(root, caller.environment)
    os.makedirs(root, exist_ok=True)
    store = Store(root, caller)
    with store.locked():
        is_new = store.read(CONFIG) is None
        if is_new and store.worktree and not trunk:
            settings["trunk"] = _unusual_trunk(store.worktree)
        if (private and not store.is_private) or (shared and store.is_private):
            _set_private(store, private)
        add_missing_files(store)
        settings["commit_sessions"] = commit_sessions and not store.is_private
        configure(store, "git", {name: value for name, value in settings.items() if value})
        if settings["commit_sessions"]:
            store.change(".gitignore", _without_session_rules)
    result = Initialised(path=store.root, created=is_new, merge_driver=False, private=store.is_private)
    if (worktree := store.worktree) and not store.is_private:
        result.merge_driver = register_driver(worktree)
        if not result.merge_driver:
            cause = worktree.complaint() or "git's config cannot be written"
            result.advice.append(f"The merge driver was not registered, because {cause}")
        result.advice += map(". ".join, ignored_store(store))
        if worktree.ask("remote") and (journal or store.config.git_journal) == "branches":
            result.advice.append(_PROTECTED_TRUNK)
    return result


def _refuse_if_tracked(root: str, caller: Caller) -> None:
    worktree = find_worktree(root, caller.environment)
    if worktree and worktree.ask("ls-files", "--", root):
        hint = "Keep what is yours alone in your personal store: `fish learn TEXT --store personal`."
        raise refused(f"git already tracks {root}, so it cannot be private", hint)


def _set_private(store: Store, private: bool) -> None:
    store.require_private()
    if not private:
        safety_copy.drop_other_copies(store.places)
    elif safety_copy.is_private(store.path(PRIVATE_STORE)):
        raise refused("this clone has a private store already", f"Move {store.root} away, and that one comes back.")
    store.put(IGNORE_FILE, safety_copy.IGNORE_ALL if private else _template()[IGNORE_FILE])
    change_uncommitted(store, lambda noted: None if store.answers_for(noted.worktree) else noted)
    store.is_private = private


def _without_session_rules(ignored: bytes) -> bytes:
    if _SESSION_RULES not in ignored:
        return ignored
    rules = _template()[".gitignore"].partition(_SESSION_RULES)[2].split(b"\n")[1:]
    kept = [line for line in ignored.splitlines() if line not in rules and not line.startswith(_SESSION_RULES)]
    return b"\n".join(kept) + b"\n"


def add_missing_files(store: Store) -> None:
    # The config goes last: a store that has it is whole.
    for path, data in sorted(_template().items(), key=lambda item: (item[0] == CONFIG, item[0] != FIRST_FILE)):
        if not os.path.lexists(store.path(path)):
            store.changes += 1
            store.put(path, data)
    for folder in ("bubble", "gravel/context_pages", "gravel/sessions"):
        disk.make_folder(store.path(folder))


def has_driver(worktree: Worktree, *options: str) -> bool:
    return worktree.ask("config", *options, _DRIVER_KEY) is not None


def register_driver(worktree: Worktree) -> bool:
    """False where git's config cannot be written."""
    return has_driver(worktree) or worktree.run("config", _DRIVER_KEY, _DRIVER) is not None


def _template() -> dict[str, bytes]:
    # A wheel carries the template inside the package. A checkout has its single copy beside it.
    folder = Path(__file__).parents[1] / "template"
    folder = folder if folder.is_dir() else folder.parents[1] / ".memory-template"
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _unusual_trunk(worktree: Worktree) -> str | None:
    """The trunk's name, where it is not one that is assumed anyway."""
    remote_head = worktree.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD")
    has_usual = worktree.ask("for-each-ref", *(f"refs/heads/{name}" for name in USUAL_TRUNKS))
    if has_usual and not remote_head:
        return None
    trunk = remote_head.removeprefix("refs/remotes/origin/") if remote_head else worktree.branch
    return None if trunk in USUAL_TRUNKS else trunk


def configure(store: Store, table: str, settings: Json) -> None:
    """Set keys in one table of the config, keeping the comments and all else."""
    if all(getattr(store.config, f"{table}_{name}") == value for name, value in settings.items()):
        return
    import tomlkit
    from tomlkit.items import Array

    def configured(data: bytes) -> bytes:
        document = tomlkit.parse(decode_text(data, CONFIG))
        values = {name: tomlkit.item(value) for name, value in settings.items()}
        for value in values.values():
            if isinstance(value, Array):  # with an item a line, a change to the list is easy to review
                value.multiline(len(value) > 1)
        document.setdefault(table, tomlkit.table()).update(values)
        return tomlkit.dumps(document).encode()

    store.change(CONFIG, configured)


def ignored_store(store: Store) -> list[tuple[str, str]]:
    """Each rule by which `git add` passes over files that teammates are meant to get, as a message and its cure.

    The cure is not `git add -f`, which would add the store's private files too, and miss the next journal file.
    """
    place = store.place_in_project
    paths = [f"{place}/{path}" for path in _SHARED_FILES]
    rules = store.worktree.ignore_rules(paths) if store.worktree and not store.is_private else {}
    parent, _, name = place.rpartition("/")
    is_parent_ignored = rules and parent and store.worktree and store.worktree.ignore_rules([parent])
    exception = f"Add the lines `!/{name}/` and `!/{name}/**` at the end of {parent}{parent and '/'}.gitignore."
    cures = {
        rule: "Remove that rule, or narrow it." if is_parent_ignored or rule.startswith(f"{place}/") else exception
        for rule in rules.values()
    }
    return [_ignored(f"files of {place}/", rule, cure) for rule, cure in cures.items()]


def ignored_files(store: Store, paths: list[str]) -> list[tuple[str, str]]:
    """`paths` start beside the store. Git goes on tracking a file once it has been added, whatever the rules say."""
    beside = os.path.dirname(store.place_in_project)
    from_top = [f"{beside}/{path}" if beside else path for path in paths]
    rules = store.worktree.ignore_rules(from_top) if store.worktree else {}
    return [
        _ignored(path, rule, f"Run `git add -f {shlex.quote(path)}` in the repository's root.")
        for path, rule in rules.items()
    ]


def _ignored(what: str, rule: str, cure: str) -> tuple[str, str]:
    return f"git keeps {what} from your teammates, by the ignore rule {rule}", cure
