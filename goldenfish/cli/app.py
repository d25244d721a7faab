"""The slow route: the pages of `--help`, and the Typer app, which is built from the same signatures as the fast route.

It takes whatever that route declines: help, completion, usage errors, and the rarer ways to spell a call.
"""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any

import typer

from goldenfish import __version__
from goldenfish.cli import output
from goldenfish.cli.output import Line
from goldenfish.cli.parsing import COMMON, Call, Parameter, declaration, parameters, spelled_out
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.commands.filters import Filters
from goldenfish.commands.labels import KnowledgeLabels, Labels
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.fitting import one_line

# What to add to Typer's message, by a phrase in it.
_ADVICE = {
    "extra argument": "Put quotes around text that has spaces.",
    "'--dir': it was given": "A command works on one store. `fish store add` lets it search others too.",
    "No such option": "Options follow the command, and `--` comes before text that starts with a dash.",
}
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


def parse(program: str, arguments: list[str]) -> Call | int:
    """Give the call. If help or the version was asked for, print that and give an exit status."""
    if set(arguments) == {"--version", "--json"}:
        output.print_json({"version": __version__})
        return 0
    # The fish shell ships completions under its own name, which ours must not replace.
    if "--install-completion" in arguments and os.path.basename(os.environ.get("SHELL", "")) == "fish":
        program = "goldenfish"
    command = typer.main.get_command(build_app())
    try:
        return command.main(spelled_out(arguments or ["--help"]), program, standalone_mode=False) or 0
    except typer.TyperException as error:
        raise _usage_error(error, program) from None


def _usage_error(error: typer.TyperException, program: str) -> GoldenfishError:
    message = Redactor([])("text", error.format_message())  # it repeats the arguments, such as a URL with a password
    path = getattr(getattr(error, "ctx", None), "command_path", program)
    group = path.partition(" ")[2]
    advice = [text for phrase, text in _ADVICE.items() if phrase in message]
    if choices := [name.partition(" ")[2] for name in _members(group)]:
        advice.append(f"After `{group}` comes one of: {', '.join(choices)}.")
    if group == "learn":
        advice.append(f"A sentence in quotes is a fact, and a single word needs `{path} fact WORD`.")
    return GoldenfishError("usage", message, " ".join([*advice, f"See `{path} --help`."]))


def build_app() -> typer.Typer:
    # `page` writes the help, so Typer's own --help is turned off.
    app = typer.Typer(context_settings={"help_option_names": []}, rich_markup_mode=None, pretty_exceptions_enable=False)
    version = _printing_option(["--version"], "Show the version.", lambda _: [[(f"goldenfish {__version__}", "")]])
    app.callback()(_function_for("", version))
    groups = {"": app}
    for name in COMMANDS:
        group, _, last = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(callback=_function_for(group), rich_markup_mode=None)
            app.add_typer(groups[group], name=group, short_help=_summary(group))
        groups[group].command(last, short_help=_summary(name), hidden=name in TOPICS[PLUMBING])(_function_for(name))
    return app


def _function_for(name: str, *more: inspect.Parameter) -> Callable[..., Call]:
    """A function whose signature shows Typer the parameters of a command or a group, and which gives the call."""
    declared = {each.name: each for each in parameters(name)} if name in COMMANDS else {}

    def make_call(**values: Any) -> Call:
        given = {key: _plain(each, values[key]) for key, each in declared.items() if values[key] is not None}
        return Call(name=name, values=given)

    help = _printing_option(["-h", "--help"], "Show this help.", lambda program: page(program, name))
    shown = [*map(_typer_parameter, declared.values()), *more, help]
    setattr(make_call, "__signature__", inspect.Signature(shown))  # noqa: B010 (mypy knows no such attribute)
    make_call.__annotations__ = {each.name: each.annotation for each in shown}
    return make_call


def _typer_parameter(parameter: Parameter) -> inspect.Parameter:
    annotation: Any = StrEnum(parameter.name, parameter.choices) if parameter.choices else parameter.type
    if parameter.is_many or parameter.refuses_repeats:
        annotation = list[annotation]
    # Typer is told no default, since the method's own applies to a value that was not given.
    default = ... if parameter.is_required else None
    if parameter.flags:
        marker = typer.Option(default, *parameter.flags, help=parameter.help, case_sensitive=False)
    else:
        marker = typer.Argument(default, metavar=parameter.metavar, help=parameter.help, case_sensitive=False)
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=marker, annotation=annotation)


def _plain(parameter: Parameter, given: Any) -> Any:
    """Typer gives a choice as a member of an enum, and the commands take strings."""
    if parameter.is_many:
        return [parameter.type(each) for each in given]
    if parameter.refuses_repeats and len(given) > 1:
        raise typer.BadParameter("it was given more than once.", param_hint=repr(parameter.flags[0]))
    return parameter.type(given[0] if parameter.refuses_repeats else given)


def _printing_option(flags: list[str], help: str, lines_for: Callable[[str], Iterable[Line]]) -> inspect.Parameter:
    """An option that prints something and ends the program, whatever else is on the command line."""

    def answer(context: typer.Context, is_wanted: bool) -> None:
        if is_wanted and not context.resilient_parsing:  # parsing is resilient during completion
            output.print_lines(lines_for(context.find_root().info_name or "fish"))
            raise typer.Exit

    marker = typer.Option(False, *flags, help=help, callback=answer, is_eager=True)
    return inspect.Parameter(flags[-1][2:], inspect.Parameter.KEYWORD_ONLY, default=marker, annotation=bool)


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
        yield from _tables({"Commands": [(each.partition(" ")[2], _summary(each)) for each in _members(name)]})
        yield from _examples(program, [examples(each)[0] for each in _members(name)])
        yield from _paragraphs(f"`{program} {name} COMMAND --help` gives a command's options.")
    else:
        yield from _opening(f"{program} COMMAND", _ABOUT)
        yield from _tables({topic: _first_words(names) for topic, names in TOPICS.items() if topic != PLUMBING})
        yield from _tables({"Options": [*_PROGRAM_OPTIONS, _HELP_OPTION]})
        yield from _examples(program, FIRST_STEPS)
        yield from _paragraphs(f"`{program} COMMAND --help` gives a command's options and examples.")


def _members(group: str) -> list[str]:
    """The whole names of the commands that start with a word, as `task add` does with `task`."""
    return [name for name in COMMANDS if name.startswith(group + " ")]


def description(name: str) -> str:
    """What a command does, or what a group of commands is for."""
    if name in COMMANDS:
        return inspect.getdoc(declaration(name)[1]) or ""
    first, *others = _members(name)
    return (inspect.getdoc(declaration(first)[0]) or "") if others else description(first)


def examples(name: str) -> Sequence[str]:
    return tuple(vars(declaration(name)[1])["examples"])


def _summary(name: str) -> str:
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
    return [(word, _summary(word)) for word in dict.fromkeys(name.split()[0] for name in names)]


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
