"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back.

Its words are first blanked where Bubbles, other records and unreadable lines have quoted them. The last step walks the
registry, over the private folder and the other worktrees' local files. It needs only the hashes that
`store/erasures.py` keeps, so where a sandbox kept the command from doing it, the next hook can.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import KNOWLEDGE, Page, Record, Snapshot, Task, Tombstone
from goldenfish.core.records.revisions import Revision, by_id, content_key, heads, salted_hash
from goldenfish.core.records.values import Json, parse_json, to_json, to_plain
from goldenfish.core.text.prose import plain, sentences
from goldenfish.core.text.rewriting import change_texts, with_texts_changed
from goldenfish.protocol.castle.inbox import changing_inbox
from goldenfish.protocol.gravel.handoff import Handoff, read_drafts, remove_draft, write_draft
from goldenfish.protocol.gravel.summaries import SEPARATOR
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import sources_of
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, REVISED, Selection, key
from goldenfish.store import disk
from goldenfish.store.bubbles import read_bubble
from goldenfish.store.erasures import ERASED_MARK, NAMES, UNFINISHED, Erasures, note_erasure
from goldenfish.store.folder import Folder
from goldenfish.store.formats import AT_THE_END, Contents, revisions_in
from goldenfish.store.inbox import Proposal, all_failures
from goldenfish.store.state import (
    BUBBLES,
    ERASURES,
    KINDS,
    OUTBOXES,
    PRIVATE,
    PRIVATE_TOMBSTONES,
    SET_ASIDE,
    WAITING,
    WATCHLISTS,
    Kind,
)

_TOMBSTONES = Selection(having=[[ERASED]], without=[])
# Shorter texts are too likely to stand elsewhere by chance. The count is of bytes, so Japanese needs fewer characters.
_SHORTEST_QUOTE = 8
# A lesser field, such as the solution "npm install", may well be other people's words too.
_SHORTEST_DETAIL = 24
# A clipped sentence may start with a speaker or a date, so it is known by so many of its last characters.
_TAIL_COMPARED = 40
_NAMES_IN_HANDOFF = ("harness", "session", "agent", "worktree", "branch", "outcome", "checks")


def erase(workspace: Workspace, entry: Entry) -> tuple[list[str], str]:
    """Give the ids that were erased, and the path of their tombstones."""
    doomed = _with_copies(workspace, entry)
    _confirm(workspace, doomed)
    _name_text_left_in_logs(workspace, doomed)
    _delete_from_other_histories(workspace, doomed)
    salt = next(iter(workspace.stored.reconciler.salts), None) or new_id()
    tombstones = [Revision.of(_tombstone(each, salt)) for each in doomed]
    _erase_all(workspace, doomed, tombstones)
    return [each.id for each in doomed], tombstones[0].path


def scrub_erased(workspace: Workspace) -> None:
    """Erase again whatever a merge has brought back, and the copies that only a tombstone's hash points to."""
    returned = returned_with_tombstones(workspace)
    withheld = with_withheld_revisions(workspace)
    if not returned and not withheld:
        return
    _confirm(workspace, returned + withheld)
    knowledge = [entry for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    copies = [entry for entry in knowledge if entry.is_erased]
    earlier = [revision for entry in knowledge if not entry.is_erased for revision in entry.withheld]
    if knowledge:
        ids = " ".join(entry.id for entry in knowledge)
        workspace.warn(f"these repeated an erased text, which is now removed: {ids}")
    # A new hash of the same text would hide a record that was learned again on purpose, so these have none.
    tombstones = [Revision.of(Tombstone(id=entry.id)) for entry in copies]
    _erase_all(workspace, [*returned, *copies], tombstones, earlier)


def scrub_tombstoned(workspace: Workspace) -> None:
    """Erase again only what has a tombstone of its own. A copy may be there on purpose, so it is just named."""
    returned, withheld = returned_with_tombstones(workspace), with_withheld_revisions(workspace)
    copies = [entry.id for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    erased = _tombstoned_ids(workspace)
    summaries = [entry for entry in withheld if any(_is_hidden(revision, erased) for revision in entry.withheld)]
    if returned or summaries:
        _confirm(workspace, returned + summaries)
        _erase_all(workspace, returned, [])
    if copies:
        workspace.warn(f"these repeat an erased text, which is not served; see `fish doctor`: {' '.join(copies)}")


def returned_with_tombstones(workspace: Workspace) -> list[Entry]:
    """The erased records whose own revisions are back in a file."""
    erased = workspace.stored.find(_TOMBSTONES)
    return [entry for entry in erased if not all(isinstance(each.record, Tombstone) for each in entry.revisions)]


def with_withheld_revisions(workspace: Workspace) -> list[Entry]:
    """The other records that hold erased text: copies of it, present or past, and summaries."""
    # Only a hash of its content tells a copy, so each record has to be read.
    kinds = [*KNOWLEDGE, "summary"] if workspace.stored.reconciler.salts else ["summary"]
    entries = workspace.stored.stream(Selection(having=[[key("kind", kind) for kind in kinds]], without=[]))
    return [entry for entry in entries if entry.withheld]


def _tombstoned_ids(workspace: Workspace) -> set[str]:
    return {entry.id for entry in workspace.stored.find(_TOMBSTONES)}


def _confirm(workspace: Workspace, entries: list[Entry]) -> None:
    confirm_in_files(workspace, workspace.stored.get_many(entry.id for entry in entries).values())


def _is_hidden(revision: Revision, erased_ids: set[str]) -> bool:
    if isinstance(revision.record, Tombstone):
        return False
    return not erased_ids.isdisjoint((*revision.key, *sources_of(revision)))


def _erase_all(
    workspace: Workspace, doomed: list[Entry], tombstones: list[Revision], earlier: Sequence[Revision] = ()
) -> None:
    """`earlier` has revisions to delete from records that otherwise stay."""
    store = workspace.store
    # Older tombstones count too, since a merge may have brought back what they hide.
    ids = {entry.id for entry in doomed} | _tombstoned_ids(workspace)
    earlier_keys, edited_ids = {each.key for each in earlier}, {each.id for each in earlier}
    # The quotes go first, so that a crash before the tombstone leaves a record that can be erased again.
    erased = [revision.record for entry in doomed for revision in entry.revisions] + [each.record for each in earlier]
    scrubber = _Scrubber(workspace, erased)
    scrubber.scrub()
    note_erasure(store, tombstones, scrubber.quotes.lasting)
    store.write(tombstones)
    workspace.share(tombstones)
    workspace.live.scrub_outbox(entry.record for entry in workspace.stored.find(_TOMBSTONES))
    if earlier:
        # Their summaries go before they do, because nothing else tells which summaries those are.
        store.delete_revisions(store.every_record_file(), lambda each: not edited_ids.isdisjoint(sources_of(each)))
    # Every file is searched, whatever the index says of where the text is.
    store.delete_revisions(
        store.every_record_file(), lambda revision: _is_hidden(revision, ids) or revision.key in earlier_keys
    )
    if store.can_write_private:
        _spread_erasures(workspace)
    else:
        workspace.discard_cache()
        workspace.warn(
            "what hooks gathered cannot be changed from this sandbox, so the next hook erases the text there"
        )


def _tombstone(entry: Entry, salt: str) -> Tombstone:
    return Tombstone(id=entry.id, salt=salt, hashes=sorted(salted_hash(salt, each) for each in _contents([entry])))


def _contents(entries: list[Entry]) -> set[str]:
    return {content_key(each.record) for entry in entries for each in entry.revisions if each.record.kind in KNOWLEDGE}


def _delete_from_other_histories(workspace: Workspace, doomed: list[Entry]) -> None:
    """A record that once said the same, and has been edited since, loses those revisions."""
    contents, ids = _contents(doomed), {entry.id for entry in doomed}
    kinds = [key("kind", entry.record.kind) for entry in doomed if entry.record.kind in KNOWLEDGE]
    if not kinds:
        return
    others = (entry for entry in workspace.stored.stream(Selection(having=[kinds, [REVISED]])) if entry.id not in ids)
    earlier = [each for entry in others for each in entry.revisions if content_key(each.record) in contents]
    if keys := {revision.key for revision in earlier}:
        workspace.store.delete_revisions({revision.path for revision in earlier}, lambda revision: revision.key in keys)
        workspace.warn(f"the text was also removed from the history of: {' '.join(by_id(earlier))}")


def _name_text_left_in_logs(workspace: Workspace, doomed: list[Entry]) -> None:
    """Text under a top heading belongs to no decision and is kept, but a person may have meant it as part of one."""
    ids = {entry.id for entry in doomed}
    for path in sorted({each.path for entry in doomed for each in entry.revisions if each.path.endswith(".md")}):
        contents = workspace.store.contents(path)
        for above, text in contents.asides:
            if above in ids or (above == AT_THE_END and contents.revisions and contents.revisions[-1].id in ids):
                heading = text.partition(b"\n")[0].decode()
                workspace.warn(f"{path}: the text under {heading!r} stood below the decision, and was left as it is")


def _with_copies(workspace: Workspace, entry: Entry) -> list[Entry]:
    """The record in every layer, records with the same content, a page's turns, and the feedback on them all."""
    record = entry.record
    doomed = [entry, *workspace.stored.get_many([entry.id]).values()]
    if record.kind in KNOWLEDGE:
        doomed += workspace.stored.having(*(key("content", content_key(each.record)) for each in entry.revisions))
    elif record.kind in ("turn", "note") and _is_distinctive(text := record.body_text()):
        alike = workspace.catalog.stream(Selection(having=[[key("kind", record.kind)]]))
        doomed += [other for other in alike if other.record.body_text() == text]
    elif isinstance(record, Page):
        doomed += workspace.stored.having(key("page", record.id))
    doomed += workspace.stored.having(*(key("target", each.id) for each in doomed))
    return [Entry(revisions) for revisions in by_id(each for found in doomed for each in found.revisions).values()]


def _is_distinctive(text: str) -> bool:
    return len(text.encode()) >= _SHORTEST_QUOTE


class _Quotes:
    """The erased texts, and the pieces into which a summary cuts them."""

    def __init__(self, records: list[Record]) -> None:
        texts = [text for record in records for text in _texts(record)]
        lines = [line for text in texts for line in text.split("\n")]
        self._whole = _longest_first([*texts, *(" ".join(text.split()) for text in texts)])
        statements = {" ".join(text.split()) for record in records for _, text in record.parts()[:1]}
        self._distinctive = [
            quote
            for quote in self._whole
            if " ".join(quote.split()) in statements or len(quote.encode()) >= _SHORTEST_DETAIL
        ]
        titles = (getattr(record, "title", "") for record in records)
        self._short_titles = [title for title in titles if len(title.encode()) < _SHORTEST_DETAIL]
        pieces = [" ".join(piece.split()) for line in lines for piece in re.split(r"(?<=[.!?]) |(?<=[。！？])", line)]
        # Summaries and handoffs quote without the Markdown.
        self._plain = _longest_first([plain(text) for text in texts])
        self._pieces = _longest_first([*pieces, *self._plain, *(each for text in texts for each in sentences(text))])

    @property
    def lasting(self) -> list[str]:
        """Those that are taken out of any text, wherever and whenever they turn up. None is a mere common phrase."""
        pieces = [piece for piece in self._pieces if len(piece.encode()) >= _SHORTEST_DETAIL]
        whole = [quote for quote in self._distinctive if quote not in self._short_titles]
        return _longest_first([*whole, *pieces, *(quote.rstrip(".。") for quote in (*whole, *pieces))])

    def holders_among(self, entries: Iterable[Entry]) -> set[str]:
        """The ids of those that have, or once had, an erased text in them."""
        texts = ((each.id, text) for entry in entries for each in entry.revisions for _, text in each.record.parts())
        return {id for id, text in texts if any(quote in text for quote in self._whole)}

    def scrub(self, name: str, text: str) -> str:
        """The text of the field `name`, with the quotes taken out. A name, such as a tag, is never a quote."""
        if name in ("summary", "digest"):
            return self._scrub_summary(text)
        if name in NAMES:
            return text
        for quote in self._distinctive:
            # "Update the docs" is no copy in "Update the docs for billing".
            if name != "title" or len(quote.encode()) >= _SHORTEST_DETAIL:
                text = text.replace(quote, ERASED_MARK)
        return text

    def _scrub_summary(self, text: str) -> str:
        """A summary also loses single sentences of the erased text, whole or clipped."""
        for quote in self._whole:
            text = text.replace(quote, ERASED_MARK)
        text = SEPARATOR.join(ERASED_MARK if self._is_excerpt(each) else each for each in text.split(SEPARATOR))
        for piece in self._pieces:
            text = text.replace(piece, ERASED_MARK)
        return text

    def _is_excerpt(self, sentence: str) -> bool:
        tail = sentence.rstrip("…")[-_TAIL_COMPARED:]
        quotes = (*self._whole, *self._plain)
        if sentence.endswith("…"):
            return _is_distinctive(tail) and any(tail in quote for quote in quotes)
        return len(sentence.encode()) >= _SHORTEST_DETAIL and any(sentence in quote for quote in quotes)

    def scrub_bytes(self, data: bytes) -> bytes:
        for quote in (*self._whole, *self._pieces):
            for spelling in (quote.encode(), to_json(quote)[1:-1]):
                data = data.replace(spelling, ERASED_MARK.encode())
        return data


def _longest_first(texts: list[str]) -> list[str]:
    return sorted({text for text in map(str.strip, texts) if _is_distinctive(text)}, key=len, reverse=True)


def _texts(record: Record) -> list[str]:
    """What a record says, field by field and as it is shown."""
    found = [text for name, text in record.parts() if name in ("triple", "content")]

    def collect(name: str, text: str) -> str:
        if name not in ("", "relation", "subject"):
            found.append(text)
        return text

    change_texts("", {name: getattr(record, name) for name in record.prose}, collect)
    return found


class _Scrubber:
    """Takes erased records and their words out of whatever else this worktree can change."""

    def __init__(self, workspace: Workspace, erased: list[Record]) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._erased, self._ids = erased, {record.id for record in erased}
        self.quotes = _Quotes(erased)

    def scrub(self) -> None:
        """Warnings name the records in which the words were blanked, and those that were left as they are."""
        workspace = self._workspace
        before = self.quotes.holders_among(workspace.with_every_bubble().stream(Selection())) - self._ids
        self._scrub_bubbles()
        self._scrub_records()
        for path in filter(self._store.can_change, workspace.stored.problems):
            self._store.edit(path, self._scrub_unread_lines)
        self._scrub_loose_files()
        if self._store.can_write_private:
            self._scrub_drafts()
            self._scrub_inbox()
        left = self.quotes.holders_among(workspace.with_every_bubble().get_many(before).values())
        if blanked := " ".join(sorted(before - left)):
            workspace.warn(f"the text was also blanked where these quoted it: {blanked}")
        if ids := " ".join(sorted(left)):
            workspace.warn(f"other records hold some of the same words and were left as they are: {ids}")

    def _scrub_bubbles(self) -> None:
        for path in self._store.documents_in(BUBBLES):
            try:
                body = to_plain(read_bubble(self._store, path))
            except ValueError:
                self._scrub_as_bytes(path)
                continue
            if (scrubbed := self._scrubbed_bubble(body)) != body:
                self._store.put_lines(path, [to_json(scrubbed)])
        self._workspace.reread_bubble()

    def _scrubbed_bubble(self, body: Json) -> Json:
        """A Bubble, live or in a snapshot, without the erased records or their words."""
        kept: Json = {name: _without(body[name], self._ids) for name in ("tasks", "turns", "notes") if name in body}
        if "digests" in body:
            kept["digests"] = change_texts("", body["digests"], lambda _, text: self.quotes.scrub("digest", text))
        if str(body.get("current")) in self._ids:
            kept["current"] = None
        return {**body, **change_texts("", kept, self.quotes.scrub)}

    def _scrub_records(self) -> None:
        """Blank the text where Gravel, a summary or a lesson of an erased task quotes it."""
        sources = {f"task:{id}" for id in self._ids}
        others = (entry for entry in self._workspace.stored.stream(Selection()) if entry.id not in self._ids)
        dependent = (entry for entry in others if entry.record.kind not in KNOWLEDGE or entry.record.source in sources)
        rewrite_history(self._workspace, dependent, self._scrubbed)

    def _scrubbed(self, record: Record) -> Record:
        # The fields that we made out of other records' words are scrubbed as a summary is.
        derived = record.prose if record.kind in ("summary", *KNOWLEDGE) else ()
        if isinstance(record, Snapshot):
            derived = ("title",)
            bubble, recorded = self._scrubbed_bubble(record.bubble), self._scrubbed_handoff(record.recorded)
            if (bubble, recorded) != (record.bubble, record.recorded):
                record = record.but(bubble=bubble, recorded=recorded)
        elif isinstance(record, Task) and (steps := _without(record.finished, self._ids)) != record.finished:
            record = record.but(finished=steps)
        scrub = self.quotes.scrub
        return with_texts_changed(record, lambda name, text: scrub("summary" if name in derived else name, text))

    def _scrubbed_handoff(self, body: Json) -> Any:
        """A recorded handoff quotes in part and cuts short, as a summary does."""
        scrub = self.quotes.scrub
        return change_texts("", body, lambda name, text: text if name in _NAMES_IN_HANDOFF else scrub("summary", text))

    def _scrub_unread_lines(self, contents: Contents) -> bool:
        before = [unread.raw for unread in contents.unread]
        for unread in contents.unread:
            unread.raw = self.quotes.scrub_bytes(unread.raw)
        return before != [unread.raw for unread in contents.unread]

    def _scrub_loose_files(self) -> None:
        """Blank the text in what holds no readable record: damaged files, and what a crash left."""
        store = self._store
        store.delete(*filter(store.can_change, store.leftovers()))
        kinds = [kind for kind in KINDS if kind.has_text and kind.form not in ("records", "derived")]
        for path in (path for kind in kinds for path in store.files_of(kind.name) if store.can_change(path)):
            if not path.startswith(OUTBOXES) and (SET_ASIDE in path or None in map(parse_json, store.lines(path))):
                self._scrub_as_bytes(path)

    def _scrub_as_bytes(self, path: str) -> None:
        data = self._store.read(path) or b""
        if (scrubbed := self.quotes.scrub_bytes(data)) != data:
            self._store.put(path, scrubbed)

    def _scrub_drafts(self) -> None:
        """Blank the text in the handoffs of running sessions. One that carries on an erased snapshot's goes whole."""
        sessions = [record.recorded.get("session") for record in self._erased if isinstance(record, Snapshot)]
        for draft in read_drafts(self._store):
            if draft.session in sessions:
                remove_draft(self._store, draft.session)
            else:
                write_draft(self._store, Handoff.from_json(self._scrubbed_handoff(to_plain(draft))))

    def _scrub_inbox(self) -> None:
        """A proposal or a kept failure that holds an erased text is dropped whole."""
        with changing_inbox(self._workspace) as inbox:
            inbox.settle_where(self._is_doomed)
            inbox.unread = [*map(self.quotes.scrub_bytes, inbox.unread)]
        for failure in all_failures(self._store).values():
            if failure.id in self._ids or self._is_tainted([failure.log, *failure.tried], failure.log):
                self._store.delete(failure.path)
        # These hold the commands that were tried on open failures.
        self._store.delete(*self._store.files_of(WATCHLISTS))

    def _is_doomed(self, proposal: Proposal) -> bool:
        own_words = getattr(proposal.record, "error", None) or proposal.record.body_text()
        return not self._ids.isdisjoint((proposal.id, proposal.target)) or self._is_tainted(proposal.texts(), own_words)

    def _is_tainted(self, texts: list[str], own_words: str) -> bool:
        """It may quote what was erased, or have been made from a part of that, such as one sentence of a turn."""
        said = (text for record in self._erased for _, text in record.parts())
        is_made_from = _is_distinctive(own_words) and any(own_words in text for text in said)
        return is_made_from or any(self.quotes.scrub("text", text) != text for text in texts)


def _without(items: Any, ids: set[str]) -> Any:
    """Records, or a task's finished steps, less those erased. What a clone holds here may be of any shape."""
    if not isinstance(items, list):
        return items
    kept = [item for item in items if not isinstance(item, dict) or str(item.get("id")) not in ids]
    return [
        item | {"finished": _without(item["finished"], ids)} if isinstance(item, dict) and "finished" in item else item
        for item in kept
    ]


def catch_up(workspace: Workspace) -> None:
    """Do what a command had to leave because it could not write the private folder. The lock keeps the safety copy."""
    if workspace.store.can_write_private:
        with workspace.writing():
            _spread_erasures(workspace)


def _spread_erasures(workspace: Workspace) -> None:
    """Needs the lock, which keeps the other worktrees' writers out too. Doing it twice changes nothing."""
    store = workspace.store
    if not (lines := store.read(UNFINISHED)):
        return
    if store.worktree and lines == store.worktree.run("-C", store.root, "show", f":./{UNFINISHED}"):
        return  # it came with a checkout, and a stranger erases nothing of ours
    erasures = Erasures(store, [UNFINISHED])
    ids = {each.id for each in erasures.tombstones}
    disk.add_missing_lines(store.path(ERASURES), lines)
    with changing_inbox(workspace) as inbox:
        inbox.settle_where(lambda proposal: proposal.id in ids or inbox.repeats_erased(proposal))
    siblings = store.siblings()
    for sibling in siblings:
        sibling.delete(*sibling.leftovers())
    folders: dict[str, Sequence[Folder]] = {"private": [store], "local": siblings}
    for kind in (each for each in KINDS if each.has_text and each.form != "derived"):
        for folder in folders.get(kind.place, []):
            _scrub_files(folder, kind, erasures, ids)
    disk.add_missing_lines(store.path(PRIVATE_TOMBSTONES), b"\n".join(each.as_line() for each in erasures.tombstones))
    workspace.discard_cache()
    store.delete(UNFINISHED)
    with suppress(OSError):
        os.rmdir(store.path(WAITING))


def _scrub_files(folder: Folder, kind: Kind, erasures: Erasures, ids: set[str]) -> None:
    """A record's line that is changed here reads as a hand edit, so its history holds together."""
    for name in folder.files_of(kind.name):
        before = (folder.read(name) or b"").splitlines()
        after = [line for line in (_scrubbed_line(line, erasures, ids) for line in before) if line is not None]
        if after != before:  # what is left out of an outbox travels by git
            folder.put_lines(name, [] if kind.name == OUTBOXES else after)


def _scrubbed_line(line: bytes, erasures: Erasures, ids: set[str]) -> bytes | None:
    if (body := parse_json(line)) is None:
        return erasures.blanked(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if isinstance(body, dict) and str(body.get("id")) in ids and body.get("kind") != "tombstone":
        return None
    scrubbed = change_texts("", body, lambda name, text: text if name in NAMES else erasures.blanked(text))
    return line if scrubbed is body else to_json(scrubbed)


def rewrite_history(workspace: Workspace, entries: Iterable[Entry], clean: Callable[[Record], Record]) -> None:
    """Delete each revision that `clean` changes. One that is current first gets a clean successor."""
    unclean: set[tuple[str, str]] = set()
    paths: set[str] = set()
    successors = []
    for entry in (each for each in entries if workspace.store.can_change(each.head.path)):
        if keys := {each.key for each in entry.revisions if clean(each.record) is not each.record}:
            unclean |= keys
            paths.update(each.path for each in entry.revisions)
            successors += [
                Revision.of(clean(head.record), [head]) for head in heads(entry.revisions) if head.key in keys
            ]
    workspace.store.write(successors)
    workspace.store.delete_revisions(paths, lambda revision: revision.key in unclean)


def confirm_in_files(workspace: Workspace, entries: Iterable[Entry]) -> None:
    """Raise `busy` unless the files hold exactly these stored records' revisions, as after a pull they may not."""
    filed = (revision for entry in entries for revision in entry.as_filed().revisions)
    expected = {(each.path.startswith(PRIVATE), *each.key) for each in filed}
    if not expected:
        return
    # A record may be both in this worktree and in the private folder, and an entry is from only one of them.
    ids = {(is_private, id) for is_private, id, _ in expected}
    found = set()
    for path in workspace.store.every_record_file():
        is_private, revisions = path.startswith(PRIVATE), revisions_in(path, workspace.store.read(path) or b"")
        found |= {(is_private, *each.key) for each in revisions if (is_private, each.id) in ids}
    if found != expected:
        workspace.discard_cache()
        message = "the files no longer agree with the index, which will be rebuilt"
        raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
