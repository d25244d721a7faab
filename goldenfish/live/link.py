"""One command's link to the live store. Making one reads nothing, and connects to nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from goldenfish.errors import GoldenfishError, OutdatedError
from goldenfish.live.failures import TooSlowError, not_installed
from goldenfish.live.mirror import Contact, Mirror
from goldenfish.live.outbox import Outbox
from goldenfish.live.posts import LARGEST_BYTES, LARGEST_KILOBYTES, Erasures, Post, belongs_in_stream
from goldenfish.live.repository import mark_as_remote, marks_of
from goldenfish.records.ids import short_hash
from goldenfish.records.revisions import Revision, Sender
from goldenfish.store import disk
from goldenfish.store.store import IDENTITY, Store

if TYPE_CHECKING:
    from goldenfish.live.leases import Leases
    from goldenfish.live.server import Server

# After a failure, nothing that can do without the server tries it again for this long.
_PAUSE_SECONDS = 15
# A larger write is an import or a clear-out, which would push everyone's lessons out of the stream.
_MOST_POSTS_A_WRITE = 1000


class Live:
    def __init__(self, store: Store, url: str) -> None:
        self.store = store
        self.url = url
        # Reading the whole URL needs imports that a fresh mirror does not.
        project = short_hash(ascii(re.findall(r"[?&]project=([^&\s]*)", url)))
        self.outbox = Outbox(store, project)
        self.mirror = Mirror(store, project)
        # Whether this command has synced, and whether it has since written what the server should hear of.
        self.has_synced = False
        self.has_news = False
        self.has_new_handoff = False
        # Whether the user has just asked for this repository to use the store, whoever else does.
        self.is_joining = False
        # Whether a take must have the server's word.
        self.confirms_takes = False
        # Why the server could not be used, once this command has waited for it as long as it ever will.
        self._failure: GoldenfishError | None = None
        self._patience: float | None = None

    def now(self) -> float:
        return self.store.caller.clock().timestamp()

    def sender(self, agent: str) -> Sender:
        return agent, self.store.branch

    def mark_of(self, agent: str) -> str:
        """What tells an agent of this checkout from all others, even in a copy of the folder or of its container."""
        return short_hash(ascii([self._checkout, agent]))

    @cached_property
    def _checkout(self) -> list[object]:
        """A file keeps its inode when its folder is moved, and not when it is copied."""
        identity = self.store.kept_identity()
        return [identity, os.stat(self.store.path(IDENTITY)).st_ino, disk.read("/etc/hostname")]

    @cached_property
    def leases(self) -> "Leases":
        from goldenfish.live.leases import Leases

        return Leases(self)

    def share(self, revisions: Iterable[Revision], agent: str) -> None:
        """Put those of some stored revisions that others should have at once in the outbox."""
        revisions, now = list(revisions), self.now()
        self.has_news |= any(each.record.kind in ("snapshot", "scope", "note") for each in revisions)
        self.has_new_handoff |= any(each.record.kind in ("snapshot", "tombstone") for each in revisions)
        posts = [Post(each, self.sender(agent), now) for each in revisions if belongs_in_stream(each.record)]
        if erases := any(post.record.kind == "tombstone" for post in posts):
            self.outbox.scrub(Erasures(post.record for post in posts))
        if sum(post.record.kind != "tombstone" for post in posts) > _MOST_POSTS_A_WRITE:
            self.store.warn(f"a write of over {_MOST_POSTS_A_WRITE:,} records reaches others only through git")
            posts = [post for post in posts if post.record.kind == "tombstone"]
        if fitting := [post for post in posts if self._fits(post)]:
            self.outbox.add(fitting)
            self.has_news = True
        if erases:
            from goldenfish.live.pulling import scrub_mirror

            scrub_mirror(self)

    def _fits(self, post: Post) -> bool:
        if len(post.as_bytes()) <= LARGEST_BYTES:
            return True
        self.store.warn(f"{post.record.id} is over {LARGEST_KILOBYTES} KB, and reaches others only through git")
        return False

    # Calling the server

    @cached_property
    def server(self) -> "Server":
        try:
            from goldenfish.live.server import Server
        except ImportError as error:
            raise not_installed(error.name) from None
        return Server(self.url, self.store.caller, self._admit)

    def _admit(self, on_server: set[str]) -> set[str]:
        """An emptied server is still for the repositories that it was for, and a new one is for the first to come."""
        contact = self.contact
        ours, theirs = marks_of(self.store, contact.marks), on_server or {*contact.repositories}
        contact.marks, contact.repositories = sorted(ours), sorted(theirs)
        if theirs and theirs.isdisjoint(ours) and not self.is_joining:
            message = f"the live store's project {self.server.address.project} belongs to another repository"
            hint = "Unset GOLDENFISH_LIVE here, or name another project. To share it, run `fish live connect URL`."
            raise GoldenfishError("bad_config", message, hint)
        contact.repositories = sorted({*theirs, *ours, mark_as_remote(self.store)})
        return {*contact.repositories}

    @cached_property
    def contact(self) -> Contact:
        host = self.url.rpartition("@")[2].partition("?")[0]
        return self.mirror.contact(short_hash(ascii([host, self.store.caller.environment.get("GOLDENFISH_LIVE_KEY")])))

    @property
    def is_paused(self) -> bool:
        return bool(self.contact.problem) and 0 <= self.now() - self.contact.failed_at < _PAUSE_SECONDS

    @property
    def patience_for_locks(self) -> float:
        return disk.LOCK_SECONDS if self._patience is None else self._patience

    @contextmanager
    def calling(self, patience: float | None = None) -> Iterator["Server"]:
        """Use the server, waiting for `patience` seconds in all if that is given, and remember how that went."""
        if self._failure:
            self._take_back_warning()
            raise self._failure
        try:
            server = self.server
            self._patience = server.connection.seconds_left = patience
            if not server.generation:
                server.greet(was_sealed=self.mirror.sighting.is_sealed)
            yield server
        except OutdatedError:
            raise
        except GoldenfishError as error:
            if error.code in ("live_unavailable", "bad_config", "missing_extra"):
                self._note_failure(error, is_final=patience is None or not isinstance(error, TooSlowError))
            raise
        server.report_faults()
        if self.contact.problem:
            self._take_back_warning()
            self.contact.problem = ""
            self.mirror.save_contact(self.contact)

    def _note_failure(self, error: GoldenfishError, *, is_final: bool) -> None:
        self._take_back_warning()
        self._failure = error if is_final else None
        self.contact.failed_at, self.contact.problem = self.now(), error.message
        self.mirror.save_contact(self.contact)

    def warn_of_problem(self, error: GoldenfishError | None = None) -> None:
        self.store.warn(_warning(error.message if error else self.contact.problem))

    def raise_any_misconfiguration(self) -> None:
        """A wrong key or URL is no outage, and waiting will not mend it."""
        if self._failure and self._failure.code != "live_unavailable":
            self._take_back_warning()
            raise self._failure

    def _take_back_warning(self) -> None:
        if (warning := _warning(self.contact.problem)) in self.store.caller.warnings:
            self.store.caller.warnings.remove(warning)


def _warning(problem: str) -> str:
    return f"{problem}; going on with the files and the mirror"
