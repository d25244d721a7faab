"""An export of beads or of a relative, such as seeds or minibeads: tasks, and what the finished ones teach."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.time import parse_when
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.outside import Outside, Several, Text, checked_objects, one_of, spelled
from goldenfish.formats.source import Item, Skip, Source, paragraphs

_Bond = Literal["after", "parent", "replaced"]

# A link with no type is a blocker, as it is on the command line of beads.
_BLOCKING = ("", "blocks", "blocked-by", "depends-on", "requires", "waits-for", "conditional-blocks")
_BONDS: dict[str, _Bond] = {
    **dict.fromkeys(_BLOCKING, "after"),
    **dict.fromkeys(("parent-child", "parent", "child-of"), "parent"),
    **dict.fromkeys(("duplicates", "supersedes"), "replaced"),
}
# These do not order the work.
_LOOSE_TYPES = """
    related relates-to discovered-from replies-to caused-by validates tracks until attests authored-by assigned-to
    approved-by delegated-from
"""

# beads counts from 0, the most urgent. Its default, 2, is our default.
_PRIORITIES = {"0": 10, "1": 8, "2": 5, "3": 3, "4": 1}
_DIGITS = {"critical": "0", "high": "1", "medium": "2", "": "2", "p": "2", "low": "3", "backlog": "4"}
_DIGITS |= {form: digit for digit in _PRIORITIES for form in (digit, f"{digit}.0", f"p{digit}", f"p{digit}.0")}
_DEFERRED_PRIORITY, _DEFERRED_TAG = 1, "deferred"

# Any other status is of work that is still to do.
_DROPPED = ("cancelled", "canceled", "dropped", "rejected", "wontfix", "duplicate")
_ENDED = ("closed", "done", "completed", "resolved", *_DROPPED)
_DEFERRED = ("deferred", "postponed", "onhold", "paused", "draft", "pinned")

# Reasons for closing an issue that say nothing, and those that say that the work was never done.
_EMPTY = ("", "closed", "done", "completed", "complete", "fixed", "resolved")
_LEAD = r"\W*(?:(?:clos(?:ed|ing)|marked|resolved)\W+(?:as\W+)?)?(?:(?:this|it)(?: is|'s| was) )?(?:an? )?"
# Each of these is a verdict only if the clause ends there: "Duplicate of bd-4", but not "Duplicate rows are gone".
_VERDICT = (
    r"dup(?:e|licated?)?|obsolete[d]?|outdated|stale|invalid|rejected|declined|cancell?ed|abandoned|dropped|skipped"
    r"|withdrawn|descoped|deferred|postponed|super[sc]eded|unnecessary|mistake|false (?:positive|alarm)|test issue"
)
_CLAUSE_END = r"\s*(?:$|[.,:;(—–#]|-\s)| (?:of|by|to|until|because|since|as|for now|in favou?r|per)\b| \w+-[\w.]*\d"
_PHRASE = (
    r"(?:won'?t|will not)[ _-]?(?:be )?(?:fix|do|implement)|not (?:going to |be )?(?:doing|do|fixing|implementing)\b"
    r"|(?:not|no longer)[ _-](?:planned|needed|required|relevant|applicable|necessary|pursuing)|not (?:a bug|an issue)"
    r"|(?:can'?t|can ?not|could(?:n'?t| not)|unable to) repro|not reproducible|out[ -]of[ -]scope|by design"
    r"|work(?:s|ing) as (?:intended|designed)|decided (?:against|not to)"
    r"|(?:created|filed|opened) (?:by mistake|in error)"
    r"|not (?:implemented|done|started)|(?:moved|merged|folded|split) (?:in)?to \w+-[\w.]*\d|tracked (?:in|by)\b"
)
_NOT_DONE_IN_JAPANESE = re.compile(
    r"(?:対応|実装|修正|実施|再現)(?:しない|しません|せず|不要|できず|できない)"
    r"|(?:重複|不要|中止|却下|見送り|取り下げ|延期|保留|対象外|スコープ外|仕様(?:通り|どおり))"
    r"(?:$|[。、:：（( ]|のため|につき|です|(?:と|に)(?:なっ|なり|する|し))"
)
_NOT_DONE = re.compile(rf"(?i){_LEAD}(?:(?:{_VERDICT})(?:{_CLAUSE_END})|{_PHRASE})")
_JUDGED_LENGTH = 200


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    issues: list[tuple[int, _Issue]] = []
    for number, entry in checked_objects(lines, source, _model_for, "issues"):
        if isinstance(entry, Skip):
            yield entry
        elif isinstance(entry, _Memory):
            fact = {"kind": "fact", "text": entry.value, "tags": [entry.key] if entry.key else []}
            yield source.item(number, {**fact, "source": "beads", "ref": f"beads:memory:{entry.key}"})
        elif not (entry.id and entry.title):
            yield source.skip(number, "not a beads issue: it needs an `id` and a `title`")
        elif entry.status != "tombstone":
            issues.append((number, entry))
    tracker = _Tracker([issue for _, issue in issues], source)
    for number, issue in issues:
        yield from tracker.items(number, issue)


def _model_for(fields: Json) -> "type[_Memory | _Issue]":
    return _Memory if fields.get("_type") == "memory" else _Issue


class _Link(Outside):
    # `bd show --json` repeats the whole of the other issue in a link.
    bookkeeping = """
        created_at created_by metadata thread_id title description design acceptance_criteria notes status priority
        issue_type assignee owner labels updated_at closed_at close_reason
    """
    type: Text = spelled("dependency_type", "dep_type", "type")
    issue_id: Text = spelled("issue_id", "issueId")
    depends_on_id: Text = spelled("depends_on_id", "dependsOnId", "depends_on")
    id: Text = ""

    @property
    def plain_type(self) -> str:
        return re.sub("[_ ]", "-", self.type.lower())

    def unknown_fields(self) -> Iterator[str]:
        yield from super().unknown_fields()
        if self.plain_type not in (*_BONDS, *_LOOSE_TYPES.split()):
            yield f"type={self.type}"


def _as_links(value: Any) -> Any:
    """Take ids, alone or in a list, and a mapping from ids to types, as the links that they stand for."""
    if isinstance(value, dict) and value.keys().isdisjoint(("id", "depends_on_id")):
        return [{"id": id, "type": type} for id, type in value.items()]
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    members = value if isinstance(value, list) else [value]
    return [{"id": member} if type(member) in (str, int) else member for member in members if member is not None]


_Links = Annotated[list[_Link], BeforeValidator(_as_links)]
_Letters = Annotated[Text, AfterValidator(lambda written: "".join(filter(str.isalpha, written.lower())))]


def says_not_done(reason: str) -> bool:
    """Judge by the reason's opening. Japanese gives its verdict at the end of a clause, so the first is searched."""
    opening = reason[:_JUDGED_LENGTH].partition("\n")[0].replace("’", "'").strip()
    first_clause = re.split("[。、]", opening)[0]
    return bool(_NOT_DONE.match(opening) or _NOT_DONE_IN_JAPANESE.search(first_clause))


class _Memory(Outside):
    bookkeeping = "_type"
    key: Text = ""
    value: Text = ""


class _Comment(Outside):
    bookkeeping = "id issue_id created_at"
    author: Text = ""
    text: Text = spelled("text", "body")


class _Issue(Outside):
    # From the `Issue` types of beads and seeds. `metadata` and `payload` hold the user's data, so they are reported.
    bookkeeping = """
        _type content_hash spec_id is_blocked assignee owner estimated_minutes external_ref source_system source_repo
        updated_at started_at closed_by_session due_at lease_expires_at heartbeat_at lease_granted_node compaction_level
        compacted_at compacted_at_commit original_size sender ephemeral no_history wisp wisp_type storage_class pinned
        is_template bonded_from await_type await_id timeout waiters source_formula source_location mol_type work_type
        event_kind actor target deleted_at deleted_by delete_reason original_type dependency_count dependent_count
        comment_count blocked_by_count updatedAt convoy
    """
    id: Text = ""
    title: Text = ""
    status: _Letters = ""
    issue_type: Text = spelled("issue_type", "issueType", "type")
    priority: Annotated[Text, one_of(_DIGITS, "from 0 to 4")] = spelled("priority")
    description: Text = ""
    design: Text = ""
    acceptance_criteria: Text = ""
    notes: Text = ""
    close_reason: Text = spelled("close_reason", "closeReason")
    created_at: Text = spelled("created_at", "createdAt")
    closed_at: Text = spelled("closed_at", "closedAt")
    defer_until: Text = spelled("defer_until", "deferUntil")
    created_by: Text = ""
    labels: Several[Text] = spelled("labels", "tags")
    comments: Several[_Comment] = Field(default_factory=list)
    parent: Text = spelled("parent", "parent_id", "parentId")
    dependencies: _Links = spelled("dependencies", "deps")
    depends_on: _Links = spelled("depends_on", "dependsOn")
    blocked_by: _Links = spelled("blocked_by", "blockedBy", "blocked-by", "blockers")
    dependents: _Links = Field(default_factory=list)
    blocks: _Links = Field(default_factory=list)

    @field_validator("defer_until")
    @classmethod
    def _as_date(cls, written: str) -> str:
        try:
            return written and parse_when(written, "defer_until").isoformat()
        except GoldenfishError:
            raise ValueError("a date such as 2026-03-01") from None

    def edges(self) -> Iterator[tuple[str, _Bond | None, str]]:
        """The first issue comes after the second, is its child, or was replaced by it. Any part may be missing."""
        for link in self.dependencies + self.depends_on + self.blocked_by:
            yield link.issue_id or self.id, _BONDS.get(link.plain_type), link.depends_on_id or link.id
        for link in self.dependents + self.blocks:
            yield link.issue_id or link.id, _BONDS.get(link.plain_type), self.id
        yield self.id, "parent", self.parent

    def details(self) -> str:
        labelled = [("Design", self.design), ("Acceptance criteria", self.acceptance_criteria), ("Notes", self.notes)]
        labelled += [(comment.author or "Comment", comment.text) for comment in self.comments]
        return paragraphs(*(f"{label}: {text}" for label, text in labelled if text))

    def knowledge(self) -> Json | None:
        """Return what a finished issue teaches, unless it says no more than its title."""
        reason = "" if self.close_reason.lower().rstrip(".") in _EMPTY else self.close_reason
        outcome = paragraphs(reason, self.details())
        if not (self.description or outcome):
            return None
        match self.issue_type.lower():
            case "bug":
                return {"kind": "fix", "title": self.title, "error": self.description, "solution": outcome}
            case "decision":
                return {"kind": "decision", "title": self.title, "context": self.description, "decision": outcome}
        return {"kind": "fact", "text": paragraphs(self.title, self.description, outcome)}


class _Tracker:
    """All the issues of a file, since what one becomes depends on the others."""

    def __init__(self, issues: list[_Issue], source: Source) -> None:
        self._source = source
        # A merge can leave an issue on two lines. The later one counts.
        latest = {issue.id: issue for issue in issues}.values()
        # For an issue and a bond, the other issues, whichever of the two lists the link.
        self._others: dict[tuple[str, _Bond], dict[str, None]] = {}
        for id, bond, other in (edge for issue in latest for edge in issue.edges()):
            if id and bond and other:
                self._others.setdefault((id, bond), {})[other] = None
        self._parents = {id: next(iter(others)) for (id, bond), others in self._others.items() if bond == "parent"}
        self._deferred = {issue.id for issue in latest if issue.status not in _ENDED and self._is_deferred(issue)}

    def items(self, line: int, issue: _Issue) -> Iterator[Item]:
        source, ref = self._source, f"beads:{issue.id}"
        envelope = {"tags": issue.labels, "author": issue.created_by, "created_at": issue.created_at, "source": "beads"}
        task = {"kind": "task", "title": issue.title, **envelope, "ref": ref}
        description = paragraphs(issue.description, issue.details())
        if issue.status not in _ENDED:
            item = source.item(line, {**task, "status": "pending", "description": description, **self._plan(issue)})
            # Given as empty, these take away the blockers and the deferral that an earlier import brought.
            item.body = {"after": [], "tags": [], **item.body}
            yield item
            return
        # The ended task closes an earlier import of the open issue, and frees the tasks that wait for it.
        task |= {"result": issue.close_reason, "updated_at": issue.closed_at}
        if issue.status in _DROPPED or says_not_done(issue.close_reason) or (issue.id, "replaced") in self._others:
            yield source.item(line, {**task, "status": "dropped", "description": description})
            return
        yield source.item(line, {**task, "status": "done"})
        if knowledge := issue.knowledge():
            yield source.item(line, {**knowledge, **envelope, "ref": f"{ref}:outcome"})

    def _plan(self, issue: _Issue) -> Json:
        parent = self._parents.get(issue.id)
        plan = {
            "priority": _PRIORITIES[issue.priority],
            "parent": parent and id_for_ref("task", f"beads:{parent}"),
            "after": [id_for_ref("task", f"beads:{id}") for id in self._blockers(issue.id)],
        }
        if self._deferred.isdisjoint(self._lineage(issue.id)):
            return plan
        return plan | {"priority": _DEFERRED_PRIORITY, "tags": list(dict.fromkeys([*issue.labels, _DEFERRED_TAG]))}

    def _is_deferred(self, issue: _Issue) -> bool:
        if issue.defer_until and parse_when(issue.defer_until, "defer_until") > self._source.caller.clock():
            return True
        waits_for_the_world = issue.status == "blocked" and not self._blockers(issue.id)
        return issue.status in _DEFERRED or waits_for_the_world

    def _lineage(self, id: str) -> set[str]:
        """Give an issue and its ancestors."""
        found = {id}
        while (id := self._parents.get(id, id)) not in found:
            found.add(id)
        return found

    def _blockers(self, id: str) -> list[str]:
        """List what an issue comes after, less its own ancestors and descendants.

        People often make an epic depend on its children. A parent waits for those anyway, and a child inherits its
        parent's blockers, so such a link would make the child wait for itself.
        """
        others, lineage = self._others.get((id, "after"), ()), self._lineage(id)
        return [other for other in others if other not in lineage and id not in self._lineage(other)]
