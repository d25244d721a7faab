"""The globs by which a rule says which files it is for, such as `src/**/*.{ts,tsx}`."""

from fnmatch import fnmatchcase

# Far more than any real rule has, and few enough that a hostile one costs nothing.
_MOST_ALTERNATIVES = 64


def is_glob(pattern: str) -> bool:
    """Square brackets do not count, since many projects have files with names like `[id].tsx`."""
    return any(sign in pattern for sign in "*?{")


def glob_covers(glob: str, path: str) -> bool:
    """Match a path from the project's root. A glob with no slash matches a file's name in any folder."""
    for pattern in _alternatives(glob):
        # Compiling a pattern is what takes the time, and its ending rules most paths out.
        if path.endswith(pattern.replace("?", "*").rpartition("*")[2].rpartition("/")[2]):
            anchored = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
            if _matches(anchored.split("/"), path.split("/")):
                return True
    return False


def _alternatives(glob: str) -> list[str]:
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) + len(waiting) <= _MOST_ALTERNATIVES:
        pattern = waiting.pop()
        before, closing, after = pattern.partition("}")
        head, opening, choices = before.rpartition("{")
        if opening and closing:
            waiting += [head + choice.strip() + after for choice in choices.split(",")]
        else:
            done.append(pattern)
    return done


def _matches(parts: list[str], names: list[str]) -> bool:
    """Follow every place in the path that the parts so far can have reached."""
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(part, names[at])}
        if not reached:
            return False
    return len(names) in reached


def _fits(part: str, name: str) -> bool:
    return fnmatchcase(name, part.replace("[", "[[]")) if is_glob(part) else name == part
