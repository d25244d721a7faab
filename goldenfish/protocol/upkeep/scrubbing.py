"""Blanking an erased text where Bubbles, other records and unreadable lines have quoted it."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from goldenfish.core.records.kinds import KNOWLEDGE, Record, Snapshot, Task
from goldenfish.core.records.revisions import Revision, heads
from goldenfish.core.records.values import Json, parse_json, to_json, to_plain
from goldenfish.core.text.prose import plain, sentences
from goldenfish.core.text.rewriting import change_texts, with_texts_changed
from goldenfish.protocol.castle.inbox import changing_inbox
from goldenfish.protocol.gravel.handoff import Handoff, read_drafts, remove_draft, write_draft
from goldenfish.protocol.gravel.summaries import SEPARATOR
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import Selection
from goldenfish.store.bubbles import read_bubble
from goldenfish.store.erasures import ERASED_MARK, NAMES
from goldenfish.store.formats import Contents
from goldenfish.store.inbox import Proposal, all_failures
from goldenfish.store.state import BUBBLES, KINDS, SET_ASIDE, WATCHLISTS

# Shorter texts are too likely to stand elsewhere by chance. The count is of bytes, so Japanese needs fewer characters.
_SHORTEST_QUOTE = 8
# A lesser field, such as the solution "npm install", may well be other people's words too.
_SHORTEST_DETAIL = 24
# A clipped sentence may start with a speaker or a date, so it is known by so many of its last characters.
_TAIL_COMPARED = 40
_NAMES_IN_HANDOFF = ("harness", "session", "agent", "worktree", "branch", "outcome", "checks")


class Scrubber:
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
            if SET_ASIDE in path or None in map(parse_json, store.lines(path)):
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
        is_made_from = is_distinctive(own_words) and any(own_words in text for text in said)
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


def rewrite_history(workspace: Workspace, entries: Iterable[Entry], clean: Callable[[Record], Record]) -> None:
    """Delete each revision that `clean` changes. One that is current first gets a clean successor."""
    unclean: set[tuple[str, str]] = set()
    paths: set[str] = set()
    successors = []
    for entry in (each for each in entries if workspace.store.can_change(each.head.path)):
        if keys := {each.key for each in entry.revisions if clean(each.record) is not each.record}:
            unclean |= keys
            paths.update(each.path for each in entry.revisions)
            current = [head for head in heads(entry.revisions) if head.key in keys]
            successors += [Revision.of(clean(head.record), [head]) for head in current]
    workspace.store.write(successors)
    workspace.store.delete_revisions(paths, lambda revision: revision.key in unclean)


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
            return is_distinctive(tail) and any(tail in quote for quote in quotes)
        return len(sentence.encode()) >= _SHORTEST_DETAIL and any(sentence in quote for quote in quotes)

    def scrub_bytes(self, data: bytes) -> bytes:
        for quote in (*self._whole, *self._pieces):
            for spelling in (quote.encode(), to_json(quote)[1:-1]):
                data = data.replace(spelling, ERASED_MARK.encode())
        return data


def _longest_first(texts: list[str]) -> list[str]:
    return sorted({text for text in map(str.strip, texts) if is_distinctive(text)}, key=len, reverse=True)


def _texts(record: Record) -> list[str]:
    """What a record says, field by field and as it is shown."""
    found = [text for name, text in record.parts() if name in ("triple", "content")]

    def collect(name: str, text: str) -> str:
        if name not in ("", "relation", "subject"):
            found.append(text)
        return text

    change_texts("", {name: getattr(record, name) for name in record.prose}, collect)
    return found


def is_distinctive(text: str) -> bool:
    return len(text.encode()) >= _SHORTEST_QUOTE
