"""Read lines together: settle the roles that neighbours decide, and drop what was printed on the way to a pass."""

from itertools import pairwise

from goldenfish.text.failures.frames import file_name
from goldenfish.text.failures.lines import Line, read_line

# A runner's summary takes a few lines, and one of them may count the failures while another counts the passes.
_SUMMARY_LINES = 4
# jest's advice on an exception stands at most this many lines above it.
_ADVICE_LINES = 3


def read_lines(raw_lines: list[str]) -> list[Line]:
    lines = list(map(read_line, raw_lines))
    for above, line in pairwise(lines):
        _settle_pair(above, line)
    _find_python_exceptions(lines)
    _find_jest_messages(lines)
    if not any(line.role == "diagnosis" for line in lines):
        _use_pytest_summary(lines)
    return lines


def _settle_pair(above: Line, line: Line) -> None:
    if line.text.startswith(("--> ", "╭─[")) and not above.text.startswith(("warning", "note", "help", "⚠")):
        above.role, above.file, line.role = "diagnosis", _file_in(line), "aside"
    elif line.role == "diagnosis" and line.text.startswith("× ") and not above.is_verdict and _file_in(above):
        above.role, line.file = "aside", _file_in(above)  # the place is a heading
    elif line.text.startswith("^") and not above.file:  # a caret points into the source that is quoted above it
        above.role = "aside"
    elif line.role == "plain" and ".go:" in line.text and above.text.endswith(")"):  # Go gives a frame two lines
        above.role, line.role = "frame", "aside"
    elif line.text.startswith("E ") and above.text[:2].strip() == "E" and not line.type:  # pytest goes on explaining
        line.role = "aside"


def _file_in(line: Line) -> str:
    """Give the name of the file whose path is among the first words of the line."""
    names = (file_name(word.rpartition("[")[2]) for word in line.text.split()[:2])
    return next((name for name in names if "." in name.strip(".")), "")


def _find_python_exceptions(lines: list[Line]) -> None:
    """A Python exception may have any name. It is the first line that is indented less than the frames."""
    frame_indent = -1
    for line in lines:
        if line.text.startswith('File "'):
            frame_indent = line.indent
        elif line.indent < frame_indent:
            frame_indent = -1
            name, _, message = line.text.partition(":")
            if name.replace(".", "").isidentifier():
                line.role, line.type, line.message = "diagnosis", name.rpartition(".")[2], message.strip()


def _find_jest_messages(lines: list[Line]) -> None:
    """jest names the test, and then says what went wrong in any words."""
    for at, (heading, line) in enumerate(pairwise(lines), 2):
        if heading.is_verdict and heading.text.startswith("● ") and line.role in ("plain", "complaint"):
            is_advice = any(each.type for each in lines[at : at + _ADVICE_LINES])
            line.role = "aside" if is_advice else "diagnosis"


def _use_pytest_summary(lines: list[Line]) -> None:
    """The summary repeats each error, often cut short, but it may be all that `tail` has left."""
    for line in lines:
        if line.role == "failed test" and "::" in line.text and " - " in line.text:
            said = read_line("E   " + line.text.partition(" - ")[2])
            line.role, line.type, line.message = "diagnosis", said.type, said.message


def without_passing_tests(lines: list[Line]) -> list[Line]:
    """Drop what a test logged before it passed, for the runners that print each verdict after the test's output."""
    kept: list[Line] = []
    start = 0  # where the running test's output begins
    for line in lines:
        if line.text.startswith("(pass)") or (line.text.startswith("--- PASS") and _is_run_of(kept[start:], line)):
            del kept[start:]
        if line.text.startswith("=== "):
            start = len(kept)
        kept.append(line)
        if line.is_verdict:
            start = len(kept)
    return kept


def _is_run_of(output: list[Line], verdict: Line) -> bool:
    """Go names a test above its output, and tests that run in parallel may give their verdicts in between."""
    return bool(output) and output[0].text.startswith("=== ") and output[0].text.split()[-1] in verdict.text.split()


def after_last_success(lines: list[Line]) -> list[Line]:
    """Give what follows the last success. It is all of the lines if there is none, or if the run failed even so."""
    last_failure = max((at for at, line in enumerate(lines) if _is_failing_verdict(line)), default=None)
    for at in reversed(range(len(lines))):
        if lines[at].role == "success" and (last_failure is None or last_failure < at - _SUMMARY_LINES):
            return lines[at + 1 :]
        if lines[at].role == "pass" and last_failure is None and not any(map(_is_compile_error, lines)):
            return lines[at + 1 :]
    return lines


def _is_failing_verdict(line: Line) -> bool:
    return line.role in ("closing", "failed test")


def _is_compile_error(line: Line) -> bool:
    return line.role == "diagnosis" and bool(line.file)
