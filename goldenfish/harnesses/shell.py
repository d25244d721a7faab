"""What a command line does, as far as a hook needs to know. It is only read here, never run."""

import re
from itertools import dropwhile

_HERE_DOCUMENT = r"""(?s)<<-?[ \t]*['"]?(\w++)['"]?([^\n]*+)\n(?:.*?\n)??[ \t]*\1[ \t]*(?=\n|\Z)"""
_WORD = r"""(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[<>]&|&>|[^\s;&|()`'"\\])++"""
_TOKEN = rf"(?s)#[^\n]*|{_WORD}|&&|\|\||\|&|[;&|\n()`]"
_PIPES = ("|", "|&")
_SEPARATORS = ("&&", "||", ";", "&", "\n", "(", ")", "`")
# Past this a line is a pasted file, and its start says enough of what it does.
_LONGEST_LINE = 20_000
# The end of each is sought through all the rest of the line.
_MOST_HERE_DOCUMENTS = 100

_LAUNCHERS = frozenset(("uv", "uvx", "pipx", "poetry", "run", "python", "python3", "env", "exec", "time", "timeout"))
_KEYWORDS = frozenset(("if", "then", "else", "do", "{", "!"))
_SHELLS = frozenset(("sh", "bash", "zsh"))
_OUR_PROGRAMS = frozenset(("fish", "goldenfish", "fish.exe", "goldenfish.exe"))
# These answer with an id or two. Any other command of ours may print stored memories.
_OUR_WRITES = frozenset(("learn", "task", "feedback", "note", "turn", "session"))

_FILE_PRINTERS = frozenset(("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "Get-Content"))
# What these print is text that was there before, so an error in it is a quotation.
_LOOKING = _FILE_PRINTERS | frozenset((
    *("grep", "egrep", "rg", "awk", "jq", "cut", "tr", "sort", "uniq", "wc", "tee", "diff", "ls", "find", "tree"),
    *("echo", "printf", "cd", "pwd", "true", "sleep", "export", "set", "for", "done", "fi", "}"),
))  # fmt: skip
_GIT_LOOKING = frozenset(("log", "show", "diff", "grep", "blame", "status"))
# What `echo $?` and its like print after a success.
_ECHOED_SUCCESS = r"(?i)(?:.*(?:exit|status|code|rc)\W*)?0\W*"


class Program:
    """One program and its arguments, less the variables and launchers before it."""

    def __init__(self, words: list[str]) -> None:
        name, *self.arguments = list(dropwhile(_precedes_a_program, words)) or words[:1]
        self.name = name.replace("\\", "/").rpartition("/")[2]
        self._subcommand = self.arguments[0] if self.arguments else ""

    @property
    def is_ours(self) -> bool:
        # With no subcommand, or with a flag, `fish` is the shell.
        return self.name in _OUR_PROGRAMS and self._subcommand.isalpha()

    @property
    def prints_memories(self) -> bool:
        return self.is_ours and self._subcommand not in _OUR_WRITES

    @property
    def does_work(self) -> bool:
        """Whether it can fail in a way that is worth a fix, and is more than a look at what is there."""
        if self.name == "git":
            return next(filter(str.isalpha, self.arguments), "") not in _GIT_LOOKING
        return self.name not in _LOOKING and "=" not in self.name and not self.is_ours


class CommandLine:
    """A line's pipelines, and the separator that follows each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._pipelines: list[list[Program]] = []
        self._separators: list[str] = []
        pipeline: list[Program] = []
        words: list[str] = []
        for token in [*_tokens(text), ""]:
            if token and token not in _PIPES and token not in _SEPARATORS:
                words.append(token.strip("'\""))
                continue
            if words:
                pipeline.append(Program(words))
                words = []
            if pipeline and token not in _PIPES:
                self._pipelines.append(pipeline)
                self._separators.append(token)
                pipeline = []
        self._programs = [program for pipeline in self._pipelines for program in pipeline]

    @property
    def is_ours(self) -> bool:
        """Whether goldenfish runs, and nothing else does any work but to feed it."""
        return any(program.is_ours for program in self._programs) and not self.does_work

    @property
    def prints_memories(self) -> bool:
        return any(program.prints_memories for program in self._programs)

    @property
    def does_work(self) -> bool:
        return any(map(_does_work, self._pipelines))

    def may_hide_failure(self, output: str) -> bool:
        """Whether the line can have exited with 0 though its work failed, as `make | tail` and `make; echo $?` can."""
        last_line = output.rstrip().rpartition("\n")[2]
        pipelines = [pipeline for pipeline in self._pipelines if _does_work(pipeline)]
        if any(program.does_work for pipeline in pipelines for program in pipeline[:-1]):
            return True
        if "$?" in self._text and re.fullmatch(_ECHOED_SUCCESS, last_line[-80:]):
            return False
        # After `&&` a failure ends the line, unless a later `;` or `||` carries on.
        has_worked = False
        for pipeline, separator in zip(self._pipelines[:-1], self._separators, strict=False):
            has_worked = has_worked or _does_work(pipeline)
            if has_worked and separator != "&&":
                return True
        return False

    def printed_files(self) -> list[str]:
        """List the words that may name a file which the line prints. The caller must check that each is one."""
        folder, found = "", []
        for program in self._programs:
            if program.name == "cd" and program.arguments:
                folder = _joined(folder, program.arguments[0])
            elif program.name in _FILE_PRINTERS:
                found += [_joined(folder, word) for word in program.arguments if word and not word.startswith("-")]
        return found


def _tokens(text: str) -> list[str]:
    """Split a line into words and operators. The script of an `sh -c` is spelled out in its place."""
    text = text[:_LONGEST_LINE].replace("\\\n", " ")
    if 0 < text.count("<<") <= _MOST_HERE_DOCUMENTS:
        text = re.sub(_HERE_DOCUMENT, r"\2", text)
    tokens: list[str] = []
    for token in re.findall(_TOKEN, text):
        if tokens[1:] and tokens[-1] in ("-c", "-lc") and tokens[-2].rpartition("/")[2] in _SHELLS:
            tokens[-2:] = re.findall(_TOKEN, token.strip("'\""))
        elif not token.startswith("#"):
            tokens.append(token)
    return tokens


def _does_work(pipeline: list[Program]) -> bool:
    """In `make | fish recall --error -`, all that is printed is ours."""
    return any(program.does_work for program in pipeline) and not any(program.is_ours for program in pipeline)


def _precedes_a_program(word: str) -> bool:
    is_launcher = word.rpartition("/")[2] in _LAUNCHERS
    return is_launcher or word in _KEYWORDS or "=" in word or word.startswith("-") or word.isdecimal()


def _joined(folder: str, path: str) -> str:
    return path if not folder or path.startswith("/") else f"{folder}/{path}"
