"""Reading the tantivy index. It holds one document a record, with all its revisions, as `writing` makes it."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import orjson
import tantivy
from tantivy import Occur, Query

from goldenfish.core.records.revisions import Revision
from goldenfish.search.entry import Entry, Origin, named_first
from goldenfish.search.index.cache import Manifest
from goldenfish.search.keys import Selection

_MOST_COMPLETIONS = 3
# A query for a set of terms is slow to prepare: 0.7 ms for two, against 0.05. It pays from about this many.
_MOST_SOUGHT_SINGLY = 300


class Index:
    def __init__(self, folder: str, manifest: Manifest, origin: Origin) -> None:
        self.manifest = manifest
        self._origin = origin
        self.tantivy = tantivy.Index.open(os.path.join(folder, manifest.generation))
        self._schema = self.tantivy.schema
        self._searcher = self.tantivy.searcher()
        self._lines_above = cache(manifest.lines_above)

    def get_many(self, ids: Iterable[str]) -> list[Entry]:
        wanted = list(ids)
        return self._fetch(self._any_of("id", wanted), len(wanted))

    def ids_starting(self, prefix: str) -> list[str]:
        """May name a record that has since been deleted."""
        return [id for id, _ in self._searcher.terms_with_prefix("id", prefix)]

    def keys_starting(self, prefix: str) -> list[str]:
        return [key for key, _ in self._searcher.terms_with_prefix("key", prefix, Query.all_query())]

    def find(self, selection: Selection) -> list[Entry]:
        # Most origins lack whole kinds, such as feedback, and that is far quicker to see than a search for many keys.
        if any(len(keys) == 1 and not self._searcher.doc_freq("key", keys[0]) for keys in selection.having):
            return []
        query = self._selected(Query.all_query(), selection)
        return self._fetch(query, self._count(query))

    def by_age(self, selection: Selection, newest_first: bool, start: int, count: int) -> list[Entry]:
        order = tantivy.Order.Desc if newest_first else tantivy.Order.Asc
        query = self._selected(Query.all_query(), selection)
        return self._fetch(query, count, order_by_field="age", offset=start, order=order)

    def count(self, selection: Selection) -> int:
        return self._count(self._selected(Query.all_query(), selection))

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]  # missing from the stubs

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> list[Entry]:
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(self._schema, name, term, "freq"), weight))
            for name in ("title", "text")
            for term, weight in weights.items()
        ]
        return self._fetch(self._selected(Query.boolean_query(clauses), selection), limit)

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("text", term)

    def terms_starting(self, start: str) -> dict[str, int]:
        return dict(self._searcher.terms_with_prefix("text", start, limit=_MOST_COMPLETIONS))

    def totals(self) -> tuple[int, int]:
        return self.manifest.records, self.manifest.terms

    def _any_of(self, name: str, values: list[str]) -> Query:
        if len(values) > _MOST_SOUGHT_SINGLY:
            query = Query.term_set_query(self._schema, name, values)
        else:
            terms = [Query.term_query(self._schema, name, value, "basic") for value in values]
            query = Query.boolean_query([(Occur.Should, term) for term in terms])
        return Query.const_score_query(query, 0.0)

    def _selected(self, query: Query, selection: Selection) -> Query:
        clauses = [(Occur.Must, self._any_of("key", keys)) for keys in selection.having]
        if selection.since is not None or selection.until is not None:
            made = Query.range_query(self._schema, "created", tantivy.FieldType.Float, selection.since, selection.until)
            clauses.append((Occur.Must, Query.const_score_query(made, 0.0)))
        # A bare any-word query is several times faster, so a key that nothing has is left out.
        present = [key for key in selection.without if self._searcher.doc_freq("key", key)]
        clauses += [(Occur.MustNot, Query.term_query(self._schema, "key", key, "basic")) for key in present]
        return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query

    def _fetch(self, query: Query, limit: int, **ordering: Any) -> list[Entry]:
        limit = min(limit, self._searcher.num_docs)
        hits = self._searcher.search(query, limit, count=False, **ordering).hits if limit else []
        addresses = [address for _, address in hits]
        # In stored order, each compressed block is opened once.
        places = sorted(range(len(addresses)), key=lambda at: (addresses[at].segment_ord, addresses[at].doc))
        entries = {at: self._entry(self._searcher.doc(addresses[at])) for at in places}
        return [entries[at] for at in range(len(addresses))]

    def _entry(self, stored: tantivy.Document) -> Entry:
        revisions = []
        for file, piece, line, anonymous, sender, body in orjson.loads(stored["revisions"][0]):
            # A piece is unknown where another process has added to the index since we read its manifest.
            revision = Revision(body, self._origin.path_of(file), self._lines_above(file).get(piece, 0) + line)
            revision.spot, revision.anonymous = (file, piece, line), anonymous
            if sender:
                revision.sender = tuple(sender)
            self._origin.finish(revision)
            revisions.append(revision)
        entry = Entry(named_first(revisions), self._origin)
        title = stored["title"][0]
        entry.terms = title, stored["text"][0][len(title) + 1 :]
        return entry
