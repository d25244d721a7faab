"""What `follow` and `unfollow` say."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.upkeep.following import Following

# A longer list would push the counts off the screen, and --json has all of it.
_MOST_LISTED = 20


def following(result: "Following") -> Iterator[Line]:
    if not result.counts and not result.follows_commits:
        yield [("Nothing is followed. Name a file or folder with `fish follow PATH`.", "dim")]
        return
    what = f"{counted(result.documents, 'document')} ({counted(result.records - result.commits, 'section')})"
    if result.follows_commits:
        what += f" and {counted(result.commits, 'commit')} with an explanation"
    yield [("Would follow " if result.dry_run else "Following ", "green"), (what, "")]
    yield from _some([_path_line(path, result.counts.get(path)) for path in result.paths])
    if result.skipped:
        yield [("Not read:", "yellow")]
    places = [f"{skip.path}:{skip.line}" if skip.line else skip.path for skip in result.skipped]
    yield from _some(
        [
            [(f"  {one_line(at)}: ", "yellow"), (one_line(skip.reason), "")]
            for at, skip in zip(places, result.skipped, strict=True)
        ]
    )


def _path_line(path: str, documents: int | None) -> Line:
    if documents is None:
        return [(f"  {one_line(path[1:])}", ""), ("  left out", "dim")]
    return [(f"  {one_line(path)}", ""), ("" if documents == 1 else f"  {counted(documents, 'document')}", "dim")]


def _some(lines: list[Line]) -> Iterator[Line]:
    yield from lines[:_MOST_LISTED]
    if len(lines) > _MOST_LISTED:
        yield [(f"  and {len(lines) - _MOST_LISTED} more; --json lists them all", "dim")]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
