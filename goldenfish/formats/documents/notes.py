"""Notes and manuals, such as CLAUDE.md: a section a fact, and a problem on a troubleshooting page a fix."""

import posixpath
import re
from collections.abc import Iterator

from goldenfish.core.records.kinds import OUTDATED, TITLE_LENGTH
from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.formats.documents import troubleshooting
from goldenfish.formats.documents.outline import TAG_NAMES, Document, Refs, Section, first_text, says_nothing, tags_in
from goldenfish.formats.source import STDIN, Item, Source, paragraphs

# Every section repeats the title and the description, so a runaway one is cut.
_LONGEST_REPEATED = 1024
_LONGEST_NOTICE = 400
# Claude Code gives each file of its memory one of these types, and lists the files in MEMORY.md.
_MEMORY_TYPES = ("user", "feedback", "project", "reference")
_MEMORY_INDEX_LINE = re.compile(r"(?:[-*] \[[^\]]*\]\([^)/]*\.md\).*)?")
# A file with one of these names is about whatever its folder is called.
_NAMED_BY_FOLDER = re.compile(
    r"(?i)(?:readme|_?index|\+?page|skill|memory|spec|plan|tasks|design|requirements|proposal)"
)
_SAYS_NO_SUBJECT = re.compile(r"(?i)docs?|agents?|claude|gemini|\..*|")
# A heading's id or class: `{#install}`, `{.unnumbered}`, `{% #install %}` or `{/* #install */}`.
_HEADING_ATTRIBUTES = re.compile(r" ?\\?\{(?:%|/\*|:)? ?[#.][\w-][^{}]*\}")
_WORD = re.compile(r"[^\W_]+")
_NOT_CURRENT = r"out[- ]?dated|out[- ]of[- ]date|deprecated|obsolete|superseded|archived|unmaintained"
# A page must say so of itself. That a function or an option is deprecated is ordinary news.
_CALLS_ITSELF_OUTDATED = (
    r"(?im)\b(?:this|these) (?:\w+ )?(?:page|doc|document|documentation|docs|guide|article|file|readme|tutorial|notes"
    rf"|instructions|content|information|design|spec|plan|runbook)\** (?:is|are|has been|have been) "
    rf"\W*(?:now |largely )?(?:{_NOT_CURRENT}|no longer (?:maintained|updated|accurate|current|valid|up))"
    rf"|^\W*(?:(?:status|warning|note)\W+)?(?:{_NOT_CURRENT})(?:\W*$|\W*(?:[:.!—]|- )\W*(?:see|use|please|this|moved))"
    rf"|^#.*[(\[](?:{_NOT_CURRENT})[)\]]|^(?:{_NOT_CURRENT}): true"
    r"|(?:この|本)(?:ページ|ドキュメント|文書|記事|手順書?|資料|ガイド)(?:の(?:内容|情報))?は[^。\n]{0,20}"
    r"(?:古い|古く|廃止|非推奨|(?:更新|保守|メンテナンス)されていません)"
)


def why_not_notes(document: Document, source: Source) -> str | None:
    lines = [line for section in document.sections for line in section.lines]
    if source.stem == "MEMORY" and any(lines) and all(map(_MEMORY_INDEX_LINE.fullmatch, lines)):
        return "an index of the memory files beside it"
    return None


def read(document: Document, source: Source, *, with_fixes: bool = True) -> Iterator[Item]:
    refs, title = Refs("markdown", source, document), _Title(document, source)
    envelope = {"tags": _tags(document), "files": _globs(document, source), "created_at": document.date}
    page = troubleshooting.Page(document, source.label) if with_fixes else None
    for section, trail in with_trails(document):
        headings = ref_headings(document, trail)
        fixes, rest = page.take(section) if page else ([], section)
        for fix in fixes:
            is_section = fix.line == section.line and bool(section.level)
            ref = refs.part(*headings) if is_section else refs.part(*headings, fix.title)
            name = title.of_fix(fix.title, trail[:-1] if is_section else trail)
            yield source.item(fix.line, {"kind": "fix", "title": name, **fix.fields, **envelope, "ref": ref})
        if not says_nothing(rest):
            text = paragraphs(title.of_fact(trail), rest.text)
            ref = refs.part(*headings) if section.level else refs.file
            # It may have been imported as a fix, while it still had a cure or before one was required.
            forerunners = [ref] if page and section.line in page.uncured else []
            yield source.item(section.line, {"kind": "fact", "text": text, **envelope, "ref": ref}, forerunners)


def ref_headings(document: Document, trail: list[Section]) -> list[str]:
    """The title stays out of a ref, so that renaming the document moves no section."""
    return [above.heading for above in trail if above is not document.title_section]


def _globs(document: Document, source: Source) -> list[str]:
    """The globs of a package's own rule, as in `apps/web/.claude/rules/`, start at that package."""
    package = re.match(r"(.+/)\.(?:claude|cursor|windsurf|github)/(?:rules|instructions)/", source.label)
    anchored = (glob.removeprefix("./").lstrip("/") if "/" in glob else f"**/{glob}" for glob in document.globs)
    return [package[1] + glob for glob in anchored] if package else document.globs


def _tags(document: Document) -> list[str]:
    header = document.header
    tags = document.tags or tags_in(first_text(header, *TAG_NAMES))
    opening = [f"{name}: {value}" for name, value in document.front_matter.items()]
    opening += [f"# {section.heading}\n{section.text[:_LONGEST_NOTICE]}" for section in document.top]
    if calls_itself_outdated("\n".join(opening)):
        tags = [*tags, OUTDATED]
    return list(dict.fromkeys([*tags, header["type"]] if header.get("type") in _MEMORY_TYPES else tags))


def calls_itself_outdated(opening: str) -> bool:
    return bool(re.search(_CALLS_ITSELF_OUTDATED, opening))


def with_trails(document: Document) -> Iterator[tuple[Section, list[Section]]]:
    """Yield each section with the headed sections that lead down to it, itself included."""
    trail: list[Section] = []
    for section in document.sections:
        if section.level:
            trail = [*(above for above in trail if above.level < section.level), section]
        yield section, trail


class _Title:
    """Says where a section stands: `Title > Chapter > Section — file name — description`.

    The file's name is the title of a note that has none. Otherwise it is given if it says something that the title
    does not.
    """

    def __init__(self, document: Document, source: Source) -> None:
        self._name = first_text(document.front_matter, "title", "name")
        self._description = first_text(document.front_matter, "description", "summary")
        heading = document.title_section.heading if document.title_section else ""
        said, file_name = f"{self._name} {heading}".strip(), _subject_of(source)
        new_terms = set(analyze_query(file_name)).difference(analyze(said).split())
        is_news = any(len(term.encode()) > 1 and not term.isdigit() for term in new_terms)
        self._file_name = file_name if is_news else ""
        if not said:
            self._name, self._file_name = self._file_name, ""

    def of_fact(self, trail: list[Section]) -> str:
        """Its first line is the fact's headline."""
        if not trail:
            return paragraphs(_dashed(self._name, self._file_name), self._description)
        path = self._path(trail)
        # A headline is cut at its end, and the section's own heading must outlast those above it.
        moved = []
        while len(path) > 1 and len(" > ".join(path)) > TITLE_LENGTH:
            moved.append(path.pop(0))
        return _dashed(" > ".join(path), " > ".join(moved), self._file_name, self._description)

    def of_fix(self, problem: str, above: list[Section]) -> str:
        """The problem comes first, since that is what a reader looks for."""
        place = " > ".join(self._path(above))
        return _dashed(problem, "" if place == problem else place, self._file_name, self._description)

    def _path(self, trail: list[Section]) -> list[str]:
        path = [_one_line(above.heading) for above in trail]
        is_first_heading = bool(path) and _WORD.findall(self._name.lower()) == _WORD.findall(path[0].lower())
        return [_one_line(self._name), *path] if self._name and not is_first_heading else path


def _subject_of(source: Source) -> str:
    """Give what a file's name says that it is about."""
    name = source.stem
    if _NAMED_BY_FOLDER.fullmatch(name.partition(".")[0]):
        name = posixpath.basename(posixpath.dirname(source.label))
    return "" if source.path == STDIN or _SAYS_NO_SUBJECT.fullmatch(name) else re.sub(r"[-_]+", " ", name)


def _dashed(*texts: str) -> str:
    return " — ".join(map(_one_line, filter(None, texts)))


def _one_line(text: str) -> str:
    return " ".join(_HEADING_ATTRIBUTES.sub("", text[:_LONGEST_REPEATED]).split())
