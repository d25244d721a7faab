"""How a call ended, and in which folder a command ran. Dialogue, lessons and handoffs all go by these answers.

When in doubt the outcome is `unknown`, and then nothing is learned or claimed.
"""

import posixpath
import re
from functools import lru_cache
from itertools import pairwise

from goldenfish.core.failures import sounds_like_trouble
from goldenfish.core.failures.lines import plain_text
from goldenfish.core.failures.reading import Log
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import HOLD_OPENING, Command, Edit, Outcome, Step, ToolUse

# How the harnesses begin their answer to a call that the user, a permission, a hook or the harness itself refused.
_REFUSED = (
    r"(?i)(?:(?:script )?error:\s*)?(?:<tool_use_error>|the user (?:doesn't want|does not want|rejected|has specified)"
    r"|permission (?:to use|for this|request)|\[operation cancelled|tool execution .{0,60}(?:blocked|denied|cancel)"
    r"|.{0,40}\bpretooluse\b|this (?:bash )?command (?:requires approval|contains|uses)|claude requested permission"
    r"|(?:exec[ _])?command (?:was )?(?:rejected|blocked|denied)"
    r"|.{0,200}\b(?:rejected by user|Rejected\(|was blocked\. )"
    r"|.{0,80}requires? (?:explicit |manual )?approval|command was cancelled by user before it could start"
    r"|patch rejected|permission denied and could not request|tool permission request failed|command not executed)"
)
# And how they say that a command was stopped, or has not ended yet.
_UNFINISHED = (
    r"(?im)^(?:command (?:is |was manually |did not complete .{0,60})?(?:running in|moved to|backgrounded)"
    r"|command (?:timed out|was (?:automatically )?(?:cancel|abort|interrupt))|\[request interrupted"
    r"|user aborted the command|tool execution aborted|\w+ tool terminated command|exit code:? (?:124|130|143)\b"
    r"|(?:abort|interrupt)ed by user|<command (?:started|with id))"
)
_ONLY_A_PART = r"<persisted-output>|Output too large|(?i:\btruncated\W*$)"
_FRAMING = r"\A\s*Exit code:? \d+\s*|\s*Shell cwd was reset to .*\Z"
# A line that loses its status, but shows how its output ends. Behind any other filter, a failure may have been dropped.
_SHOWS_ITS_END = r"(?!.*(?:/dev/null|\btimeout\b|(?<!2)>| & ))[^;|\n]*(?:\|&? *(?:tail|head|tee|cat)\b[^;|&\n]*)*"
_HEAD = r"\bhead\b(?: +-\D*(\d+))?"
# Test runners print these after their verdict.
_AFTER_THE_VERDICT = (
    r"(?i)\W*(?:$|snapshots|time|ran |duration|start at|(?:done|finished|built) in|(?:tests|suites|skipped|todo) "
    r"|\d+ (?:expect|skip|pending|todo))|.*\[no test files\]"
)
_FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory")


def outcome_of(step: ToolUse) -> Outcome:
    if step.outcome:
        return step.outcome
    opening = step.output[:400]
    if not step.passed and (HOLD_OPENING in opening or re.match(_REFUSED, re.sub(_FRAMING, "", opening))):
        return "never ran"
    if not isinstance(step, Command):
        return "unknown" if step.passed is None else "passed" if step.passed else "failed"
    return _outcome_of_command(step.text, log_of(step), step.passed) if has_finished(step) else "unknown"


def has_finished(command: Command) -> bool:
    """False for one that has no result yet, was stopped, or was left to run in the background."""
    if command.passed is None and not command.output:
        return False
    ends = f"{command.output[:300]}\n{command.output[-300:]}"
    return not (command.is_in_background or command.text.endswith("&") or re.search(_UNFINISHED, ends))


def changes_files(step: Step) -> bool:
    return isinstance(step, Edit) and outcome_of(step) not in ("failed", "never ran")


def log_of(command: Command) -> str:
    """Give what the command printed, without colours and without the harness's own lines."""
    return re.sub(_FRAMING, "", plain_text(command.output).rstrip()).strip()


def folder_of(command: Command, line: CommandLine, program: Program) -> str:
    """Name the folder that one of a line's programs ran in. It is relative where the transcript gives no start."""
    earlier = line.programs[: line.programs.index(program)]
    moves = [each.arguments[-1] for each in earlier if each.name in ("cd", "pushd") and each.arguments]
    words = [part for word in program.arguments for part in word.split("=", 1)]
    moves += [value for option, value in pairwise(words) if option in _FOLDER_OPTIONS]
    return posixpath.normpath(posixpath.join(command.folder, *moves))


@lru_cache(maxsize=1024)  # each reader of a step asks, and reading a log is slow
def _outcome_of_command(text: str, log: str, passed: bool | None) -> Outcome:
    line = CommandLine(text)
    if any("!" in program.prefix for program in line.programs):  # its status is turned round
        return "unknown"
    if passed is not None and not line.may_hide_failure(log):
        return "passed" if passed else "failed"
    # In `make | grep warning`, a bad status may be no more than grep's finding nothing.
    if passed is False and line.programs[-1].does_work:
        return "failed"
    if line.does_work and sounds_like_trouble(log) and Log(log).failure_line(has_failed=False):
        return "failed"
    if passed is False or not _is_shown_to_its_end(text, log):
        return "unknown"
    # A failure prints something, in whatever language. So silence is a pass, and so is a verdict that we can read.
    lines = Log(log, whole=True).lines
    last = next((each for each in reversed(lines) if not re.match(_AFTER_THE_VERDICT, each.text)), None)
    return "passed" if not log or (last and last.role in ("pass", "success")) else "unknown"


def _is_shown_to_its_end(text: str, log: str) -> bool:
    head = re.search(_HEAD, text)
    is_cut = head and log.count("\n") + 2 >= int(head[1] or 10)
    return bool(re.fullmatch(_SHOWS_ITS_END, text)) and not is_cut and not re.search(_ONLY_A_PART, log)
