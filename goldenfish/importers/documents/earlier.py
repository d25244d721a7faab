"""What a document's sections may have been at an earlier import.

Notes gain a status and become a decision, one decision grows into a log, and 0.1 read fixes and tasks as facts. A
record cannot change its kind, so the new one names the old as its forerunner, and the intake ends that one.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.documents.adr.titles import key_of
from goldenfish.importers.documents.blocks import says_nothing
from goldenfish.importers.documents.notes import ref_headings, with_trails
from goldenfish.importers.documents.outline import Document, Refs, Section
from goldenfish.importers.items import Successor
from goldenfish.importers.source import Source


def with_earlier_readings(found: list[Item | Skip], document: Document, source: Source) -> Iterator[Item | Skip]:
    """Make each item but a fact the successor of the records that its sections would have given otherwise."""
    items = sorted((each for each in found if isinstance(each, Item)), key=lambda item: item.line)
    is_whole = len(items) == len(found)  # a part that was skipped may still have its record
    needs_forerunners = is_whole and any(item.body["kind"] != "fact" for item in items)
    earlier = _earlier_refs(items, document, source) if needs_forerunners else {}
    for each in found:
        if isinstance(each, Item) and (refs := earlier.get(each.body["ref"])):
            forerunners = [*getattr(each, "forerunners", ()), *refs]
            yield Successor(body=each.body, path=each.path, line=each.line, forerunners=forerunners)
        else:
            yield each


def _earlier_refs(items: list[Item], document: Document, source: Source) -> dict[str, list[str]]:
    """For the ref of each of these items, which are in the order of their lines, list the refs that it takes over."""
    as_notes, as_decisions = Refs("markdown", source, document), Refs("adr", source, document)
    live = {item.body["ref"] for item in items if item.body["kind"] in ("fact", "decision")}
    lines = [item.line for item in items]
    earlier = defaultdict(list)
    if items[0].body["kind"] == "decision" and as_decisions.file not in live:
        earlier[items[0].body["ref"]].append(as_decisions.file)
    for section, trail in with_trails(document):
        refs = [as_decisions.part(key_of(section.heading))] if as_decisions.file in live and section.level else []
        if not says_nothing(section):
            refs.append(as_notes.part(*ref_headings(document, trail)) if section.level else as_notes.file)
        owner = items[_owner_of(section, lines)]
        if owner.body["kind"] != "fact":
            earlier[owner.body["ref"]] += [ref for ref in refs if ref not in live]
    return earlier


def _owner_of(section: Section, lines: list[int]) -> int:
    """Find the first item that starts within a section, or else the last that starts above it."""
    index = bisect_left(lines, section.line)
    starts_within = index < len(lines) and lines[index] < section.body_line + len(section.lines)
    return index if starts_within else max(0, index - 1)
