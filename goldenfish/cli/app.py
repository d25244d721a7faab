"""The slow route: the Typer app, which is built from the same signatures as the fast route.

It takes whatever that route declines: help, completion, usage errors, and the rarer ways to spell a call.
"""

import inspect
import os
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any

import typer

from goldenfish import __version__
from goldenfish.cli import output
from goldenfish.cli.help import members, page, summary
from goldenfish.cli.output import Line
from goldenfish.cli.parsing import Call, Parameter, parameters, spelled_out
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.secrets.redaction import Redactor

# What to add to Typer's message, by a phrase in it.
_ADVICE = {
    "extra argument": "Put quotes around text that has spaces.",
    "'--dir': it was given": "A command works on one store. `fish store add` lets it search others too.",
    "No such option": "Options follow the command, and `--` comes before text that starts with a dash.",
}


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
    if choices := [name.partition(" ")[2] for name in members(group)]:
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
            app.add_typer(groups[group], name=group, short_help=summary(group))
        groups[group].command(last, short_help=summary(name), hidden=name in TOPICS[PLUMBING])(_function_for(name))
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
