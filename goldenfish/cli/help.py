"""The pages of `--help`. They are made of the same lines as any view, so a terminal and a pipe get the same words."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator

from goldenfish.cli.output import Line
from goldenfish.cli.signatures import COMMON, Parameter, declaration, parameters
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.commands.options import Filters, KnowledgeLabels, Labels

ABOUT = "Memory for coding agents and the developers beside them, kept as plain files in the repository."
FIRST_STEPS = ("fish init", 'fish learn "Use uv, not pip"', 'fish recall "pip or uv"')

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
        words = {
            topic: dict.fromkeys(name.split()[0] for name in TOPICS[topic]) for topic in TOPICS if topic != PLUMBING
        }
        yield from self._tables({topic: [(word, summary(word)) for word in words[topic]] for topic in words})
        yield from self._tables({"Options": [*_PROGRAM_OPTIONS, _HELP_OPTION]})
        yield from self._examples(FIRST_STEPS)
        yield from self._paragraph(f"`{self._program} COMMAND --help` gives a command's options and examples.")

    def _group_page(self, group: str) -> Iterator[Line]:
        names = members(group)
        yield from self._opening(f"{group} COMMAND", description(group))
        yield from self._tables({"Commands": [(name.partition(" ")[2], summary(name)) for name in names]})
        yield from self._examples([COMMANDS[name].examples[0] for name in names])
        yield from self._paragraph(f"`{self._program} {group} COMMAND --help` gives a command's options.")

    def _command_page(self, name: str) -> Iterator[Line]:
        yield from self._opening(synopsis(name), description(name))
        yield from self._examples(COMMANDS[name].examples)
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
