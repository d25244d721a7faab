"""Read the function's name out of one frame of a stack trace."""

import re
from functools import lru_cache

# Java's "at a.B.c(B.java:1)", node's "at f (/a.js:1:2)" or "at /a.js:1:2", and the same from vitest.
_AT_FRAME = r"(?:at|❯) +(?:async |new )?(?:([^\s(]+)(?: \[as \w+\])? ?[( ])?([^)]*)"
_RUNTIME_NAMES = ("java.", "javax.", "sun.", "jdk.", "com.sun.", "junit.", "org.junit.", "scala.", "kotlin.",
                  "runtime.", "testing.", "panic")  # fmt: skip
_LIBRARY_PLACES = ("site-packages", "dist-packages", "lib/python", "\\Lib\\", "<frozen", "node_modules", "node:",
                   "internal/modules", "<anonymous>")  # fmt: skip
# Unrelated programs share these names, so the file's name stands in for them.
_VAGUE_NAMES = ("", "main", "main.main", "run", "<module>", "<lambda>", "__init__", "wrapper", "<anonymous>",
                "Object.<anonymous>", "handler")  # fmt: skip


@lru_cache(maxsize=4096)
def read_frame(frame: str) -> tuple[str, bool]:
    """Name the frame's function, and say whether it is the program's own and not the runtime's or a library's."""
    function, place = _function_and_place(frame)
    is_own = not function.startswith(_RUNTIME_NAMES) and not any(map(place.__contains__, _LIBRARY_PLACES))
    if function in _VAGUE_NAMES:
        return file_name(place) or function, is_own
    if "$" in function:  # the compiler numbers anonymous classes and lambdas
        function = re.sub(r"\$\d+", "$", function)
    return ".".join(function.split(".")[-2:]), is_own


def file_name(place: str) -> str:
    """Give `a.py` for `/src/a.py:12:3`."""
    return place.replace("\\", "/").rpartition("/")[2].partition(":")[0]


def _function_and_place(frame: str) -> tuple[str, str]:
    if frame.startswith('File "'):  # Python
        place, _, rest = frame.removeprefix('File "').partition('"')
        return rest.partition(", in ")[2], place
    if frame.startswith(("def ", "async def ")):  # pytest shows each function's source
        return frame.partition("def ")[2].partition("(")[0], ""
    if ": in " in frame:  # or, in its short style, "a.py:1: in f"
        place, _, function = frame.partition(": in ")
        return function, place
    if found := re.match(_AT_FRAME, frame):
        return (found[1] or "").rpartition("/")[2], found[2]
    return frame.rpartition("(")[0].rpartition("/")[2], ""  # Go
