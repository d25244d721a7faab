"""Read the call path that goes with a failure's headline."""

from goldenfish.records.values import Value
from goldenfish.text.failures.lines import JEST_MATCHERS, compiled, jest_heading, lines_after, lines_before, unprefixed
from goldenfish.text.failures.words import without_digits

_MAX_FRAMES = 40
_MAX_TRACE = 16_000  # characters
_MAX_PREAMBLE_LINES = 18  # jest prints values and source between a message and its frames

# Java's "at a.B.c(B.java:1)", and node's "at f (/a.js:1:2)" or "at /a.js:1:2"
_AT_FRAME = r"at\s+(?:(?:async |new )?([^\s(]{1,300}+)(?: \[as \w+\])? ?\(([^)]{0,300}+)|(\S{1,300}:\d+:\d))"
_RUNTIME_NAMES = ("java.", "javax.", "sun.", "jdk.", "com.sun.", "junit.", "org.junit.", "scala.", "kotlin.",
                  "runtime.", "testing.", "std::", "core::", "__rust", "rust_begin", "<")  # fmt: skip
_LIBRARY_PLACES = ("site-packages", "dist-packages", "lib/python", "\\Lib\\", "<frozen", "node_modules", "node:",
                   "internal/modules", "<anonymous>")  # fmt: skip
# Names that unrelated programs share, which mean something only beside their file's.
_VAGUE_NAMES = frozenset(
    ("", "main", "run", "<module>", "<lambda>", "__init__", "__call__", "wrapper", "inner", "<anonymous>", "handler",
     "get", "load", "process", "handle", "execute", "start", "test", "setup", "parse")
)  # fmt: skip


class CallPath(Value):
    frames: list[str]  # innermost first
    own_frames: list[str]  # the same, without the language's runtime and installed libraries
    source: str = ""  # the line of code that failed, where the trace shows it
    cause_at: int | None = None  # where the failure behind this one is announced

    def add(self, name: str, is_own: bool) -> None:
        self.frames.append(name)
        if is_own:
            self.own_frames.append(name)

    def add_function(self, function: str, place: str) -> None:
        if function.rpartition(".")[2] in _VAGUE_NAMES and function.partition(".")[0] in (function, "Object", "main"):
            file = place.replace("\\", "/").rpartition("/")[2].partition(":")[0].partition(".")[0]
            function = f"{file} {function}".strip()
        self.add(function, not any(map(place.__contains__, _LIBRARY_PLACES)))


def call_path(text: str, start: int, end: int) -> CallPath:
    """The frames of the failure that the line `text[start:end]` announces."""
    path = CallPath(frames=[], own_frames=[])
    line = unprefixed(text[start:end]).strip()
    if line.startswith("E   "):
        _read_pytest(path, text, start, end)
    elif line.startswith("FAILED ") and "::" in line:
        path.add(line.partition(" - ")[0].partition("[")[0].rpartition("::")[2], True)
    elif "panicked at " in line:
        _read_rust(path, line, text, end)
    elif "panic: " in line or line.startswith("fatal error: "):
        _read_go(path, text, end)
    elif "_test.go:" in line:
        tests = (line.split()[2] for line in lines_before(text, start, 12) if _names_go_test(line))
        path.add(next(tests, None) or line.partition(":")[0], True)
    elif line.startswith(JEST_MATCHERS) and (test := jest_heading(text, start)):
        path.add(test, True)  # its frames name only the matcher
    elif follows_python_frames(text, start):
        _read_python(path, text, start)
    elif "Exception" in line or "Error" in line or "error" not in line[: line.find(": ") + 1]:  # not a compiler's
        _read_at_frames(path, text, start, end)
    return path


def _names_go_test(line: str) -> bool:
    return line.lstrip().startswith(("--- FAIL: ", "=== RUN ")) and len(line.split()) > 2


def follows_python_frames(text: str, start: int) -> bool:
    if text.find('File "', max(start - 1200, 0), start) < 0:
        return False
    for index, line in enumerate(lines_before(text, start, 8)):
        if line.lstrip(" |").startswith('File "'):
            return True
        if not line.startswith(" ") and (index or "Error" in line):
            return False
    return False


def _read_python(path: CallPath, text: str, start: int) -> None:
    below = ""
    for line in lines_before(text, start, 4 * _MAX_FRAMES):
        line = line.strip(" |")
        if line.startswith('File "'):
            place, _, rest = line[6:].partition('"')
            had_own = bool(path.own_frames)
            path.add_function(rest.partition(", in ")[2], place)
            if path.own_frames and not had_own:
                path.source = below
            below = ""
        elif "Traceback (most" in line:
            top = text.rfind("Traceback (most", max(start - 2 * _MAX_TRACE, 0), start)
            path.cause_at = _python_cause(text, top)
            return
        elif not line:
            return
        elif line.strip("^~"):
            below = line


def _python_cause(text: str, top: int) -> int | None:
    floor = max(top - 400, 0)
    link = max(text.rfind("The above exception was", floor, top), text.rfind("During handling of", floor, top))
    if link < 0:
        return None
    for _ in range(2):  # past the link's own line start, and a blank line
        link = max(text.rfind("\n", max(link - 400, 0), link), 0)
    return max(link - 1, 0)


def _read_pytest(path: CallPath, text: str, start: int, end: int) -> None:
    """The long style shows each function's source and then its place; the short style has "a.py:1: in f"."""
    place = next((line for line in lines_after(text, end, 20) if ".py:" in line and line[:1] != "E"), "")
    below = ""
    for line in lines_before(text, start, 200):
        code = line.lstrip("> ")
        if line.startswith(("___", "===", "The above exc", "During handling")) or (line[:2] == "E " and path.frames):
            break
        had_own = bool(path.own_frames)
        if code.startswith(("def ", "async def ")) and place:
            path.add_function(code.partition("def ")[2].partition("(")[0], place)
            place = ""
        elif ".py:" in line and not line.startswith((" ", ">", "E ")):
            place, short, function = line.partition(": in ")
            if short:
                path.add_function(function, place)
                place = ""
        if line.startswith(">") or (line.startswith("    ") and not below and code.strip("^~")):
            below = code
        if path.frames and not had_own and (path.own_frames or not place):
            path.source, below = below if path.own_frames else "", ""


def _read_rust(path: CallPath, line: str, text: str, end: int) -> None:
    """A backtrace is shown only on request, so the file and the test's name stand for the path."""
    place = line.rpartition(" ")[2].partition(":")[0] if "'," in line else line.partition("panicked at ")[2]
    path.add(place.replace("\\", "/").rpartition("/")[2].partition(":")[0], True)
    thread = line.partition("thread '")[2].partition("'")[0]
    if "::" in thread:
        path.add(thread, True)


def _read_go(path: CallPath, text: str, end: int) -> None:
    function = ""
    for line in lines_after(text, end, 2 * _MAX_FRAMES):
        if ".go:" in line and function:
            name = function.rpartition("/")[2]
            if name != "panic" and not name.startswith(_RUNTIME_NAMES):
                path.add_function(name, line)
        elif not line and path.frames:
            return
        function = line.strip().rpartition("(")[0] if line.endswith(")") else ""


def _read_at_frames(path: CallPath, text: str, start: int, end: int) -> None:
    limit = end + _MAX_TRACE
    if text.find("at", start, end + 2000) < 0 or text.find("(", start, end + 2000) < 0:
        return
    done = start
    for found in compiled(_AT_FRAME).finditer(text, start, limit):
        name, place = found[1] or "", found[2] or found[3] or ""
        if text[found.start() - 1 : found.start()].isalpha() or not ("." in name or ":" in place):
            continue
        gap = text[max(done, end) : found.start()]
        if not _continues_trace(gap, _MAX_PREAMBLE_LINES if done == start else 3):
            break
        done = found.end()
        if len(path.frames) == _MAX_FRAMES:
            break
        if place.count(":") > 1 or "/" in place or place == "<anonymous>":
            path.add_function(name, place)
        else:
            name = name.rpartition("/")[2] or name  # "java.base/", "app//"
            is_own = not name.startswith(_RUNTIME_NAMES)
            short = ".".join(name.rsplit(".", 2)[-2:])
            path.add(without_digits(short) if "$" in short or not is_own else short, is_own)
    if path.frames and (cause := text.find("Caused by: ", done, limit)) >= 0:
        between = text[done:cause].split("\n")[1:-1]
        if all("at " in line or "..." in line or not line.strip() for line in between):
            path.cause_at = cause + len("Caused by: ")


def _continues_trace(gap: str, max_lines: int) -> bool:
    if len(gap) < 12:
        return True
    if gap.count("\n") > max_lines or "Caused by" in gap or "●" in gap:
        return False
    lines = (line.rstrip() for line in gap.split("\n") if " | " not in line[:10])  # not jest's excerpt of source
    return not any("Exception:" in line or "Error:" in line or line.endswith(("Exception", "Error")) for line in lines)
