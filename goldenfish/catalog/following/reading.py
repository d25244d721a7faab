"""From what an importer's reader yields to the revisions that an index takes."""

from collections.abc import Iterable

from goldenfish.errors import GoldenfishError
from goldenfish.importers import Item, Skip
from goldenfish.records.decode import decode
from goldenfish.records.ids import id_for_ref, short_hash
from goldenfish.records.kinds import KNOWLEDGE
from goldenfish.records.revisions import Revision, content_key
from goldenfish.store.config import Config
from goldenfish.store.contents import Contents, Unread
from goldenfish.text.rewriting import with_texts_changed
from goldenfish.text.secrets.own_patterns import PatternTimeout
from goldenfish.text.secrets.redaction import Redactor


def contents_of(path: str, items: Iterable[Item | Skip], config: Config, date: str | None = None) -> Contents:
    """Take the knowledge among the items, without its secrets. `date` is for a record that states none.

    A file that is passed over whole, such as an empty one or a template, is no fault. One that cannot be read is.
    """
    contents, redactor = Contents(path=path), Redactor(config.redact_patterns)
    try:
        for item in items:
            if isinstance(item, Item):
                _add(contents, item, redactor, date)
            elif item.line:
                contents.unread.append(Unread(line=item.line, problem=redactor("", item.reason)))
    except (PatternTimeout, ImportError):  # neither is the fault of this file
        raise
    except GoldenfishError as error:
        contents.unread.append(_unread(path, redactor("", error.message)))
    except Exception as error:  # a reader that trips over one document must not end every recall
        contents.unread.append(Unread(line=0, problem=f"goldenfish failed to read it ({type(error).__name__})"))
    return contents


def _add(contents: Contents, item: Item, redactor: Redactor, date: str | None) -> None:
    if item.body.get("kind") not in KNOWLEDGE:
        return
    try:
        record = decode(item.body)
    except GoldenfishError as error:
        contents.unread.append(Unread(line=item.line, problem=redactor("", error.message)))
        return
    record = with_texts_changed(record, redactor)
    # An import would give it the same id, which is how the two are known for one record.
    record.id = record.id or (id_for_ref(record.kind, record.ref) if record.ref else short_hash(content_key(record)))
    record.created_at = record.created_at or date
    record.updated_at = record.updated_at or record.created_at
    revision = Revision.of(record)
    revision.path, revision.line = contents.path, item.line
    contents.revisions.append(revision)


def _unread(path: str, message: str) -> Unread:
    """Take the `path:line:` off the start of an error's message."""
    line, _, cause = message.removeprefix(f"{path}:").partition(": ")
    if line.isdecimal():
        return Unread(line=int(line), problem=cause)
    return Unread(line=0, problem=message.removeprefix(f"{path}: "))
