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

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'goldenfish' has no attribute {name!r}")
        from importlib import import_module

        home = {"GoldenfishError": "core.errors", "Memory": "commands.memory"}.get(name, "commands.context")
        return getattr(import_module(f"goldenfish.{home}"), name)

    def __dir__():
        return __all__
