"""Reading `config.toml`. The file comes with a clone, so no setting names a command or a model.

The only paths are those to follow, and these never lead outside the repository.
"""

from dataclasses import field
from typing import Any, Literal, get_args, get_origin

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Note
from goldenfish.core.records.time import parse_duration
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import decode_text
from goldenfish.store.folder import Folder

FORMAT = 1
CONFIG = "config.toml"
JournalMode = Literal["branches", "always", "never"]

_DURATION = {"duration": True}
_MANY_VALUED = (
    *("alias", "calls", "contains", "depends_on", "has", "imports", "includes"),
    *("knows", "likes", "owns", "part_of", "related_to", "supports"),
)


class Config(Value):
    """A field `bubble_capacity` is the key `capacity` in the table `[bubble]`."""

    format: int = FORMAT
    persona: str = ""
    bubble_capacity: int = 7
    bubble_dialogue_tokens: int = 2000
    bubble_notes: int = 50
    bubble_lease: str = field(default="4h", metadata=_DURATION)
    bubble_load_ttl: str = field(default="1h", metadata=_DURATION)
    git_trunk: str = ""
    git_journal: JournalMode = "branches"
    git_commit_sessions: bool = False
    context_budget: int = 2000
    retention_snapshots: int = 20
    retention_pages: str = field(default="", metadata=_DURATION)
    retention_notes: str = field(default="", metadata=_DURATION)
    decay_half_life: str = field(default="180d", metadata=_DURATION)
    notes_promote_priority: int = 8
    notes_promote_accesses: int = 3
    consolidate_due_after: int = 200
    facts_many_valued: list[str] = field(default_factory=lambda: list(_MANY_VALUED))
    redact_patterns: list[str] = field(default_factory=list)
    hooks_every_prompt: bool = False
    rules_hold: bool = True
    follow_paths: list[str] = field(default_factory=list)
    follow_commits: bool = False
    capture_accept: Literal["none", "sure"] = "none"
    capture_ask: bool = True
    live_max_age: str = field(default="30s", metadata={"duration": True, "may_be_zero": True})

    @property
    def lease_seconds(self) -> float:
        return parse_duration(self.bubble_lease, "bubble.lease").total_seconds()

    def keeps_note(self, note: Note) -> bool:
        """An important or much-used note is promoted when it falls due."""
        return note.priority >= self.notes_promote_priority or note.access_count >= self.notes_promote_accesses


KEYS = {name.replace("_", ".", 1): name for name in Config.field_names}


def load_config(folder: Folder) -> tuple[Config, list[str]]:
    """Return a store's settings, and a warning for each key that is not a setting.

    Raises `bad_config` for a file that cannot be understood, and `newer_format` for one from a later goldenfish.
    """
    data = folder.read(CONFIG)
    if not data:
        return Config(), []
    text = decode_text(data, CONFIG)
    try:
        settings = _read_toml(text)
        _refuse_newer(settings.get("format"))
        values = {KEYS[key]: _checked(key, value) for key, value in settings.items() if key in KEYS}
    except GoldenfishError as error:
        if error.code != "invalid_value":
            raise
        raise GoldenfishError("bad_config", f"{CONFIG}: {error.message}", f"Repair {CONFIG} in the store.") from None
    return Config(**values), [f"{CONFIG}: unknown key {key!r} is ignored" for key in settings if key not in KEYS]


def _refuse_newer(version: Any) -> None:
    if str(version).isdecimal() and int(version) > FORMAT:
        message = f"this store has format {version}, and this goldenfish reads format {FORMAT}"
        raise GoldenfishError("newer_format", message, "Upgrade goldenfish. The store was left as it is.")


def _read_toml(text: str) -> Json:
    """Return each value under its full key, such as `bubble.capacity`, in lower case and with `_` for `-`."""
    import tomllib  # a hook that holds a call imports this module, and seldom needs the settings

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<<" in "\n" + text:
            raise invalid("it holds git conflict markers") from None
        raise invalid(f"not valid TOML: {error}") from None
    settings: Json = {}
    for key, value in document.items():
        if isinstance(value, dict):
            settings |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            settings[key] = value
    return {key.lower().replace("-", "_"): value for key, value in settings.items()}


def _checked(key: str, value: Any) -> Any:
    """Return the value if the setting can have it, and raise `invalid_value` if not."""
    spec = Config.field_specs[KEYS[key]]
    if get_origin(spec.type) is Literal:
        return choice(get_args(spec.type), key, value)
    _check_type(key, value, spec.type)
    if "duration" in spec.metadata and value != spec.default:
        parse_duration(value, key, may_be_zero="may_be_zero" in spec.metadata)
    if key == "redact.patterns":
        _check_patterns(key, value)
    return value


def _check_type(key: str, value: Any, wanted: object) -> None:
    if wanted is int:
        fits, expected = type(value) is int and value >= 1, "a whole number above zero"
    elif wanted is bool:
        fits, expected = type(value) is bool, "true or false"
    elif wanted is str:
        fits, expected = type(value) is str, "text in quotes"
    else:
        fits, expected = type(value) is list and all(type(item) is str for item in value), "a list of texts"
    if not fits:
        raise invalid(f"{key}: must be {expected}, not {value!r}")


def _check_patterns(key: str, patterns: list[str]) -> None:
    from goldenfish.core.secrets.own_patterns import pattern_problem  # few stores have patterns

    for pattern in patterns:
        if problem := pattern_problem(pattern):
            raise invalid(f"{key}: {pattern!r}: {problem}")
