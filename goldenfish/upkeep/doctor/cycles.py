"""Checks for circles of links. No one write can make such a circle, but two branches can when they are merged."""

from goldenfish.bubble.plan import Plan, describe_cycle
from goldenfish.catalog.keys import ERASED, GONE, LINKED, Selection, key
from goldenfish.records.cycles import find_cycles
from goldenfish.records.kinds import Scope
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding


def waiting_for_each_other(tank: Tank) -> list[Finding]:
    plan = Plan(tank)
    linked = tank.stored.stream(Selection(having=[[key("kind", "task")], [LINKED]], without=[ERASED, GONE]))
    ids = [task.id for task in plan.bubble.tasks]
    for entry in linked:
        ids += [entry.id, *getattr(entry.record, "links", ())]
    findings = []
    for cycle in plan.cycles_among(filter(None, map(plan.get, dict.fromkeys(ids)))):
        hint = "Take one link out, with `fish edit ID --unset after` or `--unset parent`."
        findings.append(Finding(code="cycle", message=describe_cycle(cycle), id=cycle[0], hint=hint))
    return findings


def merged_into_each_other(tank: Tank) -> list[Finding]:
    links = {scope.name: [scope.merged_into] for scope in tank.stored.live(Scope) if scope.merged_into}
    findings = []
    for cycle in find_cycles(links):
        message = f"these scopes were merged into each other in a cycle, so all are closed: {', '.join(cycle)}"
        findings.append(Finding(code="cycle", message=message, hint=f"`fish scope new {cycle[0]}` opens one again."))
    return findings
