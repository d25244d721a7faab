"""The rules' share of the brief. The brief, `rules`, `learn` and `doctor` all ask here, so they agree on what fits."""

from goldenfish.core.text.fitting import count_tokens
from goldenfish.protocol.describing import ESSENTIAL, RESERVED, RULE_TOKENS, Layout, describe_rule
from goldenfish.protocol.trust import conflicts_of, notes_on
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import PINNED
from goldenfish.store.config import Config

SECTION = "Pinned rules"

# Claude Code cuts a hook's text at 10,000 characters, and Codex at as many bytes. A token is four bytes at most.
_MOST_TOKENS_AT_START = 2400
# By default the rules may take so many bytes, which is 53 rules of 100 characters, and the brief grows to leave so
# many tokens for all the rest. Of a budget that someone has set, they may take two thirds of what is
# left after the frame, the task in hand and the notice of those that do not fit.
_SHARE_BYTES, _TOKENS_BESIDE_RULES, _TOKENS_BEFORE_RULES = 6200, 920, 200


class RulesInBrief:
    """`every` has all the valid pins, and `lines` those that fit, by id. `budget` is that of the whole brief.

    With no budget given, this is the brief that a session gets at its start. Those with a trigger leave first, since
    they still come at their action. Then personal ones do, and then the oldest.
    """

    def __init__(self, workspace: Workspace, budget: int | None = None) -> None:
        is_default = budget is None and workspace.config.context_budget == Config.context_budget
        self.budget = budget or min(workspace.config.context_budget, _MOST_TOKENS_AT_START)
        self.every = _pins(workspace)
        self.lines: dict[str, str] = {}
        self._left_out: list[Entry] = []
        room = _SHARE_BYTES if is_default else (self.budget - _TOKENS_BEFORE_RULES) * 2 // 3
        newest_first = self.every[::-1]
        for entry in sorted(newest_first, key=lambda entry: (entry.record.has_trigger(), entry.is_linked)):
            if room > 0 and not (self._left_out and entry.record.has_trigger()):
                line = describe_rule(entry.record, notes_on(workspace, entry))
                size = len(f"- {line}\n".encode(errors="replace")) if is_default else count_tokens(f"- {line}\n")
                if size <= room:
                    self.lines[entry.id], room = line, room - size
                    continue
            self._left_out.append(entry)
        if is_default:
            taken = sum(count_tokens(f"- {line}\n") for line in self.lines.values())
            self.budget = max(self.budget, taken + _TOKENS_BESIDE_RULES)

    def offer(self, layout: Layout) -> None:
        if self._left_out:
            notice = f"No room here for {self._counted()}. Read them with `goldenfish rules`."
            layout.offer(SECTION, notice, place=1, need=ESSENTIAL)
            layout.leave_out(entry.id for entry in self._left_out)
        for entry in self.every:
            if entry.id in self.lines:
                layout.offer(SECTION, self.lines[entry.id], entry.id, tokens=RULE_TOKENS, need=RESERVED)

    def warning(self, learned: str | None = None) -> str:
        """Say what is left out. Whoever has just `learned` a rule hears only of that one, and of standing rules."""
        if all(learned and entry.record.has_trigger() and entry.id != learned for entry in self._left_out):
            return ""
        advice = "`fish rules` marks them. Give a standing rule a trigger, or shorten, join or unpin some"
        return f"the brief has no room for {self._counted()}. {advice}"

    def _counted(self) -> str:
        triggered = sum(entry.record.has_trigger() for entry in self._left_out)
        counts = {"standing rules": len(self._left_out) - triggered, "rules that come at their trigger": triggered}
        return " and ".join(f"{count} of the {kind}" for kind, count in counts.items() if count)


def _pins(workspace: Workspace) -> list[Entry]:
    """The project's come first, oldest first. A personal one that the project contradicts does not hold here."""
    pinned = workspace.catalog.beside(workspace.personal_shards).having(PINNED)
    valid = workspace.criteria().passing(pinned)
    holding = [entry for entry in valid if not (entry.is_linked and any(conflicts_of(workspace, entry)))]
    return sorted(holding, key=lambda entry: (entry.is_linked, entry.order))
