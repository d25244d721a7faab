"""Checks for circles of links. No one write can make such a circle, but two branches can when they are merged."""

from functools import partial

from goldenfish.bubble.plan import Plan, describe_cycle
from goldenfish.catalog.keys import ERASED, GONE, LINKED, SUPERSEDED, Selection, key
from goldenfish.records.cycles import find_cycles
from goldenfish.records.kinds import Record, Scope
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor.findings import Finding, about


def superseding_each_other(tank: Tank) -> list[Finding]:
    """Readers already keep one of these valid. The mend writes that down, for those who run an older version."""
    findings = []
    for entry in tank.stored.stream(Selection(having=[[SUPERSEDED]], without=[ERASED, GONE])):
        if entry.cycle:
            message = f"these supersede each other in a cycle, and the first is kept valid: {' '.join(entry.cycle)}"
            findings.append(about(entry, "cycle", message, ""))
            findings[-1].mend = partial(_write_down, tank, entry.record)
    return findings


def _write_down(tank: Tank, record: Record) -> None:
    tank.save([tank.revise(record)])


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
