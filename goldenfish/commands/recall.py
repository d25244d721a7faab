"""Searching."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, as_list, command, require_range, require_text
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.core import limits
from goldenfish.core.errors import invalid
from goldenfish.core.records.periods import named_date, named_period
from goldenfish.core.records.time import Duration, parse_duration
from goldenfish.protocol.flows.recollection import count_access, load_hits, recollect
from goldenfish.protocol.hits import Recollection, add_passages, fit_budget
from goldenfish.search.criteria import Criteria


class RecallCommands(Commands):
    @command(
        'fish recall why did we pick postgres --also "database decision"',
        "pytest 2>&1 | fish recall --error -",
        "fish recall --file src/billing.py --kind decision",
    )
    def recall(
        self,
        query: Annotated[str | None, "Any words, code or stack trace. It is never parsed as syntax."] = None,
        *words: Annotated[str, "More of the query, which so needs no quotes.", "[WORDS]"],
        also: Annotated[Sequence[str], "The same question in other words, such as the code's own.", "WORDING"] = (),
        error: Annotated[str | None, "A failure's output. Gives its fix, or else a session that met it."] = None,
        limit: Annotated[int, "The most hits to give.", "-n", "--limit"] = 5,
        budget: Annotated[int | None, "The most tokens that the hits may take.", "TOKENS"] = None,
        load: Annotated[bool, "Keep the hits in the Bubble, and so in the brief."] = False,
        ttl: Annotated[Duration | None, "How long --load keeps them.", "DURATION"] = None,
        explain: Annotated[bool, "Show the parts of each score."] = False,
        no_index: Annotated[bool, "Read the files, not the index."] = False,
        strict: Annotated[bool, "Never relax the filters."] = False,
        **filters: Unpack[Filters],
    ) -> Recollection:
        """Search the memory, by words or by a failure's output. It covers all three layers."""
        query, wordings = " ".join([query or "", *words]).strip() if words else query, as_list(also)
        require_text(query=query, also=wordings)
        if wordings and query is None:
            query, *wordings = wordings
        require_range("limit", limit, 1)
        require_range("budget", budget, 1)
        if sum(map(len, [query or "", *wordings])) > limits.QUERY_CHARACTERS:
            hint = "Pass a long log with --error."
            raise limits.too_large("the query", f"{limits.QUERY_CHARACTERS:,} characters", hint)
        workspace = self._workspace_to_search(filters.get("store"), use_index=not no_index)
        criteria = criteria_from(workspace, filters)
        if query is None and error is None and not criteria.narrows:
            raise invalid("query: is missing", "Give some words, --error, or a filter. `fish list` shows everything.")
        if ttl is not None and not load:
            raise invalid("ttl: says how long --load keeps the hits", "Add --load.")
        lifetime = parse_duration(workspace.config.bubble_load_ttl if ttl is None else ttl, "ttl")

        def search(text: str | None, criteria: Criteria) -> Recollection:
            return recollect(workspace, text, error, criteria, limit, also=wordings, strict=strict, explain=explain)

        is_dated = error is not None or criteria.since is not None or criteria.until is not None
        period = None if is_dated else named_period(query or "", workspace.time)
        # Most recalls ask nothing of history, and are spared loading it.
        if criteria.file:
            from goldenfish.protocol.history.dialogue import keys_about_files

            criteria = criteria.but(about_file=keys_about_files(workspace, criteria, limit, whole=bool(query)))
        if period or named_date(query or ""):
            from goldenfish.protocol.history.log import recall_in_period

            result = recall_in_period(workspace, search, query or "", period, criteria, limit)
        else:
            result = search(query, criteria)
        if error is not None and not result.sure:
            from goldenfish.protocol.history.dialogue import add_mentions

            add_mentions(workspace, result, error, criteria, limit)
        if budget is not None:
            fit_budget(result, budget)
        add_passages(result)
        if load and result.hits:
            load_hits(workspace, result.hits, lifetime)
        count_access(workspace, [hit.record for hit in result.hits])
        return result
