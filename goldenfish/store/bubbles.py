"""A Bubble's file, which git ignores: one agent's work in hand, saved between calls. Its rules are in `protocol/`."""

from dataclasses import field
from typing import Self

import orjson

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import new_id, short_hash
from goldenfish.core.records.kinds import AnyKind, Note, Record, Task, Turn
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import to_utf8
from goldenfish.store.folder import Folder
from goldenfish.store.state import BUBBLES

SESSION_AGENT = "session-"
_LONGEST_AGENT, _LONGEST_FILE_NAME = 100, 60


class Bubble(Value):
    agent: str
    session: str = field(default_factory=new_id)
    active_at: str | None = None
    scope: str | None = None
    current: str | None = None
    # The snapshot last saved or resumed, whose handoff the brief gives.
    snapshot: str | None = None
    tasks: list[Task] = []
    turns: list[Turn] = []
    notes: list[Note] = []
    # The ids of loaded hits, and when each expires.
    loaded: dict[str, str] = {}
    # What another version wrote, such as 0.1's `digests` of the pages, is kept as it is.
    extra: Json = {}

    def records(self) -> list[Record]:
        return [*self.tasks, *self.turns, *self.notes]

    def holds(self, id: str) -> bool:
        return any(record.id == id for record in self.records())

    def task(self, id: str | None) -> Task | None:
        return next((task for task in self.tasks if task.id == id), None)

    def put(self, record: Record) -> None:
        """Add a task, turn or note, or replace the one with its id."""
        held = getattr(self, f"{record.kind}s")
        place = next((at for at, other in enumerate(held) if other.id == record.id), len(held))
        held[place : place + 1] = [record]

    def remove(self, *ids: str) -> None:
        self.tasks = [task for task in self.tasks if task.id not in ids]
        self.turns = [turn for turn in self.turns if turn.id not in ids]
        self.notes = [note for note in self.notes if note.id not in ids]
        self.loaded = {id: until for id, until in self.loaded.items() if id not in ids}
        self.current = None if self.current in ids else self.current

    def as_json(self) -> Json:
        return {**self.extra, **{name: getattr(self, name) for name in self.field_names if name != "extra"}}

    @classmethod
    def from_json(cls, body: Json) -> Self:
        """Raises ValueError for anything that is not a whole Bubble."""
        try:
            known = {name: value for name, value in body.items() if name in cls.field_names and name != "extra"}
            bubble = cls(**known, extra={name: value for name, value in body.items() if name not in known})
            bubble.tasks = _decoded(Task, body["tasks"])
            bubble.turns = _decoded(Turn, body.get("turns", []))
            bubble.notes = _decoded(Note, body.get("notes", []))
            bubble._check_plain_fields()
        except (GoldenfishError, TypeError, AttributeError, KeyError) as error:
            raise ValueError(f"{error} is missing" if isinstance(error, KeyError) else str(error)) from None
        return bubble

    def _check_plain_fields(self) -> None:
        texts = [self.agent, self.session, self.scope or "", self.current or "", self.snapshot or ""]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("a field has the wrong type")
        bubble_path(self.agent)
        for moment in (self.active_at, *self.loaded.values()):
            seconds(moment)


def _decoded(kind: type[AnyKind], bodies: list[Json]) -> list[AnyKind]:
    records = [decode(body) for body in bodies]
    fitting = [record for record in records if isinstance(record, kind) and record.id]
    if len(fitting) < len(records):
        raise ValueError(f"its {kind.kind}s hold something else")
    return fitting


def is_hook_agent(agent: str) -> bool:
    """Hooks give each further session in a folder an agent of its own, but all of them carry on one line of work."""
    return agent == "default" or agent.startswith(SESSION_AGENT)


def is_agent_name(agent: str) -> bool:
    could_be_a_path = "\\" in agent or ".." in agent or agent.startswith(("/", "."))
    return not could_be_a_path and bool(agent.strip()) and len(agent) <= _LONGEST_AGENT and agent.isprintable()


def bubble_path(agent: str) -> str:
    """Only a plain name becomes a file's as it is."""
    if not is_agent_name(agent):
        message = f"agent: {agent[:_LONGEST_AGENT]!r} is not a usable name"
        raise invalid(message, "Use letters, digits, dashes and underscores.")
    plain = "".join(each if each.isalnum() or each in "-_." else "_" for each in agent)[:_LONGEST_FILE_NAME]
    name = plain if plain == agent else f"{plain}-{short_hash(agent)}"
    return f"{BUBBLES}/{name}.json"


def read_bubble(folder: Folder, path: str) -> Bubble | None:
    """None where there is no file. Raises ValueError for a damaged one."""
    data = folder.read(path)
    return None if data is None else Bubble.from_json(orjson.loads(to_utf8(data)))


def all_bubbles(folder: Folder) -> list[Bubble]:
    """Every agent's Bubble in a store, passing over the damaged."""
    found = []
    for path in folder.documents_in(BUBBLES):
        try:
            found.append(read_bubble(folder, path))
        except (ValueError, OSError):
            folder.warn(f"{path} is damaged, and was passed over; see `fish doctor`")
    return [bubble for bubble in found if bubble]
