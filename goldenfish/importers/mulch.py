"""mulch's expertise files: one JSONL file a domain."""

from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.source import STDIN, Source, as_object, as_objects, as_text, as_texts, paragraphs
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

_BOOKKEEPING = ("id", "type", "classification", "recorded_at", "owner", "status")
_TITLE_LENGTH = 120


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    domain = "" if source.path == STDIN else source.stem
    for found in source.objects(line for line in lines if not line.raw.startswith(b"#")):  # archives have a banner
        if isinstance(found, Skip):
            yield found
            continue
        number, entry = found
        if entry.get("status") in ("archived", "deprecated"):
            yield source.skip(number, f"{entry['status']} in mulch")
        elif own := _own_fields(entry):
            yield source.item(number, {**own, **_envelope(entry, domain, own)})
        else:
            yield source.skip(number, "a mulch record with no text")


def _own_fields(entry: Json) -> Json:
    name, description = as_text(entry.get("name")), as_text(entry.get("description"))
    match as_text(entry.get("type")).lower():
        case "failure" if description:
            title = description.partition("\n")[0][:_TITLE_LENGTH]
            return {"kind": "fix", "title": title, "error": description, "solution": as_text(entry.get("resolution"))}
        case "decision" if title := as_text(entry.get("title")):
            return {"kind": "decision", "title": title, "decision": as_text(entry.get("rationale"))}
        case "guide" if name:
            return {"kind": "recipe", "title": name, "lesson": description}
        case "convention" | "pattern" | "reference":
            text = paragraphs(name, description, as_text(entry.get("content")))
        case _:  # a project may declare types of its own
            fields = [(key, value) for key, value in entry.items() if key not in _BOOKKEEPING]
            text = "\n".join(f"{key}: {value}" for key, value in fields if isinstance(value, str) and value)
    return {"kind": "fact", "text": text} if text else {}


def _envelope(entry: Json, domain: str, own: Json) -> Json:
    evidence = as_object(entry.get("evidence"))
    return {
        "tags": list(dict.fromkeys(as_texts([domain, entry.get("type")]) + as_texts(entry.get("tags")))),
        "files": list(dict.fromkeys(as_texts(entry.get("files")) + as_texts(evidence.get("file")))),
        "commit": as_text(evidence.get("commit")),
        "author": as_text(entry.get("owner")),
        "created_at": as_text(entry.get("recorded_at")),
        "outcomes": as_objects(entry.get("outcomes")),
        "source": "mulch",
        "ref": f"mulch:{domain}:{as_text(entry.get('id')) or short_hash(own)}",
    }
