"""The Typer app, built from the same signatures as the fast route. It gives help, completion and usage errors."""

import inspect
import os
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, Literal

import typer

from goldenfish import __version__
from goldenfish.cli.fast import with_default_subcommand
from goldenfish.cli.running import report_error, run
from goldenfish.cli.signatures import COMMON, Call, Parameter, declaration, parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.errors import GoldenfishError

_ABOUT = "Memory for coding agents and the developers beside them, kept as plain files in the repository."
_ADVICE = {
    "extra argument": "Put quotes around text that has spaces.",
    "No such option": "Options follow the command, and `--` comes before text that starts with a dash.",
}
_GROUP_HELP = {"backlog": "List the tasks that wait to be taken."}


def main(program: str, arguments: list[str]) -> int:
    # The fish shell ships completions under its own name, which ours must not replace.
    is_in_fish_shell = os.path.basename(os.environ.get("SHELL", "")) == "fish" and "--install-completion" in arguments
    try:
        call = parse("goldenfish" if is_in_fish_shell else program, arguments or ["--help"])
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", program)
        advice = "".join(f"{text} " for cause, text in _ADVICE.items() if cause in error.format_message())
        hint = f"{advice}See `{path} --help`."
        return report_error(GoldenfishError("usage", error.format_message(), hint), as_json="--json" in arguments)
    return run(call) if isinstance(call, Call) else call or 0


def parse(program: str, arguments: list[str]) -> Call | int | None:
    """The call; or an exit status, where help or the version was asked for."""
    command = typer.main.get_command(build_app(rich=sys.stdout.isatty()))
    parsed: Call | int | None = command.main(with_default_subcommand(arguments), program, standalone_mode=False)
    return parsed


def build_app(*, rich: bool) -> typer.Typer:
    markup: Literal["markdown"] | None = "markdown" if rich else None
    app = typer.Typer(
        help=_ABOUT,
        context_settings={"help_option_names": ["-h", "--help"]},
        rich_markup_mode=markup,
        pretty_exceptions_enable=False,
    )
    app.callback()(_root)
    groups: dict[str, typer.Typer] = {}
    for name in COMMANDS:
        owner, method = declaration(name)
        group, _, last = name.rpartition(" ")
        if group and group not in groups:
            groups[group] = typer.Typer(help=_GROUP_HELP.get(group, owner.__doc__), rich_markup_mode=markup)
            app.add_typer(groups[group], name=group)
        first_sentence = (method.__doc__ or "").partition(". ")[0].rstrip(".") + "."
        groups.get(group, app).command(last, help=method.__doc__, short_help=first_sentence)(_callback(name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"goldenfish {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _callback(name: str) -> Callable[..., Call]:
    def given(**values: Any) -> Call:
        unset: tuple[object, ...] = (None, False, [], ())
        kept = {key: value for key, value in values.items() if value not in unset or type(value) in (int, float)}
        return Call(name=name, values={key: _plain(value) for key, value in kept.items()})

    declared = [_typer_parameter(parameter) for parameter in parameters(name)]
    setattr(given, "__signature__", inspect.Signature(declared))  # noqa: B010 (functions have no such attribute to mypy)
    given.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    return given


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, list) else value.value if isinstance(value, StrEnum) else value


def _typer_parameter(parameter: Parameter) -> inspect.Parameter:
    kind: Any = StrEnum(parameter.name, parameter.choices) if parameter.choices else parameter.type
    kind = list.__class_getitem__(kind) if parameter.is_many else kind
    # The method's own default applies to a value that was not given, so Typer only shows it.
    default = f" [default: {parameter.default}]" if parameter.default else ""
    settings: dict[str, Any] = {"help": parameter.help + default, "show_default": False, "case_sensitive": False}
    if parameter.choices and parameter.is_many:
        settings["help"] += f" One of {', '.join(parameter.choices)}."
        settings["metavar"] = parameter.name.upper()
    elif not parameter.choices and parameter.type is not bool:
        settings["metavar"] = parameter.metavar
    unset = ... if parameter.is_required else False if parameter.type is bool else None
    if parameter.flags:
        marker = typer.Option(
            unset, *parameter.flags, rich_help_panel="Every command" if parameter.name in COMMON else None, **settings
        )
    else:
        marker = typer.Argument(unset, **settings)
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=marker, annotation=kind)
