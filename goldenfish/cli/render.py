"""Choosing how a result is printed for a person."""

from importlib import import_module
from typing import Any

from goldenfish.cli import output

# The class of a result: the module under `cli.views` and the function there that gives its lines.
_VIEWS = {
    "Recollection": ("records", "hits"),
    "Records": ("records", "listing"),
    "Entity": ("trees", "entity"),
    "EntityList": ("trees", "entities"),
    "TaskList": ("trees", "tasks"),
    "Waiting": ("trees", "backlog"),
    "ScopeList": ("trees", "scopes"),
    "Status": ("trees", "status"),
    "NextTask": ("writes", "next_task"),
    "Brief": ("reports", "brief"),
    "Changes": ("reports", "changes"),
    "Snapshots": ("reports", "sessions"),
    "Imported": ("reports", "imported"),
    "Consolidation": ("reports", "consolidation"),
    "Diagnosis": ("reports", "diagnosis"),
    "Initialised": ("reports", "initialised"),
    "SetupResult": ("reports", "setup"),
}


def render(command: str, result: Any) -> None:
    if command == "export":
        output.print_json(*result.records)
        return
    module, function = ("records", "whole") if command == "show" else _VIEWS.get(type(result).__name__, ("writes", ""))
    views = import_module(f"goldenfish.cli.views.{module}")
    output.print_lines(getattr(views, function)(result) if function else views.written(command, result))
