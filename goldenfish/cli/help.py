"""The pages of `--help`. They are made of the same lines as any view, so a terminal and a pipe get the same words."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator

from goldenfish.cli.output import Line
from goldenfish.cli.signatures import COMMON, Parameter, declaration, parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.commands.options import Filters, KnowledgeLabels, Labels

# How help and the command reference arrange the commands, and an example of each. A test runs every example.


ABOUT = "Memory for coding agents and the developers beside them, kept as plain files in the repository."

# The first word of each command, under its purpose, with the everyday ones first.
TOPICS = {
    "Every day": ("recall", "learn", "context", "status", "show", "list", "ui"),
    "Track the work": ("task", "backlog", "session", "note", "turn"),
    "Correct a memory": ("review", "feedback", "edit", "pin", "unpin", "forget", "restore", "erase"),
    "Set up": ("init", "follow", "unfollow", "setup", "import", "reflect", "live"),
    "Organise": ("scope", "summary", "entity", "store", "move"),
    "Look after the store": ("doctor", "consolidate", "diff", "export"),
}
# Other programs call these. Help does not list them, but each still has its own --help.
PLUMBING = ("hook", "mcp", "merge-driver")

FIRST_STEPS = ("fish init", 'fish learn "Use uv, not pip"', 'fish recall "pip or uv"')

# A group of commands shows the first example of each of its members. The ids are the starts of made-up ones.
EXAMPLES = {
    "recall": (
        'fish recall "why did we pick postgres"',
        "pytest 2>&1 | fish recall --error -",
        "fish recall --file src/billing.py --kind decision",
    ),
    "learn fact": (
        'fish learn "Use uv, not pip"',
        'fish learn fact "Amounts are whole cents" --file src/billing.py --pin',
        'fish learn fact "Answer in Japanese" --store personal --pin',
        "fish learn fact --subject api --relation hosted_on --object Fly --replace",
    ),
    "learn fix": (
        'fish learn fix "No yaml" --error "No module named \'yaml\'" --solution "uv add pyyaml"',
        'pytest 2>&1 | fish learn fix "The database is down" --error - --solution "make db"',
    ),
    "learn decision": ('fish learn decision "Use Postgres" --context "We need transactions"',),
    "learn recipe": ('fish learn recipe "Cut a release" --step "make test" --step "git tag"',),
    "reflect": ("fish reflect --history", "fish reflect --dry-run"),
    "review list": ("fish review", "fish review list --json"),
    "review each": ("fish review each",),
    "review accept": ("fish review accept b81d", 'fish review accept b81d --set solution="make db"'),
    "review reject": ("fish review reject b81d",),
    "context": ("fish context", 'fish context "invoice export" --changed --budget 800'),
    "ui": ("fish ui", 'fish ui "source:notes.md"'),
    "status": ("fish status",),
    "show": ("fish show 7c41", "fish show 7c41 --history"),
    "list": ("fish list -n 10", "fish list --kind fix --since 7d", "fish list --flag stale"),
    "task add": ('fish task add "Export invoices" --priority 8', 'fish task add "Document it" --parent 5925'),
    "task list": ("fish task list",),
    "task next": ("fish task next --take",),
    "task start": ("fish task start 5925",),
    "task fail": ('pytest 2>&1 | fish task fail --error - --tried "pip install yaml"',),
    "task done": ('fish task done --result "Added pyyaml to the dependencies"',),
    "task drop": ("fish task drop 5925",),
    "task defer": ("fish task defer 5925",),
    "task take": ("fish task take 5925",),
    "backlog list": ("fish backlog",),
    "session save": ('fish session save --next "Write the tests" --share',),
    "session end": ('fish session end --done "The exporter works" --next "Document it"',),
    "session resume": ("fish session resume", "fish session resume --from reviewer"),
    "session list": ("fish session list",),
    "note add": ('fish note add "Staging is down until noon" --ttl 2h',),
    "note extend": ("fish note extend 3f2a --ttl 1h",),
    "note promote": ("fish note promote 3f2a --to castle",),
    "note drop": ("fish note drop 3f2a",),
    "turn add": ('fish turn add "I will start with the tests." --role assistant',),
    "feedback": ("fish feedback 7c41 worked", 'fish feedback 7c41 failed --note "Not on macOS"'),
    "edit": ('fish edit 7c41 --set solution="uv add pyyaml"',),
    "forget": (
        'fish forget 7c41 --reason "We no longer use YAML"',
        "fish forget --source notes/ --dry-run",
        "fish forget --source notes/ --yes",
    ),
    "pin": ("fish pin 7c41",),
    "unpin": ("fish unpin 7c41",),
    "restore": ("fish restore e308", "fish restore --source notes/ --yes"),
    "erase": ("fish erase 7c41 --yes",),
    "init": ("fish init", "fish init --trunk develop"),
    "setup": ("fish setup claude-code", "fish setup codex --mcp --dry-run"),
    "follow": ("fish follow", "fish follow docs CLAUDE.md --no-commits"),
    "unfollow": ("fish unfollow --commits",),
    "import": ("fish import docs/adr CLAUDE.md", "fish import . --format git --dry-run"),
    "scope new": ("fish scope new backend/login-bug",),
    "scope switch": ("fish scope switch backend",),
    "scope pause": ("fish scope pause backend",),
    "scope close": ("fish scope close backend",),
    "scope list": ("fish scope list",),
    "scope link": ("fish scope link backend billing",),
    "scope merge": ("fish scope merge billing backend",),
    "scope split": ("fish scope split backend backend/export 7c41",),
    "summary set": ('fish summary set "A billing service in Python" --for workspace',),
    "entity show": ("fish entity show checkout --hops 2",),
    "entity alias": ("fish entity alias checkout レジ",),
    "entity list": ("fish entity list",),
    "store add": ("fish store add team ../lessons", "fish store add team ../lessons --read-only --for .."),
    "store remove": ("fish store remove api",),
    "store list": ("fish store list",),
    "live connect": ('fish live connect "redis://127.0.0.1:6379/0?project=shop"',),
    "live disconnect": ("fish live disconnect",),
    "live status": ("fish live status",),
    "live sync": ("fish live sync",),
    "live key": ("fish live key",),
    "live acl": ("fish live acl ci --role writer",),
    "move": ("fish move 7c41 --store personal",),
    "doctor": ("fish doctor", "fish doctor --fix"),
    "consolidate": ("fish consolidate --dry-run", "fish consolidate --fold"),
    "diff": ("fish diff", "fish diff HEAD~1", "fish diff HEAD~1..HEAD"),
    "export": ("fish export > backup.jsonl", "fish export --kind fix --tag ci > fixes.jsonl"),
}


# The pages of `--help`. They are made of the same lines as any view, so a terminal and a pipe get the same words.


# The groups of options that several commands share. The largest comes first, since it may hold a smaller one.
SHARED_OPTIONS = {
    "Filters": Filters.__annotations__.keys(),
    "Knowledge options": KnowledgeLabels.__annotations__.keys(),
    "Record options": Labels.__annotations__.keys(),
}
_PROGRAM_OPTIONS = [
    ("--version", "Show the version."),
    ("--install-completion", "Set up completion in the current shell."),
    ("--show-completion", "Print the script that does so."),
]
_HELP_OPTION = ("-h, --help", "Show this help.")
# A label that is wider than this has its meaning on the next line, so that it does not push the whole column aside.
_WIDEST_LABEL = 24
_NARROWEST_TEXT = 20

_Row = tuple[str, str]


def members(group: str) -> list[str]:
    """The whole names of the commands that start with a word, as `task add` does with `task`."""
    return [name for name in COMMANDS if name.startswith(group + " ")]


def description(name: str) -> str:
    """What a command does, or what a group of commands is for."""
    if name in COMMANDS:
        return inspect.getdoc(declaration(name)[1]) or ""
    first, *others = members(name)
    if not others:
        return description(first)
    return inspect.getdoc(declaration(first)[0]) or ""


def summary(name: str) -> str:
    """The first sentence of the description."""
    return re.split(r"(?<=\.)\s", description(name))[0]


def synopsis(name: str) -> str:
    """A command with its arguments, as in `show IDS...`."""
    words = [name]
    for each in parameters(name):
        if not each.flags:
            word = each.metavar if each.is_required else f"[{each.metavar}]"
            words.append(word + "..." if each.is_many else word)
    return " ".join(words)


def label(parameter: Parameter) -> str:
    """A parameter as it is typed, as in `-n, --limit N`."""
    flags = ", ".join(parameter.flags)
    if parameter.type is bool:
        return flags
    return f"{flags} {parameter.metavar}".lstrip()


def meaning(parameter: Parameter) -> str:
    sentences = [parameter.help]
    if parameter.choices:
        sentences.append(f"One of {', '.join(parameter.choices)}.")
    if parameter.is_many:
        sentences.append("Repeatable.")
    if parameter.is_required and parameter.flags:
        sentences.append("Required.")
    if parameter.default:
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(sentences)


def sorted_parameters(name: str) -> dict[str, list[Parameter]]:
    """A command's parameters under their headings: its own, a shared group if it takes one, and the common ones."""
    declared = parameters(name)
    headings = dict.fromkeys(COMMON, "Every command")
    for heading, names in SHARED_OPTIONS.items():
        if names <= {each.name for each in declared}:
            headings |= dict.fromkeys(names, heading)
            break
    sections: dict[str, list[Parameter]] = {}
    for each in declared:
        own_heading = "Options" if each.flags else "Arguments"
        sections.setdefault(headings.get(each.name, own_heading), []).append(each)
    return sections


class Help:
    """The pages for one name of the program. Text is wrapped to `width`, or not at all if that is None."""

    def __init__(self, program: str, width: int | None) -> None:
        self._program = program
        self._width = width

    def page(self, name: str) -> Iterator[Line]:
        """The page of a command or of a group. That of the whole program has the empty name."""
        if name in COMMANDS:
            return self._command_page(name)
        return self._group_page(name) if name else self._front_page()

    def _front_page(self) -> Iterator[Line]:
        yield from self._opening("COMMAND", ABOUT)
        yield from self._tables({topic: [(name, summary(name)) for name in names] for topic, names in TOPICS.items()})
        yield from self._tables({"Options": [*_PROGRAM_OPTIONS, _HELP_OPTION]})
        yield from self._examples(FIRST_STEPS)
        yield from self._paragraph(f"`{self._program} COMMAND --help` gives a command's options and examples.")

    def _group_page(self, group: str) -> Iterator[Line]:
        names = members(group)
        yield from self._opening(f"{group} COMMAND", description(group))
        yield from self._tables({"Commands": [(name.partition(" ")[2], summary(name)) for name in names]})
        yield from self._examples([EXAMPLES[name][0] for name in names])
        yield from self._paragraph(f"`{self._program} {group} COMMAND --help` gives a command's options.")

    def _command_page(self, name: str) -> Iterator[Line]:
        yield from self._opening(synopsis(name), description(name))
        yield from self._examples(EXAMPLES.get(name, ()))
        sections = {
            heading: [(label(each), meaning(each)) for each in declared]
            for heading, declared in sorted_parameters(name).items()
        }
        sections["Every command"].append(_HELP_OPTION)
        yield from self._tables(sections)

    def _opening(self, usage: str, about: str) -> Iterator[Line]:
        yield [("Usage: ", "bold"), (f"{self._program} {usage} [OPTIONS]", "")]
        for paragraph in about.split("\n\n"):
            yield from self._paragraph(paragraph)

    def _paragraph(self, text: str) -> Iterator[Line]:
        yield []
        for line in self._wrapped(text, indent=0):
            yield [(line, "")]

    def _examples(self, examples: Iterable[str]) -> Iterator[Line]:
        lines = [[("  " + re.sub(r"\bfish\b", self._program, example), "green")] for example in examples]
        if lines:
            yield []
            yield [("Examples:" if len(lines) > 1 else "Example:", "bold")]
            yield from lines

    def _tables(self, tables: dict[str, list[_Row]]) -> Iterator[Line]:
        """Tables of two columns under their headings, all aligned alike."""
        widths = [len(left) for rows in tables.values() for left, _ in rows if len(left) <= _WIDEST_LABEL]
        indent = max(widths) + 4
        for heading, rows in tables.items():
            yield []
            yield [(f"{heading}:", "bold")]
            for left, right in rows:
                margin = f"  {left}  "
                if len(margin) > indent:
                    yield [(margin.rstrip(), "cyan")]
                    margin = ""
                for line in self._wrapped(right, indent):
                    yield [(margin.ljust(indent), "cyan"), (line, "")]
                    margin = ""

    def _wrapped(self, text: str, indent: int) -> list[str]:
        text = " ".join(text.split())
        if self._width is None:
            return [text]
        return textwrap.wrap(text, max(self._width - indent, _NARROWEST_TEXT), break_on_hyphens=False)
