"""A beads export: open issues become tasks, and closed ones the knowledge that they hold."""

from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.source import Source, as_objects, as_text, as_texts, paragraphs
from goldenfish.records.ids import id_for_ref
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

# beads counts from 0, the most urgent. Its default, 2, is our default.
_PRIORITIES = {"0": 10, "1": 8, "2": 5, "3": 3, "4": 1}
_DETAILS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
_EMPTY_REASONS = ("", "closed", "done", "completed", "complete", "fixed", "resolved")


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    for found in source.objects(lines):
        if isinstance(found, Skip):
            yield found
            continue
        number, entry = found
        if entry.get("_type") == "memory":
            fact = {"kind": "fact", "text": as_text(entry.get("value")), "tags": as_texts(entry.get("key"))}
            yield source.item(number, {**fact, "source": "beads", "ref": _ref(f"memory:{as_text(entry.get('key'))}")})
        elif not (as_text(entry.get("id")) and as_text(entry.get("title"))):
            yield source.skip(number, "not a beads issue: it needs an `id` and a `title`")
        elif as_text(entry.get("status")).lower() != "tombstone":
            yield from (source.item(number, body) for body in _records(entry))


def _ref(key: str) -> str:
    return f"beads:{key}"


def _records(issue: Json) -> Iterator[Json]:
    title, ref = as_text(issue["title"]), _ref(as_text(issue["id"]))
    envelope = {
        "tags": as_texts(issue.get("labels")),
        "author": as_text(issue.get("created_by")),
        "created_at": as_text(issue.get("created_at")),
        "source": "beads",
        "ref": ref,
    }
    if as_text(issue.get("status")).lower() != "closed":
        yield {**_task(issue, title), **envelope}
        return
    # The ended task closes an earlier import of the open issue, and frees the tasks that wait for it.
    yield {"kind": "task", "title": title, "status": "done", "source": "beads", "ref": ref}
    if knowledge := _knowledge(issue, title):
        yield {**knowledge, **envelope, "ref": f"{ref}:outcome"}


def _task(issue: Json, title: str) -> Json:
    parents = _linked(issue, "parent-child")
    return {
        "kind": "task",
        "title": title,
        "status": "pending",
        "priority": _PRIORITIES.get(as_text(issue.get("priority")).upper().removeprefix("P").removesuffix(".0"), 5),
        "description": paragraphs(as_text(issue.get("description")), _details(issue)),
        "parent": parents[0] if parents else None,
        "after": _linked(issue, "blocks"),
    }


def _linked(issue: Json, link_type: str) -> list[str]:
    links = (link for link in as_objects(issue.get("dependencies")) if link.get("type") == link_type)
    return [id_for_ref("task", _ref(key)) for link in links if (key := as_text(link.get("depends_on_id")))]


def _details(issue: Json) -> str:
    fields = [f"{label}: {text}" for name, label in _DETAILS.items() if (text := as_text(issue.get(name)))]
    comments = [
        f"{as_text(comment.get('author')) or 'Comment'}: {text}"
        for comment in as_objects(issue.get("comments"))
        if (text := as_text(comment.get("text")))
    ]
    return paragraphs(*fields, *comments)


def _knowledge(issue: Json, title: str) -> Json:
    description, reason = as_text(issue.get("description")), as_text(issue.get("close_reason"))
    outcome = paragraphs("" if reason.lower().rstrip(".") in _EMPTY_REASONS else reason, _details(issue))
    if not (description or outcome):
        return {}
    match as_text(issue.get("issue_type")).lower():
        case "bug":
            return {"kind": "fix", "title": title, "error": description, "solution": outcome}
        case "decision":
            return {"kind": "decision", "title": title, "context": description, "decision": outcome}
    return {"kind": "fact", "text": paragraphs(title, description, outcome)}
