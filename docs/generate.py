"""`make docs`: writes the pages that come from the code. A test fails while they are out of date."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from goldenfish.cli.help import SHARED_OPTIONS, description, examples, label, meaning, sorted_parameters, synopsis
from goldenfish.cli.parsing import Parameter, declaration
from goldenfish.cli.table import COMMANDS, TOPICS
from goldenfish.commands.installation import Started
from goldenfish.core.errors import CODES
from goldenfish.core.records.kinds import KINDS, Record

_INTRODUCTION = """# Commands

<!-- Written by `make docs` from the code. -->

`fish` and `goldenfish` are one program. `fish COMMAND --help` gives what this page does.

```sh
fish learn "Use uv, not pip"
pytest 2>&1 | fish recall --error - --json
```

- Options follow the command. Put `--` before text that starts with a dash.
- The start of an id is enough, if no other id starts the same way.
- Any one text value may be `-`, which reads it from standard input as UTF-8. Nothing else reads standard input, and
  nothing prompts except on a terminal.
- `fish learn TEXT` means `fish learn fact TEXT`. A single word in Latin letters is taken for a mistyped command, so
  that needs the long form. `fish backlog` means `fish backlog list`.
- A date is ISO 8601, `2026/03/01`, `yesterday` or `3d` (ago), in local time unless it has a zone. A bare day given
  to `--until`, `--as-of` or `--known-at` means the end of that day. A duration is `90s`, `30m`, `2h` or `7d`.
- Results go to standard output, and warnings to standard error. A pipe or a file gets plain, unwrapped text, in UTF-8
  unless `PYTHONIOENCODING` names another encoding.
- A terminal gets colour unless `NO_COLOR` is set, a line of progress during slow work, and `PAGER` or
  `less` for long output.
- The exit status is 0 for success, even with an empty result. It is 1 for a failure, 2 for a usage error and 75 when
  the store is busy. Output that cannot be written, as on a full disk, is a failure, though what the command changed
  stays saved. A reader that stops early, such as `head`, is not.
- With `--json`, standard output is one object, always in UTF-8: see [JSON and Python](api.md). An error is
  `{"error": {"code", "message", "hint"}}`, with a [code](#error-codes).
- `goldenfish --install-completion` sets up completion in your shell, and `goldenfish --version` gives the version."""

_COMMON = "Every command"
# With --all, `init` answers with more than its signature says.
_ANSWERS = {"init": Started}


def _table(declared: list[Parameter]) -> str:
    rows = [f"| `{label(each)}` | {meaning(each)} |" for each in declared]
    return "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])


def _link(heading: str) -> str:
    return f"[{heading.lower()}](#{heading.lower().replace(' ', '-')})"


def _command(name: str) -> list[str]:
    parts = [f"### fish {synopsis(name)}", description(name)]
    if examples(name):
        parts.append("\n".join(["```sh", *examples(name), "```"]))
    sections = sorted_parameters(name)
    if own := sections.get("Arguments", []) + sections.get("Options", []):
        parts.append(_table(own))
    return parts + [f"It also takes the {_link(heading)}." for heading in SHARED_OPTIONS if heading in sections]


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _json_keys() -> str:
    """A row for each sort of answer, with the commands that give it."""
    commands_by_keys = defaultdict(list)
    for name in COMMANDS:
        if answer := _ANSWERS.get(name) or declaration(name)[1].__annotations__["return"]:
            commands_by_keys[_names(answer._json_names)].append(name)
    rows = [f"| {_names(names)} | {keys} |" for keys, names in commands_by_keys.items()]
    return "\n".join(["| Command | Keys |", "|---|---|", *rows, "| `--version` | `version` |"])


def _record_fields() -> str:
    envelope = [name for name in Record.field_names if name != "extra"]
    rows = [f"| every kind | {_names(['kind', *envelope])} |"]
    for name, kind in KINDS.items():
        rows.append(f"| `{name}` | {_names(field for field in kind.field_names if field not in Record.field_names)} |")
    return "\n".join(["| Kind | Fields |", "|---|---|", *rows])


def commands() -> str:
    parts = [_INTRODUCTION]
    sections = {}
    for topic, names in TOPICS.items():
        parts.append(f"## {topic}")
        for name in names:
            parts += _command(name)
            sections |= sorted_parameters(name)
    parts.append("## Shared options")
    for heading in (_COMMON, *SHARED_OPTIONS):
        parts += [f"### {heading}", _table(sections[heading])]
    parts += ["## JSON keys", _json_keys(), "## Record fields", _record_fields()]
    codes = [f"| `{code}` | {text} |" for code, text in CODES.items()]
    parts += ["## Error codes", "\n".join(["| Code | Meaning |", "|---|---|", *codes])]
    return "\n\n".join(parts) + "\n"


def schema() -> str:
    """One line of our JSONL, from the classes that the program itself checks against."""
    envelope = TypeAdapter(Record).json_schema()["properties"]
    kinds = []
    for name, kind in KINDS.items():
        own = {
            field: rule
            for field, rule in TypeAdapter(kind).json_schema()["properties"].items()
            if field not in envelope
        }
        kinds.append(
            {
                "description": kind.__doc__,
                "properties": {"kind": {"const": name}, **own},
                "required": ["kind", *kind.required],
            }
        )
    del envelope["extra"]
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A goldenfish record"}
    return json.dumps({**document, "type": "object", "properties": envelope, "oneOf": kinds}, indent=1) + "\n"


PAGES = {"commands.md": commands, "record.schema.json": schema}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
