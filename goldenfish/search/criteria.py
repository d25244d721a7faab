"""The filters of `recall`, `list` and other commands, once their values have been read."""

from collections.abc import Callable, Iterable, Iterator

from goldenfish.core.records.kinds import folded
from goldenfish.core.records.values import Value
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, is_expired_note, is_valid, was_valid
from goldenfish.search.keys import DERIVED, ERASED, FROM_A_TOOL, GONE, PINNED, Selection, key
from goldenfish.store.config import Config
from goldenfish.store.places import PROJECT

Test = Callable[[Entry], bool]


class Criteria(Value):
    now: float
    config: Config
    kind: list[str] = []
    layer: list[str] = []
    tag: list[str] = []
    scope: list[str] = []
    file: list[str] = []
    # The keys of turns that pass for being about `file`, though no turn names its files.
    about_file: list[str] = []
    entity: list[str] = []
    type: list[str] = []
    role: list[str] = []
    pinned: bool | None = None
    store: list[str] = []
    flag: list[str] = []
    # What only the layers above can judge, such as a record's flags. They may be slow, and so are tried last.
    tests: list[Test] = []
    min_priority: int | None = None
    min_confidence: float | None = None
    since: float | None = None
    until: float | None = None
    as_of: float | None = None
    known_at: float | None = None
    all: bool = False

    @property
    def narrows(self) -> bool:
        return any(
            getattr(self, name) not in (None, []) for name in self.field_names if name not in ("now", "config", "all")
        )

    def selection(self, *also: list[str], to_search: bool = False) -> Selection:
        """What the keys can decide. A search leaves out derived records and tools' turns, unless a filter asks."""
        any_of = {"kind": self.kind, "layer": self.layer, "scope": self.scope, "file": self.file, "type": self.type}
        any_of |= {"entity": [folded(name) for name in self.entity], "role": self.role}
        having = [
            [*(key(name, value) for value in values), *(self.about_file if name == "file" else ())]
            for name, values in any_of.items()
            if values
        ]
        having += [[key("tag", folded(tag))] for tag in self.tag]
        if self.pinned:
            having.append([PINNED])
        without = [ERASED, DERIVED] if to_search and not self.kind else [ERASED]
        if to_search and not self.role:
            without.append(FROM_A_TOOL)
        if not self.all and self.as_of is None and self.known_at is None:
            without.append(GONE)
        # The paths in another store's records are those of another project.
        stores = self.store or ([PROJECT] if self.file else [])
        return Selection(having=[*having, *also], without=without, since=self.since, until=self.until, stores=stores)

    def passing(self, entries: Iterable[Entry]) -> list[Entry]:
        """Of selected entries, those that pass the rest, each as it was known at `known_at`."""
        known = entries if self.known_at is None else (entry.as_known_at(self.known_at) for entry in entries)
        return [entry for entry in known if entry and self._passes(entry)]

    def among(self, catalog: Catalog, ids: Iterable[str], *, to_search: bool = False) -> list[Entry]:
        return self.passing(catalog.selected(ids, self.selection(to_search=to_search)))

    def stream(self, catalog: Catalog, *, newest_first: bool = False, to_search: bool = False) -> Iterator[Entry]:
        """The records that pass, in order of age, read only as far as the caller goes."""
        for entry in catalog.stream(self.selection(to_search=to_search), newest_first=newest_first):
            yield from self.passing([entry])

    def _passes(self, entry: Entry) -> bool:
        record = entry.record
        if is_expired_note(record, self.now, self.config) or (record.kind == "task" and not record.parts()):
            return False
        if self.min_priority is not None and getattr(record, "priority", 0) < self.min_priority:
            return False
        if record.confidence is not None and record.confidence < (self.min_confidence or 0):
            return False
        if self.as_of is not None:
            holds = was_valid(record, self.as_of)
        else:
            holds = is_valid(record, self.now if self.known_at is None else self.known_at)
        return (holds or self.all) and all(test(entry) for test in self.tests)
