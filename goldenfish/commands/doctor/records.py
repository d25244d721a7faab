"""Checks on what the records say."""

from collections.abc import Iterator
from functools import partial

from goldenfish.core.records.ids import find_cycles
from goldenfish.core.records.kinds import Feedback, Record, Scope, Task
from goldenfish.core.records.time import seconds
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.protocol.brief.rules import RulesInBrief
from goldenfish.protocol.bubble import Plan, describe_cycle
from goldenfish.protocol.castle.anchors import is_stale
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.flows.overflow import released
from goldenfish.protocol.upkeep.erasure import confirm_in_files
from goldenfish.protocol.upkeep.findings import Finding, about
from goldenfish.protocol.upkeep.scrubbing import rewrite_history
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import ANCHORED, CONFLICTING, ERASED, GONE, HELD, LINKED, Selection, key
from goldenfish.search.origin import ON_LINKED_RECORD
from goldenfish.store.bubbles import all_bubbles


def _valid(workspace: Workspace, having: str) -> Iterator[Entry]:
    entries = workspace.stored.stream(Selection(having=[[having]], without=[ERASED, GONE]))
    return (entry for entry in entries if is_valid(entry.record, workspace.now))


def leaked_secrets(workspace: Workspace) -> list[Finding]:
    redactor = Redactor(workspace.config.redact_patterns)
    leaking: list[Entry] = []

    def redact_all() -> None:
        confirm_in_files(workspace, [entry.as_filed() for entry in leaking])
        rewrite_history(workspace, leaking, lambda record: with_texts_changed(record, redactor))
        workspace.discard_cache()

    findings = []
    for entry in workspace.stored.stream(Selection()):
        redactor.found.clear()
        for revision in entry.revisions:
            with_texts_changed(revision.record, redactor)
        if redactor.found:
            leaking.append(entry)
            message = f"holds a secret ({', '.join(sorted(set(redactor.found)))})"
            findings.append(about(entry, "secret", message, "Change the secret too: git history keeps it."))
            findings[-1].repair = redact_all
    return findings


def conflicts(workspace: Workspace) -> list[Finding]:
    return [
        about(
            entry,
            "rival_revisions",
            "has revisions that are in conflict",
            f"`fish show {entry.id}` gives both; `fish edit {entry.id}` joins them.",
        )
        for entry in workspace.stored.find(Selection(having=[[CONFLICTING]], without=[ERASED, GONE]))
    ]


def dangling_links(workspace: Workspace) -> list[Finding]:
    in_bubbles = {record.id for bubble in all_bubbles(workspace.store) for record in bubble.records()}
    findings = []
    for entry in _valid(workspace, LINKED):
        if isinstance(entry.record, Feedback) and ON_LINKED_RECORD in entry.record.tags:
            continue
        for name, target in _links(entry.record):
            if target not in in_bubbles and not workspace.everywhere.get(target):
                cure = f"fish forget {entry.id}" if name == "target" else f"fish edit {entry.id} --unset {name}"
                message = f"its {name}, {target}, is a dangling link to no record here"
                findings.append(about(entry, "dangling_link", message, f"If it is gone for good, run `{cure}`."))
                # Feedback outlives a followed section whenever someone renames its heading.
                findings[-1].is_advice = name == "target" and bool(workspace.followed_shards)
    return findings


def _links(record: Record) -> list[tuple[str, str]]:
    links = [("supersedes", record.supersedes)]
    if isinstance(record, Task):
        links += [("parent", record.parent), *(("after", id) for id in record.after)]
    elif isinstance(record, Feedback):
        links.append(("target", record.target))
    return [(name, target) for name, target in links if target and target not in getattr(record, "links_in_bubble", ())]


def rules_left_out(workspace: Workspace) -> list[Finding]:
    warning = RulesInBrief(workspace).warning()
    return [Finding(code="rules_left_out", message=warning, is_advice=True)] if warning else []


def stale_anchors(workspace: Workspace) -> list[Finding]:
    return [
        about(
            entry,
            "stale_anchor",
            f"is stale: {', '.join(entry.record.anchors)} has changed or gone",
            f"If it still holds, run `fish feedback {entry.id} worked`; else edit or forget it.",
        )
        for entry in _valid(workspace, ANCHORED)
        if entry.layer == "castle" and is_stale(workspace.store.project, entry.record)
    ]


def expired_leases(workspace: Workspace) -> list[Finding]:
    plan = Plan(workspace)
    held = [entry.id for entry in workspace.stored.having(HELD) if not plan.bubble.task(entry.id)]
    expired = [
        task for task in map(plan.free, held) if task and task.holder and seconds(task.lease_until) <= workspace.now
    ]

    def release() -> None:
        workspace.save(released(workspace, task) for task in expired)

    return [
        Finding(code="expired_lease", message=f"the lease of {task.holder} has expired", id=task.id, repair=release)
        for task in expired
    ]


def revived_tasks(workspace: Workspace) -> list[Finding]:
    """Tasks that ended here before git knew of them, and that a merge has since brought in as open."""
    revived = []
    for entry in workspace.stored.stream(Selection(having=[[GONE], [key("kind", "task")]])):
        tracked = [revision for revision in entry.revisions if workspace.store.is_tracked(revision.path)]
        if tracked and isinstance(entry.record, Task) and not Entry(tracked).record.has_ended():
            revived.append(entry.record.stub())
    repair, message = partial(workspace.save, revived), "ended here, but is open to every other clone"
    return [Finding(code="revived_task", message=message, id=task.id, repair=repair) for task in revived]


def discarded_records(workspace: Workspace) -> list[Finding]:
    findings = []
    for entry in unsettled(workspace):
        message = f"left the files before it was committed: {entry.record.headline()}"
        hint = f"`fish restore {entry.id}` brings it back, and `fish forget {entry.id}` lets it go."
        findings.append(Finding(code="discarded", message=message, id=entry.id, hint=hint, is_advice=True))
    return findings


def waiting_for_each_other(workspace: Workspace) -> list[Finding]:
    """No one write can make a circle of links, but two branches can when they are merged."""
    plan = Plan(workspace)
    linked = workspace.stored.stream(Selection(having=[[key("kind", "task")], [LINKED]], without=[ERASED, GONE]))
    ids = [task.id for task in plan.bubble.tasks]
    for entry in linked:
        ids += [entry.id, *getattr(entry.record, "links", ())]
    findings = []
    for cycle in plan.cycles_among(filter(None, map(plan.get, dict.fromkeys(ids)))):
        hint = "Take one link out, with `fish edit ID --unset after` or `--unset parent`."
        findings.append(Finding(code="cycle", message=describe_cycle(cycle), id=cycle[0], hint=hint))
    return findings


def merged_into_each_other(workspace: Workspace) -> list[Finding]:
    links = {scope.name: [scope.merged_into] for scope in workspace.stored.live(Scope) if scope.merged_into}
    findings = []
    for cycle in find_cycles(links):
        message = f"these scopes were merged into each other in a cycle, so all are closed: {', '.join(cycle)}"
        findings.append(Finding(code="cycle", message=message, hint=f"`fish scope new {cycle[0]}` opens one again."))
    return findings
