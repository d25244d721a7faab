"""`config.toml`. It comes with a clone, so it never names a command, a model or a path."""

from dataclasses import field
from typing import Any, Literal, get_args, get_origin

import orjson

from goldenfish.errors import GoldenfishError, invalid
from goldenfish.records.decode import choice
from goldenfish.records.time import parse_duration
from goldenfish.records.values import Json, Value
from goldenfish.store.folder import Folder
from goldenfish.text.decoding import decode_text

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


KEYS = {name.replace("_", ".", 1): name for name in Config.field_names}


def load_config(folder: Folder) -> tuple[Config, list[str]]:
    return parse_config(folder.read(CONFIG) or b"")


def parse_config(data: bytes) -> tuple[Config, list[str]]:
    """The settings, and a warning for each key that is not one."""
    try:
        text = decode_text(data, CONFIG)
        settings = read_simple_toml(text) or read_toml(text)
        _refuse_newer(settings.get("format"))
        values = {KEYS[key]: _checked(key, value) for key, value in settings.items() if key in KEYS}
    except GoldenfishError as error:
        if error.code != "invalid_value":
            raise
        raise GoldenfishError("bad_config", f"{CONFIG}: {error.message}", f"Mend {CONFIG} in the store.") from None
    return Config(**values), [f"{CONFIG}: unknown key {key!r} is ignored" for key in settings if key not in KEYS]


def _refuse_newer(version: Any) -> None:
    if str(version).isdecimal() and int(version) > FORMAT:
        message = f"this store has format {version}, and this goldenfish reads format {FORMAT}"
        raise GoldenfishError("newer_format", message, "Upgrade goldenfish. The store was left as it is.")


def read_simple_toml(text: str) -> Json | None:
    """Read tables and `key = value` lines as `init` writes them, or decline: importing tomllib takes 5 ms."""
    settings: Json = {}
    table = ""
    for line in text.split("\n"):
        line = line.strip(" \t")
        key, _, value = (part.strip(" \t") for part in line.partition("="))
        if not line or line[0] == "#":
            continue
        if line[0] == "[" and line[-1] == "]" and _is_bare_key(line[1:-1]):
            table = line[1:-1] + "."
            continue
        if not _is_bare_key(key) or table + key in settings or "\\" in value or "{" in value or "null" in value:
            return None
        try:
            settings[table + key] = orjson.loads(value)
        except orjson.JSONDecodeError:
            return None
    return settings


def _is_bare_key(key: str) -> bool:
    return key.isascii() and key.isidentifier() and key.islower()


def read_toml(text: str) -> Json:
    import tomllib

    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        conflicted = "\n<<<<<<<" in "\n" + text
        raise invalid("it holds git conflict markers" if conflicted else f"not valid TOML: {error}") from None
    settings: Json = {}
    for key, value in document.items():
        settings |= (
            {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
        )
    return {key.lower().replace("-", "_"): value for key, value in settings.items()}


def _checked(key: str, value: Any) -> Any:
    spec = Config.__dataclass_fields__[KEYS[key]]
    if get_origin(spec.type) is Literal:
        return choice(get_args(spec.type), key, value)
    if spec.type is int:
        fits, expected = type(value) is int and value >= 1, "a whole number above zero"
    elif spec.type is bool:
        fits, expected = type(value) is bool, "true or false"
    elif spec.type is str:
        fits, expected = type(value) is str, "text in quotes"
    else:
        fits, expected = type(value) is list and all(type(item) is str for item in value), "a list of texts"
    if not fits:
        raise invalid(f"{key}: must be {expected}, not {value!r}")
    if "duration" in spec.metadata and value != spec.default:
        parse_duration(value, key)
    if key == "redact.patterns":
        from goldenfish.text.secrets.redaction import pattern_problem

        for pattern in value:
            if problem := pattern_problem(pattern):
                raise invalid(f"{key}: {pattern!r}: {problem}")
    return value
