"""Checks on what the records say."""

from collections.abc import Iterator
from functools import partial

from goldenfish.bubble.plan import Plan
from goldenfish.castle.anchors import is_stale
from goldenfish.castle.discarded import unsettled
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ANCHORED, ERASED, GONE, HELD, LINKED, RIVALS, Selection, key
from goldenfish.catalog.origin import ON_LINKED_RECORD
from goldenfish.catalog.validity import is_valid
from goldenfish.gravel.leases import released
from goldenfish.records.kinds import Feedback, Record, Task
from goldenfish.records.time import seconds
from goldenfish.store.bubbles import all_bubbles
from goldenfish.tank import Tank
from goldenfish.text.rewriting import with_texts_changed
from goldenfish.text.secrets.redaction import Redactor
from goldenfish.upkeep.doctor.findings import Finding, about
from goldenfish.upkeep.scrubbing import rewrite_history
from goldenfish.upkeep.verification import confirm_in_files


def _valid(tank: Tank, having: str) -> Iterator[Entry]:
    entries = tank.stored.stream(Selection(having=[[having]], without=[ERASED, GONE]))
    return (entry for entry in entries if is_valid(entry.record, tank.now))


def leaked_secrets(tank: Tank) -> list[Finding]:
    redactor = Redactor(tank.config.redact_patterns)
    leaking: list[Entry] = []

    def redact_all() -> None:
        confirm_in_files(tank, [entry.as_filed() for entry in leaking])
        rewrite_history(tank, leaking, lambda record: with_texts_changed(record, redactor))
        tank.discard_cache()

    findings = []
    for entry in tank.stored.stream(Selection()):
        redactor.found.clear()
        for revision in entry.revisions:
            with_texts_changed(revision.record, redactor)
        if redactor.found:
            leaking.append(entry)
            message = f"holds a secret ({', '.join(sorted(set(redactor.found)))})"
            findings.append(about(entry, "secret", message, "Change the secret too: git history keeps it."))
            findings[-1].mend = redact_all
    return findings


def rival_revisions(tank: Tank) -> list[Finding]:
    return [
        about(
            entry,
            "rival_revisions",
            "has rival revisions, a conflict",
            f"`fish show {entry.id}` gives both; `fish edit {entry.id}` joins them.",
        )
        for entry in tank.stored.find(Selection(having=[[RIVALS]], without=[ERASED, GONE]))
    ]


def dangling_links(tank: Tank) -> list[Finding]:
    in_bubbles = {record.id for bubble in all_bubbles(tank.store) for record in bubble.records()}
    findings = []
    for entry in _valid(tank, LINKED):
        if isinstance(entry.record, Feedback) and ON_LINKED_RECORD in entry.record.tags:
            continue
        for name, target in _links(entry.record):
            if target not in in_bubbles and not tank.everywhere.get(target):
                cure = f"fish forget {entry.id}" if name == "target" else f"fish edit {entry.id} --unset {name}"
                message = f"its {name}, {target}, is a dangling link to no record here"
                findings.append(about(entry, "dangling_link", message, f"If it is gone for good, run `{cure}`."))
                # Feedback outlives a followed section whenever someone renames its heading.
                findings[-1].is_advice = name == "target" and bool(tank.followed_shelves)
    return findings


def _links(record: Record) -> list[tuple[str, str]]:
    links = [("supersedes", record.supersedes)]
    if isinstance(record, Task):
        links += [("parent", record.parent), *(("after", id) for id in record.after)]
    elif isinstance(record, Feedback):
        links.append(("target", record.target))
    return [(name, target) for name, target in links if target and target not in getattr(record, "links_in_bubble", ())]


def stale_anchors(tank: Tank) -> list[Finding]:
    return [
        about(
            entry,
            "stale_anchor",
            f"is stale: {', '.join(entry.record.anchors)} has changed or gone",
            f"If it still holds, run `fish feedback {entry.id} worked`; else edit or forget it.",
        )
        for entry in _valid(tank, ANCHORED)
        if entry.layer == "castle" and is_stale(tank.store.project, entry.record)
    ]


def expired_leases(tank: Tank) -> list[Finding]:
    plan = Plan(tank)
    held = [entry.id for entry in tank.stored.having(HELD) if not plan.bubble.task(entry.id)]
    lapsed = [task for task in map(plan.free, held) if task and task.holder and seconds(task.lease_until) <= tank.now]

    def release() -> None:
        tank.save(released(tank, task) for task in lapsed)

    return [
        Finding(code="expired_lease", message=f"the lease of {task.holder} has expired", id=task.id, mend=release)
        for task in lapsed
    ]


def revived_tasks(tank: Tank) -> list[Finding]:
    """Tasks that ended here before git knew of them, and that a merge has since brought in as open."""
    revived = []
    for entry in tank.stored.stream(Selection(having=[[GONE], [key("kind", "task")]])):
        tracked = [revision for revision in entry.revisions if tank.store.is_tracked(revision.path)]
        if tracked and isinstance(entry.record, Task) and not Entry(tracked).record.has_ended():
            revived.append(entry.record.stub())
    mend, message = partial(tank.save, revived), "ended here, but is open to every other clone"
    return [Finding(code="revived_task", message=message, id=task.id, mend=mend) for task in revived]


def discarded_records(tank: Tank) -> list[Finding]:
    findings = []
    for entry in unsettled(tank):
        message = f"left the files before it was committed: {entry.record.headline()}"
        hint = f"`fish restore {entry.id}` brings it back, and `fish forget {entry.id}` lets it go."
        findings.append(Finding(code="discarded", message=message, id=entry.id, hint=hint, is_advice=True))
    return findings
