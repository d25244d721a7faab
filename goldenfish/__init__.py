"""Memory for coding agents and the developers beside them. Only the names exported here are public."""

__version__ = "0.2.0"
__all__ = ["Context", "GoldenfishError", "Memory", "Message"]

# Every command imports this package, so it loads nothing until a name is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from goldenfish.commands.context import Context, Message
    from goldenfish.commands.memory import Memory
    from goldenfish.core.errors import GoldenfishError
else:
    _HOMES = {
        "Context": "commands.context",
        "Message": "commands.context",
        "Memory": "commands.memory",
        "GoldenfishError": "core.errors",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'goldenfish' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"goldenfish.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
