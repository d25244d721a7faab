"""Parsing a harness's settings, which are JSON, JSON with comments, or TOML."""

import json
import re

from goldenfish.errors import GoldenfishError
from goldenfish.records.values import Json

# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))'


def without_comments(text: str) -> str:
    """Turn the comments in JSON to spaces, so that every position stays where it was."""
    return re.sub(_STRING_OR_COMMENT, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def parse_settings(text: str, path: str, *, allows_comments: bool = False) -> Json:
    """Raises `bad_config` unless the text is empty or holds one object."""
    import tomllib

    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        settings = json.loads((without_comments(text) if allows_comments else text).rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise bad_settings(path, f"does not parse: {error}") from None
    if not isinstance(settings, dict):
        raise bad_settings(path, "does not hold a JSON object")
    return settings


def bad_settings(path: str, cause: str) -> GoldenfishError:
    return GoldenfishError("bad_config", f"{path} {cause}", "Mend the file, then run `goldenfish setup` again.")
