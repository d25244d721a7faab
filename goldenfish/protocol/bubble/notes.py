"""Working notes: what one may hold, and when it leaves the Bubble."""

import re
from typing import Any

import orjson

from goldenfish.core import limits
from goldenfish.core.records.kinds import Note
from goldenfish.core.records.time import seconds
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import is_due


def note_content(text: str) -> Any:
    """A JSON object or array as itself, and anything else as text."""
    try:
        # A number too long for 64 bits would lose digits.
        is_json = text.lstrip().startswith(("{", "[")) and not re.search(r"(?<![\w.\"])\d{20}", text)
        return orjson.loads(text) if is_json else text
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise limits.too_large("content: the nesting", f"{limits.JSON_DEPTH} levels") from None
    return text


def sweep_notes(workspace: Workspace) -> tuple[list[Note], list[Note]]:
    """Let due notes expire or promote them, and move those over the cap to Gravel. Gives the expired and the moved."""
    bubble = workspace.bubble
    due = [note for note in bubble.notes if is_due(note, workspace.now)]
    expired = [note for note in due if not workspace.config.keeps_note(note)]
    moved = [workspace.revise(note, expires_at=None) for note in due if note not in expired]
    bubble.remove(*(note.id for note in due))
    excess = max(0, len(bubble.notes) - workspace.config.bubble_notes)
    moved += sorted(bubble.notes, key=lambda note: note.priority)[:excess]
    if moved or expired:
        # An expired note is served no more, but is kept, since the clock may be wrong.
        workspace.save([*moved, *map(workspace.revise, expired)])
        bubble.remove(*(note.id for note in moved))
    bubble.loaded = {id: until for id, until in bubble.loaded.items() if workspace.now < seconds(until)}
    return expired, moved
