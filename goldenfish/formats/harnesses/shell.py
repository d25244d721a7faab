"""What a command line does, as far as a hook needs to know. It is only read here, never run."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

_HERE_DOCUMENT = r"""(?s)<<-?[ \t]*['"]?(\w++)['"]?([^\n]*+)\n(?:.*?\n)??[ \t]*\1[ \t]*(?=\n|\Z)"""
_WORD = r"""(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[<>]&|&>|[^\s;&|()`'"\\])++"""
_TOKEN = rf"(?s)#[^\n]*|{_WORD}|&&|\|\||\|&|[;&|\n()`]"
_HERE_DOCUMENT_START = r"""(?<!<)<<-?[ \t]*(?:'([^']++)'|\\?"([^"\\]++)|\\?([A-Za-z_][\w.-]*+))"""
_ARGUMENT = r"""(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()<>'"\\])++"""
# Text that a command writes: a patch, a here-string, PowerShell's, and what is echoed into a file.
_WRITTEN = (
    rf"(?s)\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)|(<<<) ?{_ARGUMENT}|@(['\"])\r?\n.*?(?:\n\2@|\Z)"
    rf"|\b(echo|printf)(?:[ \t]++{_ARGUMENT}){{1,200}}+(?= *+(?:>>?+(?!&| ?/dev/)|\| *(?:sudo )?tee\b))"
)
_PIPES = ("|", "|&")
_SEPARATORS = ("&&", "||", ";", "&", "\n", "(", ")", "`")
# Past this a line is a pasted file, and its start says enough of what it does.
_LONGEST_LINE = 20_000
# The end of each is sought through all the rest of the line.
_MOST_HERE_DOCUMENTS = 100

_LAUNCHERS = frozenset((
    *("uv", "uvx", "pipx", "poetry", "run", "python", "python3"),
    *("env", "exec", "time", "timeout", "sudo", "xargs", "nice", "nohup"),
))  # fmt: skip
KEYWORDS = frozenset(("if", "then", "elif", "else", "while", "until", "do", "{", "!"))
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "pwsh", "powershell"))
_LONGEST_SHELL_CALL = 6
_OUR_PROGRAMS = frozenset(("fish", "goldenfish", "fish.exe", "goldenfish.exe"))
# These answer with an id or two. Any other command of ours may print stored memories.
_OUR_WRITES = frozenset(("learn", "task", "feedback", "note", "turn", "session"))

_FILE_PRINTERS = frozenset(("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "zcat", "Get-Content"))
# What these print is text that was there before, so an error in it is a quotation.
LOOKING = _FILE_PRINTERS | frozenset((
    *("grep", "egrep", "rg", "awk", "jq", "cut", "tr", "sort", "uniq", "wc", "tee", "diff", "ls", "find", "tree"),
    *("echo", "printf", "cd", "pwd", "true", "sleep", "export", "set", "for", "done", "fi", "}"),
    *("[", "[[", "test", "read", "zgrep", "which", "type", "file", "stat", "du", "od", "xxd", "strings", "man", "date"),
))  # fmt: skip
_GIT_LOOKING = frozenset(("log", "show", "diff", "grep", "blame", "status", "ls-files", "ls-tree", "rev-parse"))
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")
_REDIRECTION = r"\d?(?:&?>>?|<{1,3}-?)(&\d?-?|.*)"
_DURATION = r"\d++(?:\.\d++)?[smhd]?"
_SUBSTITUTION = r"\$\(([^()]*+)\)"
# What `echo $?` and its like print after a success.
_ECHOED_SUCCESS = r"(?i)(?:.*(?:exit|status|code|rc)\W*)?0\W*"


class Program:
    """One program and its arguments. `prefix` has the variables and launchers before it.

    `words` are all of these as they were typed, but without any redirection.
    """

    def __init__(self, typed: list[str]) -> None:
        self.words, self.writes_a_file = _without_redirections(typed)
        plain = [word.strip("'\"") for word in self.words or typed]
        name, *self.arguments = list(dropwhile(_precedes_a_program, plain)) or plain[:1]
        self.prefix = self.words[: max(0, len(plain) - len(self.arguments) - 1)]
        self.name = name.replace("\\", "/").rpartition("/")[2]
        self._subcommand = self.arguments[0] if self.arguments else ""

    @property
    def git_command(self) -> str:
        """Which of git's commands this is. It is empty for any other program."""
        if self.name != "git":
            return ""
        after_options = (
            word
            for before, word in pairwise(["", *self.arguments])
            if before not in _GIT_OPTIONS_WITH_A_VALUE and not word.startswith("-")
        )
        return next(after_options, "")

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
            return self.git_command not in _GIT_LOOKING
        return bool(self.words) and self.name not in LOOKING and "=" not in self.name and not self.is_ours


class CommandLine:
    """A line's pipelines, and the separator that follows each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.pipelines: list[list[Program]] = []
        self._separators: list[str] = []
        pipeline: list[Program] = []
        words: list[str] = []
        for token in [*_tokens(text), ""]:
            if token and token not in _PIPES and token not in _SEPARATORS:
                words.append(token)
                continue
            if words:
                pipeline.append(Program(words))
                words = []
            if pipeline and token not in _PIPES:
                self.pipelines.append(pipeline)
                self._separators.append(token)
                pipeline = []
        self.programs = [program for pipeline in self.pipelines for program in pipeline]

    @property
    def is_ours(self) -> bool:
        """Whether goldenfish runs, and nothing else does any work but to feed it."""
        return any(program.is_ours for program in self.programs) and not self.does_work

    @property
    def prints_memories(self) -> bool:
        return any(program.prints_memories for program in self.programs)

    @property
    def does_work(self) -> bool:
        return any(map(_does_work, self.pipelines))

    def may_hide_failure(self, output: str) -> bool:
        """Whether the line can have exited with 0 though its work failed, as `make | tail` and `make; echo $?` can."""
        last_line = output.rstrip().rpartition("\n")[2]
        pipelines = [pipeline for pipeline in self.pipelines if _does_work(pipeline)]
        if any(program.does_work for pipeline in pipelines for program in pipeline[:-1]):
            return True
        if "$?" in self._text and re.fullmatch(_ECHOED_SUCCESS, last_line[-80:]):
            return False
        # After `&&` a failure ends the line, unless a later `;` or `||` carries on.
        has_worked = False
        for pipeline, separator in zip(self.pipelines[:-1], self._separators, strict=False):
            has_worked = has_worked or _does_work(pipeline)
            if has_worked and separator != "&&":
                return True
        # `echo $(make)` ends as `echo` does.
        is_substituted = self._separators[-2:-1] in (["("], ["`"]) and "=" not in self.pipelines[-2][-1].name
        return is_substituted and _does_work(self.pipelines[-1])

    def printed_files(self) -> list[str]:
        """List the words that may name a file which the line prints. The caller must check that each is one."""
        printers = [(folder, each) for folder, each in self._with_folders() if each.name in _FILE_PRINTERS]
        return [_joined(folder, word) for folder, each in printers for word in each.arguments if word[:1] not in "-"]

    def commit_folders(self) -> list[str]:
        """List the folders in which it runs `git commit`."""
        commits = [(folder, each.arguments) for folder, each in self._with_folders() if each.git_command == "commit"]
        return [_joined(folder, words[1]) if words[0] == "-C" else folder for folder, words in commits]

    def _with_folders(self) -> Iterator[tuple[str, Program]]:
        """Yield each program with the folder that `cd` has led to, from where the line began."""
        folder = ""
        for program in self.programs:
            if program.name == "cd" and program.arguments:
                folder = _joined(folder, program.arguments[0])
            yield folder, program


def without_written_text(command: str) -> str:
    """Put `…` in place of each here-document's body, and of other text that a command carries in order to write it."""
    if "<<" in command:
        kept: list[str] = []
        endings: list[str] = []
        for line in command.split("\n"):
            if not endings:
                endings = ["".join(word) for word in re.findall(_HERE_DOCUMENT_START, line)]
                kept += [line, "…"] if endings else [line]
            elif line.rstrip().lstrip("\t") == endings[0]:
                kept.append(endings.pop(0))
        command = "\n".join(kept)
    is_echoed = ("echo" in command or "printf" in command) and (">" in command or "tee" in command)
    if is_echoed or any(sign in command for sign in ("*** Begin Patch", "<<<", "@'", '@"')):
        return re.sub(_WRITTEN, lambda found: f"{found[1] or found[3] or ''} …".lstrip(), command)
    return command


def _tokens(text: str) -> list[str]:
    """Split a line into words and operators. The script of an `sh -c` is spelled out in its place.

    A command that is substituted inside quotes runs first, and so is put first.
    """
    text = text[:_LONGEST_LINE].replace("\\\n", " ")
    if 0 < text.count("<<") <= _MOST_HERE_DOCUMENTS:
        text = re.sub(_HERE_DOCUMENT, r"\2", text)
    tokens: list[str] = []
    substituted: list[str] = []
    for token in re.findall(_TOKEN, text):
        if "$(" in token and not token.startswith(("'", "#")):
            for script in re.findall(_SUBSTITUTION, token):
                substituted += [*re.findall(_TOKEN, script), ";"]
        if length := _length_of_shell_call(tokens):
            tokens[-length:] = re.findall(_TOKEN, token[1:-1] if token[0] == token[-1] in "'\"" else token)
        elif not token.startswith("#"):
            tokens.append(token)
    return substituted + tokens


def _length_of_shell_call(tokens: list[str]) -> int:
    """Count the last tokens, if they are an `sh -c` or the like and so the next is a script."""
    option = tokens[-1] if tokens else ""
    if option != "-Command" and not (option[:1] == "-" and option[1:].isalpha() and option.endswith("c")):
        return 0
    for length, token in enumerate(reversed(tokens[-_LONGEST_SHELL_CALL:]), 1):
        if not token.startswith("-") and token != "pipefail":
            return length if token.rpartition("/")[2].removesuffix(".exe") in _SHELLS else 0
    return 0


def _without_redirections(typed: list[str]) -> tuple[list[str], bool]:
    """Give a program's own words, and whether its output goes to a file."""
    words, writes_a_file = [], False
    remaining = iter(typed)
    for word in remaining:
        if (">" in word[:2] or "<" in word[:2]) and (redirection := re.fullmatch(_REDIRECTION, word)):
            target = redirection[1] or next(remaining, "")
            writes_a_file |= ">" in word[:2] and not target.startswith(("&", "/dev/"))
        else:
            words.append(word)
    return words, writes_a_file


def _does_work(pipeline: list[Program]) -> bool:
    """In `make | fish recall --error -`, all that is printed is ours."""
    return any(program.does_work for program in pipeline) and not any(program.is_ours for program in pipeline)


def _precedes_a_program(word: str) -> bool:
    is_launcher = word.rpartition("/")[2] in _LAUNCHERS
    is_a_number = word[:1].isdecimal() and re.fullmatch(_DURATION, word) is not None
    return is_launcher or is_a_number or word in KEYWORDS or "=" in word or word.startswith("-")


def _joined(folder: str, path: str) -> str:
    return path if not folder or path.startswith("/") else f"{folder}/{path}"
