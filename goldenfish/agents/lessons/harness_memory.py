"""Proposals from the notes that a harness's model keeps for itself, which no teammate would see."""

import os

from goldenfish.agents.lessons.safety import Portable
from goldenfish.core.records.kinds import Fact
from goldenfish.core.secrets import without_private
from goldenfish.core.text.decoding import to_utf8
from goldenfish.core.text.fitting import trimmed
from goldenfish.formats.documents.front_matter import first_text, split_front_matter
from goldenfish.protocol.castle.inbox import changing_inbox, lesson_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk
from goldenfish.store.proposals import Evidence, Proposal

_SOURCE = "capture:harness"
_INDEX = "MEMORY.md"
# In characters.
_LONGEST_NOTE = 4000


def propose_notes(workspace: Workspace, paths: list[str], session: str) -> None:
    """A note of the type `feedback` is a rule. One of the type `user` is about the person, and is left alone.

    None is served until it has been accepted. A note that is written again takes the place of its waiting proposal.
    """
    portable = Portable(workspace)
    for path in paths:
        name, lines = os.path.basename(path), to_utf8(disk.read(path) or b"").decode(errors="replace").splitlines()
        front, start = split_front_matter(lines or [""])
        type = first_text(front, "type")
        text = trimmed(portable.text(without_private("\n".join(lines[start:]))).strip(), _LONGEST_NOTE)
        if not text or type == "user" or name == _INDEX or not name.endswith(".md"):
            continue
        lesson, quote = lesson_of(_SOURCE, text), portable.text(f"The agent wrote this to its own memory, as {name}")
        draft = Proposal(record=Fact(text=text, pinned=type == "feedback", source=_SOURCE), lesson=lesson)
        draft.evidence = [Evidence(session=session, at=workspace.stamp, quote=quote)]
        with changing_inbox(workspace) as inbox:
            inbox.proposals = [
                each
                for each in inbox.proposals
                if each.lesson == lesson or all(evidence.quote != quote for evidence in each.evidence)
            ]
            inbox.propose(draft)
