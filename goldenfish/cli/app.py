"""The Typer app, built from the same signatures as the fast route.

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
from goldenfish.cli.fast import spelled_out
from goldenfish.cli.help import members, page, summary
from goldenfish.cli.running import report_error, run
from goldenfish.cli.signatures import Call, Parameter, parameters
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.core.errors import GoldenfishError

# What to add to Typer's message, by a phrase in it.
_ADVICE = {
    "extra argument": "Put quotes around text that has spaces.",
    "'--dir': it was given": "A command works on one store. `fish store add` lets it search others too.",
    "No such option": "Options follow the command, and `--` comes before text that starts with a dash.",
}


def main(program: str, arguments: list[str]) -> int:
    as_json = "--json" in arguments
    if set(arguments) == {"--version", "--json"}:
        output.print_json({"version": __version__})
        return 0
    # The fish shell ships completions under its own name, which ours must not replace.
    if "--install-completion" in arguments and os.path.basename(os.environ.get("SHELL", "")) == "fish":
        program = "goldenfish"
    try:
        call = parse(program, arguments or ["--help"])
    except typer.TyperException as error:
        return report_error(_usage_error(error, program), as_json=as_json)
    except OSError as error:  # Typer prints and installs the completion scripts itself
        return report_error(error, as_json=as_json)
    if isinstance(call, Call):
        return run(call)
    return call or 0


def parse(program: str, arguments: list[str]) -> Call | int | None:
    """Give the call. If help or the version was asked for, print that and give an exit status."""
    command = typer.main.get_command(build_app())
    parsed: Call | int | None = command.main(spelled_out(arguments), program, standalone_mode=False)
    return parsed


def _usage_error(error: typer.TyperException, program: str) -> GoldenfishError:
    from goldenfish.core.secrets.redaction import Redactor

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
    # `cli.help` writes the help pages, so Typer's own --help is turned off.
    app = typer.Typer(context_settings={"help_option_names": []}, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_with_signature(_do_nothing, [_version_option(), _help_option("")]))
    groups = {"": app}
    for name in COMMANDS:
        group, _, last = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(short_help=summary(group), rich_markup_mode=None)
            groups[group].callback()(_with_signature(_do_nothing, [_help_option(group)]))
            app.add_typer(groups[group], name=group)
        declared = [*map(_typer_parameter, parameters(name)), _help_option(name)]
        register = groups[group].command(last, short_help=summary(name), hidden=name in TOPICS[PLUMBING])
        register(_with_signature(_call_maker(name), declared))
    return app


def _with_signature(action: Callable[..., Any], declared: list[inspect.Parameter]) -> Callable[..., Any]:
    """A function that does `action`, and shows Typer these parameters."""

    def function(**values: Any) -> Any:
        return action(**values)

    setattr(function, "__signature__", inspect.Signature(declared))  # noqa: B010 (mypy knows no such attribute)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    return function


def _do_nothing(**_: Any) -> None:
    pass


def _call_maker(name: str) -> Callable[..., Call]:
    def make_call(**values: Any) -> Call:
        for parameter in parameters(name):
            if parameter.refuses_repeats and values.get(parameter.name):
                values[parameter.name] = _only(parameter, values[parameter.name])
        return Call(name=name, values={key: _plain(value) for key, value in values.items() if _was_given(value)})

    return make_call


def _only(parameter: Parameter, given: list[str]) -> str:
    if len(given) > 1:
        raise typer.BadParameter("it was given more than once.", param_hint=repr(parameter.flags[0]))
    return given[0]


def _was_given(value: Any) -> bool:
    return value is not None and value is not False and value not in ([], ())


def _plain(value: Any) -> Any:
    """Typer gives a choice as a member of an enum, and the commands take strings."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, StrEnum):
        return value.value
    return value


def _typer_parameter(parameter: Parameter) -> inspect.Parameter:
    annotation: Any = StrEnum(parameter.name, parameter.choices) if parameter.choices else parameter.type
    if parameter.is_many or parameter.refuses_repeats:
        annotation = list[annotation]
    # Typer is told no default, since the method's own applies to a value that was not given.
    default: Any = None
    if parameter.is_required:
        default = ...
    elif parameter.type is bool:
        default = False
    if parameter.flags:
        marker = typer.Option(default, *parameter.flags, help=parameter.help, case_sensitive=False)
    else:
        marker = typer.Argument(default, metavar=parameter.metavar, help=parameter.help, case_sensitive=False)
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=marker, annotation=annotation)


def _help_option(name: str) -> inspect.Parameter:
    return _option_that_prints(lambda program: page(program, name), "help", ["-h", "--help"], "Show this help.")


def _version_option() -> inspect.Parameter:
    version = [[(f"goldenfish {__version__}", "")]]
    return _option_that_prints(lambda _: version, "version", ["--version"], "Show the version.")


def _option_that_prints(
    lines_for: Callable[[str], Iterable[output.Line]], name: str, flags: list[str], help: str
) -> inspect.Parameter:
    """An option that prints something and ends the program, whatever else is on the command line."""

    def answer(context: typer.Context, is_wanted: bool) -> None:
        if is_wanted and not context.resilient_parsing:  # parsing is resilient during completion
            output.print_lines(lines_for(context.find_root().info_name or "fish"))
            raise typer.Exit

    marker = typer.Option(False, *flags, help=help, callback=answer, is_eager=True)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=marker, annotation=bool)
