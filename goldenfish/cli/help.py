"""The pages of `--help`, and the pieces of them that the reference in the docs repeats."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence

from goldenfish.cli.output import Line
from goldenfish.cli.parsing import COMMON, Parameter, declaration, parameters
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.commands.filters import Filters
from goldenfish.commands.labels import KnowledgeLabels, Labels
from goldenfish.core.text.fitting import one_line

_ABOUT = "Memory for coding agents and the developers beside them, kept as plain files in the repository."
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

_Row = tuple[str, str]


def page(program: str, name: str) -> Iterator[Line]:
    """The page of a command or of a group. That of the whole program has the empty name.

    It is made of the same lines as any view, so a terminal and a pipe get the same words.
    """
    if name in COMMANDS:
        yield from _opening(f"{program} {synopsis(name)}", description(name))
        yield from _examples(program, examples(name))
        sections = {
            heading: [(label(each), meaning(each)) for each in declared]
            for heading, declared in sorted_parameters(name).items()
        }
        sections["Every command"].append(_HELP_OPTION)
        yield from _tables(sections)
    elif name:
        yield from _opening(f"{program} {name} COMMAND", description(name))
        yield from _tables({"Commands": [(each.partition(" ")[2], summary(each)) for each in members(name)]})
        yield from _examples(program, [examples(each)[0] for each in members(name)])
        yield from _paragraphs(f"`{program} {name} COMMAND --help` gives a command's options.")
    else:
        yield from _opening(f"{program} COMMAND", _ABOUT)
        yield from _tables({topic: _first_words(names) for topic, names in TOPICS.items() if topic != PLUMBING})
        yield from _tables({"Options": [*_PROGRAM_OPTIONS, _HELP_OPTION]})
        yield from _examples(program, FIRST_STEPS)
        yield from _paragraphs(f"`{program} COMMAND --help` gives a command's options and examples.")


def members(group: str) -> list[str]:
    """The whole names of the commands that start with a word, as `task add` does with `task`."""
    return [name for name in COMMANDS if name.startswith(group + " ")]


def description(name: str) -> str:
    """What a command does, or what a group of commands is for."""
    if name in COMMANDS:
        return inspect.getdoc(declaration(name)[1]) or ""
    first, *others = members(name)
    return (inspect.getdoc(declaration(first)[0]) or "") if others else description(first)


def examples(name: str) -> Sequence[str]:
    return tuple(vars(declaration(name)[1])["examples"])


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
    return flags if parameter.type is bool else f"{flags} {parameter.metavar}".lstrip()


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


def _first_words(names: Iterable[str]) -> list[_Row]:
    return [(word, summary(word)) for word in dict.fromkeys(name.split()[0] for name in names)]


def _opening(usage: str, about: str) -> Iterator[Line]:
    yield [("Usage: ", "bold"), (f"{usage} [OPTIONS]", "")]
    yield from _paragraphs(about)


def _paragraphs(text: str) -> Iterator[Line]:
    for paragraph in text.split("\n\n"):
        yield []
        yield [(one_line(paragraph), "")]


def _examples(program: str, lines: Sequence[str]) -> Iterator[Line]:
    if lines:
        yield []
        yield [("Examples:" if len(lines) > 1 else "Example:", "bold")]
    for example in lines:
        yield [("  " + re.sub(r"\bfish\b", program, example), "green")]


def _tables(tables: dict[str, list[_Row]]) -> Iterator[Line]:
    """Tables of two columns under their headings, all aligned alike."""
    indent = 4 + max(len(left) for rows in tables.values() for left, _ in rows if len(left) <= _WIDEST_LABEL)
    for heading, rows in tables.items():
        yield []
        yield [(f"{heading}:", "bold")]
        for left, right in rows:
            margin = f"  {left}  "
            if len(margin) > indent:
                yield [(margin.rstrip(), "cyan")]
                margin = ""
            yield [(margin.ljust(indent), "cyan"), (one_line(right), "")]
