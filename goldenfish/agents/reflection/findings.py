"""What a reflection has found so far, and the transaction in which it is written down."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import field

from goldenfish.agents.lessons.bookmarks import Bookmarks
from goldenfish.agents.lessons.proposing import Lesson, Proposer
from goldenfish.core.records.values import NOT_IN_JSON, Result
from goldenfish.protocol.castle.inbox import Inbox, changing_inbox
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.proposals import Proposal


class Reflected(Result):
    """`sessions` counts those that were read, and `proposed` has the ids of the new proposals.

    `accepted` has those of them that `capture.accept` wrote to the Castle, and `paged` counts the turns that were
    stored from earlier transcripts. A dry run's ids name nothing.
    """

    sessions: int
    proposed: list[str]
    accepted: list[str]
    paged: int
    dry_run: bool
    proposals: list[Proposal] = field(metadata=NOT_IN_JSON)


class Findings:
    """`inbox` and `bookmarks` are as they were last read. In a dry run they are changed in memory, and never saved."""

    def __init__(self, workspace: Workspace, *, dry_run: bool) -> None:
        self._workspace = workspace
        self.dry_run = dry_run
        self.inbox, self.bookmarks = Inbox(workspace), Bookmarks(workspace.store)
        self.paged = 0
        self._sessions: set[str] = set()
        self._proposals: list[Proposal] = []

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The bookmarks are saved last, so after a crash something may be read twice, but nothing is skipped."""
        workspace = self._workspace
        if self.dry_run:
            yield
            return
        _ = workspace.stored  # any index is built now, and not while others wait for the lock
        with workspace.writing():
            self.bookmarks = Bookmarks(workspace.store)
            with changing_inbox(workspace) as self.inbox:
                yield
                self.inbox.accept_by_setting()
            self.bookmarks.save()

    def count_session(self, session: str | None) -> None:
        """A subagent's session counts with its parent's."""
        self._sessions.add((session or "").partition("-agent-")[0])

    def learn(self, lessons: list[Lesson], session: str | None, worktree: str | None = None) -> None:
        proposer = Proposer(self._workspace, self.inbox, worktree, is_trial=self.dry_run)
        self._proposals += proposer.propose(lessons, session or "")

    def propose(self, drafts: Iterable[Proposal]) -> None:
        self._proposals += filter(None, map(self.inbox.propose, drafts))

    def withdraw(self, ids: set[str]) -> None:
        """Take proposals out without rejecting them, so that they can come again."""
        self.inbox.proposals = [each for each in self.inbox.proposals if each.id not in ids]
        self._proposals = [each for each in self._proposals if each.id not in ids]

    def result(self) -> Reflected:
        accepts_sure = self._workspace.config.capture_accept == "sure"
        return Reflected(
            sessions=len(self._sessions),
            proposed=[proposal.id for proposal in self._proposals],
            accepted=[proposal.id for proposal in self._proposals if proposal.sure and accepts_sure],
            paged=self.paged,
            dry_run=self.dry_run,
            proposals=self._proposals,
        )
