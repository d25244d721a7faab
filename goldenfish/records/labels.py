"""How tags, entities and scopes are compared."""

from unicodedata import normalize


def folded(name: str) -> str:
    """The form in which two spellings of a name are equal."""
    return " ".join(normalize("NFKC", name).casefold().split())


def with_parents(name: str) -> list[str]:
    """`a/b/c`, `a/b` and `a`."""
    parts = name.split("/", 64)
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
