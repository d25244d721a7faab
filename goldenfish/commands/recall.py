"""Searching."""

from typing import Annotated, Unpack

from goldenfish import limits
from goldenfish.commands.base import Commands, command, require_range, require_text
from goldenfish.commands.filters import Filters, criteria_from
from goldenfish.errors import invalid
from goldenfish.flows.recollection import count_access, load_hits, recollect
from goldenfish.recall.hits import Recollection, fit_budget
from goldenfish.recall.room import add_passages
from goldenfish.records.time import Duration, parse_duration


class RecallCommands(Commands):
    @command
    def recall(
        self,
        query: Annotated[str | None, "Any words, code or stack trace. It is never parsed as syntax."] = None,
        *,
        error: Annotated[str | None, "A failure's output. Gives the fix for it, or nothing."] = None,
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
        require_text(query=query)
        require_range("limit", limit, 1)
        require_range("budget", budget, 1)
        if query and len(query) > limits.QUERY_CHARACTERS:
            raise limits.too_large(
                "the query", f"{limits.QUERY_CHARACTERS:,} characters", "Pass a long log with --error."
            )
        tank = self._tank_to_search(filters.get("store"), use_index=not no_index)
        criteria = criteria_from(tank, filters)
        if query is None and error is None and not criteria.narrows:
            raise invalid("query: is missing", "Give some words, --error, or a filter. `fish list` shows everything.")
        if ttl is not None and not load:
            raise invalid("ttl: says how long --load keeps the hits", "Add --load.")
        lifetime = parse_duration(tank.config.bubble_load_ttl if ttl is None else ttl, "ttl")
        result = recollect(tank, query, error, criteria, limit, strict=strict, explain=explain)
        if budget is not None:
            fit_budget(result, budget)
        add_passages(result)
        if load and result.hits:
            load_hits(tank, result.hits, lifetime)
        count_access(tank, [hit.record for hit in result.hits])
        return result
