"""The ways in which a call to the live store fails."""

from goldenfish.errors import GoldenfishError

_USUAL_HINT = "Check the server, and then run `fish live sync`."


def unavailable(cause: str, hint: str = _USUAL_HINT) -> GoldenfishError:
    return GoldenfishError("live_unavailable", f"the live store is unavailable: {cause}", hint)


def not_connected() -> GoldenfishError:
    hint = "Run `fish live connect URL`, or set GOLDENFISH_LIVE."
    return GoldenfishError("live_unavailable", "this project has no live store", hint)


def not_installed(package: str | None) -> GoldenfishError:
    message = f"the live store needs the package {package}, which is not installed"
    return GoldenfishError("missing_extra", message, 'Install goldenfish with its `live` extra, as ".[live]".')


def only_a_reader() -> GoldenfishError:
    message = "this user may only read the live store"
    return GoldenfishError("read_only", message, "Ask for a user that `fish live acl NAME --role writer` describes.")


class TooSlowError(GoldenfishError):
    """The server may yet answer someone with more patience."""

    def __init__(self) -> None:
        super().__init__("live_unavailable", "the live store is unavailable: it did not answer in time", _USUAL_HINT)


class FullError(GoldenfishError):
    """The server still answers, and still lets things be deleted."""

    def __init__(self) -> None:
        message = "the live store is unavailable: its server is over its maxmemory, and takes no more"
        super().__init__("live_unavailable", message, "Raise `maxmemory`, and then run `fish live sync`.")
