"""A project's keys on the server: reading them into the cache, changing items, sending posts and rotating the key."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.decode import checked
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import Note, Record, Snapshot, folded, with_parents
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.fitting import one_line
from goldenfish.live import values
from goldenfish.live.access import NO_KEY, Address, Keyring, mark_as_remote, marks_of
from goldenfish.live.cache import POSTS, Cache, ServerState
from goldenfish.live.values import AGENT, ENDED, LEASE, LEAVING, NOTE, Change, Item, Post, fields_of, name_for, text_of
from goldenfish.search.criteria import Criteria

# Encryption makes a value a third longer.
_LARGEST_ENCRYPTED = 2 * values.LARGEST_BYTES
_LONGEST_CAUSE = 120
_CONFIRMATION_MILLISECONDS = 2000
_STREAM = "lessons"
# The keys that any script may use, with `meta` first. A script is run again for each that others add meanwhile.
_FIXED_KEYS = ("meta", "items", "due", "priority", "filed", "indexes", _STREAM, "posted")
_MOST_RUNS = 20
# How many posts travel in one round trip.
_PAGE = 200
# A note's rank is its priority times this, plus when it was made in milliseconds.
_RANKS_A_PRIORITY = 10**13
# How the fields of `meta` start that say whose store it is.
_REPOSITORY = "repository:"
_RECORDED_IN_CLEAR = ("harness", "session", "agent", "active_at", "files", "task_ids")


class Server:
    def __init__(self, url: str, cache: Cache, *, is_joining: bool) -> None:
        self.address = Address(url)
        self.keyring = Keyring(cache.store.caller.environment)
        try:
            from goldenfish.live.connection import Connection  # redis-py is an extra
        except ImportError as error:
            raise values.not_installed(error.name) from None
        self.connection = Connection(self.address)
        self._cache = cache
        self._is_joining = is_joining
        # It differs after the server has been emptied. It is empty itself until a writer has greeted an empty server.
        self.generation = ""
        self._repositories: set[str] = set()
        # The ids of the keys that were rotated out, and whether some values may still be encrypted with one.
        self._retired: list[str] = []
        self._is_rotating = False
        # Why each value was skipped, since the last report.
        self._faults: list[str] = []
        # How many scripts have written.
        self.writes = 0

    def key(self, name: str) -> str:
        return self.address.prefix + name

    def greet(self, *, was_encrypted: bool) -> None:
        """Learn the store's generation, and check our keys against it. An empty store is begun with our newest key.

        `was_encrypted` says that the store has been encrypted, so that a caller with no key must send it nothing.
        """
        if was_encrypted:
            self.keyring.require_keys()
        self._read_meta()
        is_begun = bool(self.generation)
        new = {_REPOSITORY + mark: "" for mark in self._admitted() - self._repositories}
        try:
            if not is_begun:
                self._set_meta("", generation=new_id(), key=self.keyring.newest, **new)
            elif new:
                self._set_meta(self.keyring.current, **new)
        except GoldenfishError as error:
            if error.code != "read_only" and not (is_begun and isinstance(error, values.FullError)):
                raise

    def _admitted(self) -> set[str]:
        """The marks of the repositories that the store is for, with ours.

        GOLDENFISH_LIVE applies wherever a command runs, so a clone may use a store only if they have a mark in common.
        An emptied server is still for the repositories that it was for, and a new one is for the first to come.
        """
        store, contact = self._cache.store, self._cache.contact
        ours, theirs = marks_of(store, contact.marks), self._repositories or {*contact.repositories}
        contact.marks, contact.repositories = sorted(ours), sorted(theirs)
        if theirs and theirs.isdisjoint(ours) and not self._is_joining:
            message = f"the live store's project {self.address.project} belongs to another repository"
            hint = "Unset GOLDENFISH_LIVE here, or name another project. To share it, run `fish live connect URL`."
            raise GoldenfishError("bad_config", message, hint)
        contact.repositories = sorted({*theirs, *ours, mark_as_remote(store)})
        return {*contact.repositories}

    def _set_meta(self, if_key: str, **fields: str) -> None:
        self._write("greet", {"if_key": if_key, "fields": fields})
        self._read_meta()

    def _read_meta(self) -> None:
        """One that is damaged counts as missing."""
        meta = self.key("meta")
        replies = self.connection.send(("HMGET", meta, "generation", "key", "retired", "resealing"), ("HKEYS", meta))
        fields, names = ([None] * 4, []) if "WRONGTYPE" in str(replies[0]) else map(self.connection.checked, replies)
        generation, key, retired, resealing = map(text_of, fields)
        marks = (name.partition(_REPOSITORY)[2] for name in map(text_of, names))
        self._repositories = {*filter(None, marks)}
        if re.fullmatch(f"[0-9a-fA-F]+ ([0-9a-fA-F]+|{NO_KEY})", f"{generation} {key}"):
            self.keyring.use(key, meta)
            self.generation, self._retired, self._is_rotating = generation, retired.split(), bool(resealing)
        else:
            self.generation = ""

    def is_replicated(self) -> bool:
        """Whether most of the primary and its replicas have what was just written. A lone server is all there is."""
        online = sum("state=online" in value for value in self.info("replication").values())
        needed = (max(online, self.connection.known_replicas) + 1) // 2
        return not needed or self.connection.ask("WAIT", needed, _CONFIRMATION_MILLISECONDS) >= needed

    def info(self, section: str) -> dict[str, str]:
        """Nothing, where the server refuses. INFO is one of the @dangerous commands, which many users are denied."""
        (reply,) = self.connection.send(("INFO", section))
        lines = [] if isinstance(reply, Exception) else text_of(reply).splitlines()
        return {name: value for name, _, value in (line.partition(":") for line in lines)}

    def pull(self) -> None:
        """Bring the whole cache up to date."""
        with self._cache.changing() as seen:
            self.greet(was_encrypted=seen.is_encrypted)
            was_emptied = self.generation != seen.generation
            items = self.read_items({} if was_emptied else seen.items, all=True)
            self._pull_posts(seen, anew=was_emptied)
            if was_emptied:
                seen.lost |= {name: item for name, item in seen.items.items() if item.body}
            # The server lists no task that has ended, and a claim that met one has noted it here.
            seen.items = {name: item for name, item in seen.items.items() if item.mark == ENDED} | items
            seen.generation, seen.is_encrypted = self.generation, self.keyring.has_keys

    # Items

    def pull_items(self, names: list[str], **selection: Any) -> None:
        with self._cache.changing() as seen:
            known = {name: seen.items.pop(name) for name in names if name in seen.items}
            seen.items |= self.read_items(known, names=names, **selection)

    def pull_notes(self, criteria: Criteria) -> None:
        """Fetch the notes that the index sets select, and check those that the cache has already."""
        any_of = [[f"type:{each}" for each in criteria.type], [f"scope:{each}" for each in criteria.scope]]
        labels = [*filter(None, any_of), *([f"tag:{folded(tag)}"] for tag in criteria.tag)]
        self.pull_items(
            [name for name, item in self._cache.state.items.items() if item.sort == NOTE],
            groups=[[self._set_of(label) for label in group] for group in labels],
            lowest_rank=str((criteria.min_priority or 0) * _RANKS_A_PRIORITY),
        )

    def read_items(self, known: Mapping[str, Item], **request: Any) -> dict[str, Item]:
        """Give `all` items, or those with these `names`, in one round trip. Of the `known`, only changes travel."""
        names = [*known, *request.get("names", ()), *(name for group in request.get("groups", ()) for name in group)]
        request["known"] = {name: item.version for name, item in known.items()}
        replies = self._run("EVAL_RO", b"#!lua flags=no-writes\n" + _source("read"), request, names)
        items = [self._item_from(reply) if reply[1:] else known[text_of(reply[0])] for reply in replies]
        return {item.name: item for item in items}

    def _item_from(self, reply: list[Any]) -> Item:
        name, milliseconds, version, mark, value, reads, read_at = reply
        item = Item(name=text_of(name), version=text_of(version), mark=text_of(mark), seen_at=self._cache.now())
        if milliseconds >= 0:
            item.until = item.seen_at + milliseconds / 1000
        if item.mark != ENDED and (post := self._decoded(value, item.name)):
            if isinstance(post.record, Note):
                note = _with_reads(post.record, reads, text_of(read_at))
                post.revision, item.reads = Revision.of(note), note.access_count
            item.body = post.as_json()
        return item

    def change_items(self, changes: Sequence[Change], *, cap: int | None = None) -> list[Item]:
        """Make the changes as one transaction, and give the notes that are leaving because they were over the `cap`.

        Raises OutdatedError, with nothing changed, if one that is required cannot be made.
        """
        request: Json = {"changes": [self._described_change(each) for each in changes]}
        names = [name for each in request["changes"] for name in (*each.get("sets", ()), *each.get("stray_sets", ()))]
        names += [each.name for each in changes]
        only_frees = all(each.action in ("remove", "leave") for each in changes)
        _, replies = self._write("change", request | {"cap": cap} if cap else request, names, only_frees)
        return [self._item_from(reply) for reply in replies]

    def _described_change(self, change: Change) -> Json:
        described = {name: value for name, value in vars(change).items() if value is not None}
        if (seconds_left := described.pop("seconds", None)) is not None:
            described["milliseconds"] = str(max(1, round(seconds_left * 1000)))
        if post := described.pop("post", None):
            described["value"] = self._encoded(post, change.name)
            if isinstance(post.record, Note) and change.mark != LEAVING:
                described |= {"sets": self.sets_of(post.record), "rank": str(rank_of(post.record))}
        return described

    def sets_of(self, note: Note) -> list[str]:
        """Name the index sets that should hold a note."""
        labels = [f"type:{note.type}", *(f"tag:{folded(tag)}" for tag in note.tags)]
        labels += [f"scope:{scope}" for scope in with_parents(note.scope)] if note.scope else []
        return sorted({self._set_of(label) for label in labels})

    def _set_of(self, label: str) -> str:
        return f"index:{self.keyring.hidden(label)}"

    # The stream

    def _pull_posts(self, seen: ServerState, *, anew: bool) -> None:
        """Read on from the cursor. If the server has lost the last post that was seen, it may have lost any."""
        anew = anew or self._cache.size_of(POSTS) != seen.size
        anew = anew or bool(seen.last_post and not self._still_has(*seen.last_post))
        if anew:
            seen.cursor, seen.last_post = "", None
        arrived = []
        for entry, value in self._entries_after(seen.cursor):
            seen.cursor = entry
            if post := self._decoded(value, _STREAM, entry):
                arrived.append(post)
                seen.last_post = post.token, entry
        self._cache.add_posts(seen, arrived, anew=anew)

    def _entries_after(self, cursor: str) -> Iterator[tuple[str, bytes | None]]:
        """Yield each entry's id and value, oldest first."""
        while True:
            start = f"({cursor}" if cursor else "-"
            page = self.connection.ask("XRANGE", self.key(_STREAM), start, "+", "COUNT", _PAGE)
            for entry, fields in page:
                cursor = text_of(entry)
                yield cursor, fields_of(fields).get(b"value")
            if len(page) < _PAGE:
                return

    def _still_has(self, token: str, entry: str) -> bool:
        """Whether it still knows that it took a post as this entry."""
        questions = ("EXISTS", self.key(_STREAM)), ("ZSCORE", self.key("posted"), token)
        exists, milliseconds = self.connection.ask_all(*questions)
        return bool(exists) and text_of(milliseconds) == entry.partition("-")[0]

    def send_outbox(self) -> list[str]:
        """Send it, and any posts that the server has lost. Gives the names of the outbox's files."""
        cache, seen = self._cache, self._cache.state
        waiting, reads = cache.outbox.posts(), cache.outbox.reads()
        posts = [post for post in cache.posts() if not post.entry] if seen.has_lost_posts else []
        posts += [post for each in waiting.values() for post in each]
        if erased := seen.erased_entries:  # first, because even a full server allows it
            self._run_post_script([], deleted=erased)
            with cache.changing() as latest:
                latest.erased_entries = [entry for entry in latest.erased_entries if entry not in erased]
        erasures, now = cache.erasures(seen), cache.now()
        self._send_posts([post for post in posts if not erasures.cover(post.record) and not post.has_expired(now)])
        if counted := [each for each in reads.values() if each]:  # a note that is read enough no longer expires
            names = [name for each in counted for name in each.names]
            self._run_post_script(names, reads=counted, reads_to_keep=cache.store.config.notes_promote_accesses)
        return [*waiting, *reads]

    def _send_posts(self, posts: Sequence[Post], *, replacing: bool = False) -> None:
        """A post that the server has had before is passed over, unless it is `replacing` its own entry."""
        for start in range(0, len(posts), _PAGE):
            page = [self._described_post(post, replacing) for post in posts[start : start + _PAGE]]
            self._run_post_script([each["ends"] for each in page if "ends" in each], posts=page)

    def _described_post(self, post: Post, replacing: bool) -> Json:
        described = {"token": post.token, "value": self._encoded(post, _STREAM)}
        if post.record.kind == "task":
            described["ends"] = name_for(LEASE, post.record.id)
        return described | {"replaces": post.entry} if replacing else described

    def _run_post_script(self, names: list[str], **request: object) -> None:
        limits = {"lifetime": str(values.LIFETIME_SECONDS * 1000), "cap": values.MOST_POSTS}
        self._write("post", {"posts": [], "reads": [], **limits, **request}, names, only_frees="deleted" in request)

    def rotate_key_if_due(self) -> bool:
        """Any writer that has both keys does it, and carries on where another stopped. Says whether it was due.

        From the first step on, the scripts refuse any write that is encrypted with the old key. A client that still
        lists a retired key first must not turn the store back to it.
        """
        keyring = self.keyring
        if keyring.newest not in (keyring.current, *self._retired):
            retired = " ".join([*self._retired, keyring.current])
            self._set_meta(keyring.current, key=keyring.newest, retired=retired, resealing="yes")
        elif not self._is_rotating:
            return False
        old = [(entry, value) for entry, value in self._entries_after("") if not keyring.is_current(value)]
        posts = [self._decoded(value, _STREAM, entry) for entry, value in old]
        self._send_posts([post for post in posts if post], replacing=True)
        self._run_post_script([], deleted=[])  # which leaves no trace of the entries that were replaced
        # A note that is edited meanwhile has a new mark and the new key. One that is only read keeps its count.
        items = [item for item in self.read_items({}, all=True).values() if item.body]
        changes = [item.putting_back(self._cache.now(), if_mark=item.mark) for item in items]
        self.change_items([change.but(reads=None) for change in changes])
        self._set_meta(keyring.current, resealing="")
        return True

    # Scripts and values

    def _write(self, script: str, request: Json, names: Iterable[str] = (), only_frees: bool = False) -> Any:
        """A full server refuses a script that starts with `#!lua`. It lets any other go on once that has written."""
        first_line = b"#!lua flags=allow-oom\n" if only_frees else b"#!lua\n"
        reply = self._run("EVAL", first_line + _source(script), request | {"version": new_id()}, names)
        self.writes += 1
        return reply

    def _run(self, command: str, source: bytes, request: Json, names: Iterable[str]) -> Any:
        """`names` are the keys that the script is known to use, and it asks for any others.

        Raises OutdatedError, with nothing written, if the store is no longer as it was when it was greeted.
        """
        body = to_json(request | {"generation": self.generation, "key": self.keyring.current})
        keys = [self.key(name).encode() for name in dict.fromkeys((*_FIXED_KEYS, *names))]
        for _ in range(_MOST_RUNS):
            (reply,) = self.connection.send((command, source, len(keys), *keys, body))
            if command == "EVAL" and self.connection.is_forbidden(reply):
                hint = "Ask for a user that `fish live acl NAME --role writer` describes."
                raise GoldenfishError("read_only", "this user may only read the live store", hint)
            match self.connection.checked(reply):
                case [b"undeclared", more]:
                    keys += [self.address.prefix.encode() + name for name in {*more}]
                case [b"outdated"]:
                    break
                case _:
                    return reply
        raise OutdatedError

    def _encoded(self, post: Post, name: str) -> str:
        """Every value passes here on its way to the server."""
        if isinstance(post.record, Snapshot) and not self.keyring.has_keys:
            post = Post(Revision.of(_without_dialogue(post.record)), post.sender, post.at)
        return self.keyring.encrypted(post.as_bytes(), self.key(name))

    def _decoded(self, value: bytes | None, name: str, entry: str = "") -> Post | None:
        """What the server gives is someone else's input. A value that is not a fitting post is noted and skipped."""
        try:
            if not value or len(value) > _LARGEST_ENCRYPTED:
                raise ValueError("it is empty, or too large")
            post = Post.from_json(orjson.loads(self.keyring.decrypted(value, self.key(name))))
            if not _belongs(post.record, name):
                raise ValueError(f"that {post.record.kind} does not belong where it is")
        except ValueError as error:
            self._faults.append("it is not JSON" if isinstance(error, orjson.JSONDecodeError) else str(error))
            return None
        post.at, post.entry = min(post.at, self._cache.now()), entry
        return post

    def report_faults(self) -> None:
        if faults := self._faults:
            first = f"the first: {one_line(faults[0])[:_LONGEST_CAUSE]}"
            self._cache.store.warn(f"skipped {len(faults):,} of the live store's values as malformed ({first})")
        self._faults = []


def rank_of(note: Note) -> int:
    made = min(max(0, round(seconds(note.created_at) * 1000)), _RANKS_A_PRIORITY - 1)
    return note.priority * _RANKS_A_PRIORITY + made


def _with_reads(note: Note, reads: bytes | None, read_at: str) -> Note:
    """The server counts a note's reads beside its value, so that reading one is no edit."""
    with suppress(ValueError, GoldenfishError):
        counted = note.but(access_count=int(reads or 0), last_accessed_at=read_at or note.last_accessed_at)
        checked(counted)
        return counted
    return note


def _belongs(record: Record, name: str) -> bool:
    if name == _STREAM:
        return values.belongs_in_stream(record)
    sort = name.partition(":")[0]
    return record.kind == values.KIND_HELD.get(sort) and (sort == AGENT or name == name_for(sort, record.id))


def _without_dialogue(snapshot: Snapshot) -> Snapshot:
    """Leave out the text that hooks took from a session with nobody asking.

    A plan, a command and the agent's last word may all repeat what the user said, so only the edited files' names stay.
    """
    recorded = {name: value for name, value in snapshot.recorded.items() if name in _RECORDED_IN_CLEAR}
    snapshot = snapshot.but(recorded=recorded if recorded.get("files") else {})
    tasks = snapshot.bubble.get("tasks", [])
    written = [task for task in tasks if not (task.get("source") or "").startswith("plan:")]
    if written == tasks and (tasks or not snapshot.task_ids):
        return snapshot
    ids, current = [task["id"] for task in written], snapshot.bubble.get("current")
    tree = snapshot.bubble | {"tasks": written, "current": current if current in ids else None}
    return snapshot.but(title=f"Session of {snapshot.agent}", task_ids=ids, bubble=tree)


@cache
def _source(script: str) -> bytes:
    folder = Path(__file__).with_name("scripts")
    return (folder / "common.lua").read_bytes() + (folder / f"{script}.lua").read_bytes()
