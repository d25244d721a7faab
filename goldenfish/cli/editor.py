"""Editing a record's fields as JSON, in the user's editor."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from goldenfish.errors import GoldenfishError, invalid, refused
from goldenfish.records.values import Json
from goldenfish.store import disk
from goldenfish.text.decoding import decode_text
from goldenfish.upkeep.editing import FIXED_FIELDS


@contextmanager
def edited_fields(body: Json) -> Iterator[Json]:
    """Give the fields that the user changed, with None for one that was removed.

    If they cannot be read, or the block refuses them, the edited file is kept and the error says where it is.
    """
    before = {name: value for name, value in body.items() if name not in FIXED_FIELDS}
    draft = _open_in_editor(before)
    try:
        after = _read_draft(draft)
        yield {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
    except GoldenfishError as error:
        hint = f"Nothing was changed. Your text is kept in {draft}."
        raise GoldenfishError(error.code, error.message, hint) from None
    os.unlink(draft)


def _open_in_editor(fields: Json) -> str:
    """Let the user edit the fields in a temporary file, and give its path."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise refused("nothing to change was given, and $EDITOR is not set", "Use --set FIELD=VALUE, or set EDITOR.")
    descriptor, draft = tempfile.mkstemp(prefix="goldenfish-", suffix=".json")
    with open(descriptor, "wb") as file:
        file.write(orjson.dumps(fields, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    if subprocess.call(f'{editor} "{draft}"', shell=True):
        os.unlink(draft)
        raise refused(
            f"the editor ({editor}) failed, so nothing was changed", "Check $EDITOR, or use --set FIELD=VALUE."
        )
    return draft


def _read_draft(draft: str) -> Json:
    try:
        return {**orjson.loads(decode_text(disk.read(draft) or b"", draft))}
    except (ValueError, TypeError) as error:
        raise invalid(f"the edited text is not a JSON object: {error}") from None
