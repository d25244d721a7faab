"""`make docs`: writes the pages that come from the code. A test fails while they are out of date."""

import inspect
import json
from pathlib import Path

from pydantic import TypeAdapter

from goldenfish.cli.signatures import COMMON, Parameter, declaration, parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.commands.filters import Filters
from goldenfish.commands.labels import KnowledgeLabels, Labels
from goldenfish.errors import CODES
from goldenfish.records.kinds import KINDS, Record

_INTRODUCTION = """# Commands

<!-- Written by `make docs` from the code. -->

`fish` and `goldenfish` are one program. Options follow the command.

- Any one text value may be `-`, for standard input, read as UTF-8. Nothing else reads it, and nothing prompts.
- Put `--` before text that starts with a dash. The start of an id is enough, if it is unique.
- A date is ISO 8601, `2026/03/01`, `yesterday` or `3d` (ago), in local time unless it has a zone. A bare day given
  to `--until`, `--as-of` or `--known-at` means the end of that day. A duration is `90s`, `30m`, `2h` or `7d`.
- Results go to standard output, and warnings and progress to standard error. A pipe gets plain, unwrapped text.
  `NO_COLOR` turns colour off on a terminal.
- The exit status is 0 (for an empty result too), 1 for a failure, 2 for a usage error and 75 when the store is busy.
- With `--json`, standard output is one object: see [JSON and Python](api.md). An error is
  `{"error": {"code", "message", "hint"}}`, with a [code](#error-codes).
- `goldenfish --install-completion` sets up your shell."""

# Largest first, since a group may hold a smaller one.
_GROUPS = {"Filters": Filters, "Knowledge options": KnowledgeLabels, "Record options": Labels}


def _table(declared: list[Parameter]) -> str:
    rows = ["| Argument or option | Meaning |", "|---|---|"]
    for each in declared:
        value = (
            "" if each.type is bool else "\\|".join(each.choices) if each.choices and not each.is_many else each.metavar
        )
        notes = [each.help, f"One of {', '.join(each.choices)}." if each.choices and each.is_many else ""]
        notes += ["Repeatable." * each.is_many, "Required." * bool(each.is_required and each.flags)]
        notes += [f"Default: {each.default}." if each.default else ""]
        rows.append(f"| `{' '.join(filter(None, [', '.join(each.flags), value]))}` | {' '.join(filter(None, notes))} |")
    return "\n".join(rows)


def commands() -> str:
    sections, shared = [], {}
    for name in COMMANDS:
        declared = [each for each in parameters(name) if each.name not in COMMON]
        names = {each.name for each in declared}
        group = next((title for title, keys in _GROUPS.items() if keys.__annotations__.keys() <= names), None)
        grouped = _GROUPS[group].__annotations__ if group else {}
        shared[group] = [each for each in declared if each.name in grouped]
        own = [each for each in declared if each.name not in grouped]
        arguments = [
            (each.metavar if each.is_required else f"[{each.metavar}]") + "..." * each.is_many
            for each in own
            if not each.flags
        ]
        sections += [f"### {' '.join(['fish', name, *arguments])}", inspect.getdoc(declaration(name)[1]) or ""]
        sections += [_table(own)] if own else []
        sections += [f"Also the [{group.lower()}](#{group.lower().replace(' ', '-')})."] if group else []
    sections += [
        "## Shared options",
        "### Every command",
        _table([each for each in parameters("export") if each.name in COMMON]),
    ]
    sections += [part for group in _GROUPS for part in (f"### {group}", _table(shared[group]))]
    codes = "\n".join(
        ["| Code | Meaning |", "|---|---|", *(f"| `{code}` | {meaning} |" for code, meaning in CODES.items())]
    )
    return "\n\n".join([_INTRODUCTION, "## Reference", *sections, "## Error codes", codes]) + "\n"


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
