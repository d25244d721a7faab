"""How the issues of beads and its relatives name each other, and the plan that all their links make together."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AliasChoices, BeforeValidator, Field

from goldenfish.importers.outside import Outside, Text

Bond = Literal["after", "parent", "replaced"]

# A link with no type is a blocker, as it is on the command line of beads.
_BLOCKING = ("", "blocks", "blocked-by", "depends-on", "requires", "waits-for", "conditional-blocks")
_BONDS: dict[str, Bond] = {
    **dict.fromkeys(_BLOCKING, "after"),
    **dict.fromkeys(("parent-child", "parent", "child-of"), "parent"),
    **dict.fromkeys(("duplicates", "supersedes"), "replaced"),
}
# These do not order the work.
_LOOSE_TYPES = """
    related relates-to discovered-from replies-to caused-by validates tracks until attests authored-by assigned-to
    approved-by delegated-from
"""
# `bd show --json` repeats the whole of the other issue in a link.
_LINK_BOOKKEEPING = """
    created_at created_by metadata thread_id title description design acceptance_criteria notes status priority
    issue_type assignee owner labels updated_at closed_at close_reason
"""


class Edge(NamedTuple):
    """`issue` comes after `other`, is its child, or was replaced by it."""

    issue: str
    bond: Bond
    other: str


class Link(Outside):
    bookkeeping = frozenset(_LINK_BOOKKEEPING.split())
    type: Text = Field("", validation_alias=AliasChoices("dependency_type", "dep_type", "type"))
    issue_id: Text = Field("", validation_alias=AliasChoices("issue_id", "issueId"))
    depends_on_id: Text = Field("", validation_alias=AliasChoices("depends_on_id", "dependsOnId", "depends_on"))
    id: Text = ""

    @property
    def _plain_type(self) -> str:
        return self.type.lower().replace("_", "-").replace(" ", "-")

    def edges(self, holder: str, *, is_incoming: bool) -> list[Edge]:
        """Read the link as the issue `holder` lists it. An incoming one names an issue that depends on the holder."""
        if is_incoming:
            issue, other = self.issue_id or self.id, holder
        else:
            issue, other = self.issue_id or holder, self.depends_on_id or self.id
        bond = _BONDS.get(self._plain_type)
        return [Edge(issue, bond, other)] if bond and issue and other else []

    def unknown_fields(self) -> Iterator[str]:
        yield from super().unknown_fields()
        if self._plain_type not in _BONDS and self._plain_type not in _LOOSE_TYPES.split():
            yield f"type={self.type}"


def _as_links(value: Any) -> Any:
    """Take ids, alone or in a list, and a mapping from ids to types, as the links that they stand for."""
    if isinstance(value, dict) and value.keys().isdisjoint(("id", "depends_on_id")):
        return [{"id": id, "type": type} for id, type in value.items()]
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    members = value if isinstance(value, list) else [value]
    return [{"id": member} if type(member) in (str, int) else member for member in members if member is not None]


Links = Annotated[list[Link], BeforeValidator(_as_links)]


class Graph:
    """The links of a whole file, whichever of its two issues lists each."""

    def __init__(self, edges: Iterable[Edge]) -> None:
        self._others: dict[tuple[str, Bond], dict[str, None]] = {}
        for issue, bond, other in edges:
            self._others.setdefault((issue, bond), {})[other] = None

    def parent(self, issue: str) -> str | None:
        return next(iter(self._others.get((issue, "parent"), ())), None)

    def lineage(self, issue: str) -> list[str]:
        """List an issue and then its ancestors."""
        found = {issue: None}
        while (parent := self.parent(issue)) and parent not in found:
            issue = parent
            found[issue] = None
        return list(found)

    def blockers(self, issue: str) -> list[str]:
        """List what an issue comes after, less its own ancestors and descendants.

        People often make an epic depend on its children. A parent waits for those anyway, and a child inherits its
        parent's blockers, so such a link would make the child wait for itself.
        """
        others = self._others.get((issue, "after"), ())
        return [other for other in others if other not in self.lineage(issue) and issue not in self.lineage(other)]

    def is_replaced(self, issue: str) -> bool:
        return (issue, "replaced") in self._others
