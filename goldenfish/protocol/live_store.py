"""All that the layers and the flows know of a live store. These defaults are those of a project that has none.

The `live` package implements both classes, and commands and hooks hand its `open_live_store` to the `Workspace`.
"""

from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Note, Record, Scope, Task
from goldenfish.core.records.revisions import Revision
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, Origin
from goldenfish.store.bubbles import Bubble

if TYPE_CHECKING:  # a recall loads no results but its own, and a workspace holds its live store
    from goldenfish.core.records.results import Presence
    from goldenfish.protocol.workspace import Workspace


class Leases:
    """Which agents on other machines have which tasks."""

    # Whether a take must have the server's word.
    are_confirmed = False

    def claim(self, ids: list[str], agent: str, seconds: float) -> bool:
        """Take all of these tasks, or none if another agent was first."""
        return True

    def give_back_unsaved(self, bubble: Bubble) -> None:
        """After a take has failed, at whatever step, give back what was claimed and is not in the Bubble."""

    def holder_of(self, id: str, agent: str) -> str | None:
        """Name whoever has a task, unless it is this agent."""
        return None

    def end_of(self, id: str) -> Task | None:
        """The stub of a task that has ended on some machine."""
        return None

    def lost(self, bubble: Bubble) -> dict[str, str]:
        """Say what has become of each task in a Bubble that is no longer its agent's."""
        return {}

    def ids_held_or_ended(self) -> list[str]:
        return []

    def with_progress_of_others(self, task: Task) -> Task:
        """A task with the failed attempts and finished subtasks that its earlier holders have announced."""
        return task


class LiveStore:
    # The part of the cache that is not derived from the files, and may be the only copy of what it holds.
    cache_folder: str | None = None

    def __init__(self) -> None:
        self.leases = Leases()

    # Reading what was last seen on the server

    def origins(self) -> list[Origin]:
        """Others' unmerged lessons, and the shared notes."""
        return []

    def lesson_files(self) -> list[str]:
        """The files that change when a lesson arrives."""
        return []

    def versions(self) -> list[str]:
        """These differ once any lease, agent, shared note or scope has changed."""
        return []

    def has_note(self, id: str) -> bool:
        return False

    def has_erased(self, ids: Container[str]) -> bool:
        return False

    def with_shared_scopes(self, own: list[Scope], names: Sequence[str]) -> list[Scope]:
        """The latest revision of each scope, here or on the server. With `names`, only those scopes."""
        return own

    def handoffs(self) -> list[Entry]:
        """A snapshot for each agent in another checkout that has something to hand over."""
        return []

    def agents_at_work(self) -> list["Presence"]:
        return []

    # Writing

    def share(self, revisions: Iterable[Revision], agent: str) -> None:
        """Let others have the lessons among revisions that have just been stored."""

    def share_scopes(self, scopes: list[Scope], agent: str) -> None:
        """Send scopes now if the server is at hand. A later sync sends whichever it lacks."""

    def change_notes(self, agent: str, put: Iterable[Record], leaving: Iterable[str]) -> list[Note]:
        """Write and withdraw shared notes in one transaction, and give those that the cap pushed out."""
        raise not_connected()

    def count_reads(self, ids: Iterable[str], at: str) -> None:
        """Count a read of each shared note among these."""

    def scrub_outbox(self, tombstones: Iterable[Record]) -> None:
        """Take what these erase out of all that waits to be sent."""

    # Syncing, which is for commands and hooks to ask for

    def keep_up(self, workspace: "Workspace", *, is_at_work: bool = True) -> None:
        """Sync if the cache is stale, the outbox holds something, or the leases of an agent at work need renewing."""

    def refresh(self, workspace: "Workspace", *, needs_server: bool = False) -> None:
        """Sync, however fresh the cache is."""

    def fetch_named(self, workspace: "Workspace", ids: Sequence[str]) -> None:
        """See the shared notes among these ids as they are now."""

    def fetch_passing(self, workspace: "Workspace", criteria: Criteria) -> None:
        """For a list of notes, see those that pass its filters as they are now."""

    def after_writing(self, workspace: "Workspace") -> None:
        """Deliver what a transaction has left for others, or the agent's task tree if that has changed."""

    def sync_in_background(self, agent: str) -> None:
        """Leave a sync to a process that can wait for it."""


def not_connected() -> GoldenfishError:
    hint = "Run `fish live connect URL`, or set GOLDENFISH_LIVE."
    return GoldenfishError("live_unavailable", "this project has no live store", hint)
