"""Other people's files: documents, decisions, trackers, chats and each harness's transcripts. Nothing here writes."""

from typing import Any

Json = dict[str, Any]

# The marks around text that goldenfish itself wrote, by which importers leave it out.
BLOCK_BEGIN = "<!-- goldenfish:begin -->"
BLOCK_END = "<!-- goldenfish:end -->"
BRIEF_TAG = "goldenfish-memory"


# Such a file may hold any JSON value in any field. These read one as the type that it should have.
def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(value) if type(value) in (int, float) else ""


def as_texts(value: Any) -> list[str]:
    members = value if isinstance(value, list) else [value]
    return [text for member in members if (text := as_text(member))]


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [member for member in as_list(value) if isinstance(member, dict)]
