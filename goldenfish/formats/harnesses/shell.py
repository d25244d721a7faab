"""What a command line does, as far as a hook needs to know. It is only read here, never run."""

import posixpath
import re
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
GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")
_FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory")
_REDIRECTION = r"\d?(?:&?>>?|<{1,3}-?)(&\d?-?|.*)"
_DURATION = r"\d++(?:\.\d++)?[smhd]?"
_SUBSTITUTION = r"\$\(([^()]*+)\)"
# What `echo $?` and its like print after a success.
_ECHOED_SUCCESS = r"(?i)(?:.*(?:exit|status|code|rc)\W*)?0\W*"

_MOST_SUBCOMMANDS = 3
# A word such as `test:e2e`, but no hash.
_SUBCOMMAND = r"(?![0-9a-f]{7,}$)[A-Za-z](?:[A-Za-z:_-]|\d(?!\d\d))*+"
# These run a script, whose name then says what the command is.
_INTERPRETERS = frozenset(("sh", "bash", "zsh", "node", "ruby", "perl", "php", "pwsh", "tsx", "source", "."))
_ONLY_ASKING = frozenset(("--help", "-h", "help", "--version", "-V", "version", "--dry-run"))

_SET_UP_WORDS = frozenset((
    *("install", "reinstall", "deps", "dependencies", "vendor", "sync", "tidy", "download", "restore", "rebuild"),
    *("setup", "bootstrap", "prepare", "configure", "init", "provision", "venv", "virtualenv", "activate", "trust"),
    *("generate", "gen", "codegen", "migrate", "migrations", "seed", "createdb", "submodule", "lfs"),
    *("up", "start", "restart", "login", "build", "compile"),
))  # fmt: skip
_SET_UP_PROGRAMS = frozenset(("source", ".", "export", "unset", "nvm", "direnv", "chmod", "mkdir", "ln", "ulimit"))
_PACKAGE_MANAGERS = frozenset(("npm", "pnpm", "yarn", "bun", "cargo", "go", "bundle", "composer", "apk", "rustup"))
_PACKAGE_ACTIONS = frozenset(("i", "ci", "add", "get", "fetch", "update", "require"))
_SAMPLE_FILE = r"[.-](?:example|sample|template|dist)\b"

_FORMATTING_WORDS = frozenset(("fmt", "format", "fix", "autofix", "black", "isort", "rustfmt", "autopep8"))
_FORMATTING_FLAGS = frozenset(("--fix", "--write", "--autocorrect", "--auto-correct"))
_REWRITING_WITH_W = frozenset(("gofmt", "goimports", "gofumpt", "prettier", "shfmt"))
_ONLY_CHECKING = frozenset(("check", "diff"))

# Each kind of check, and the words that name it in a program, its subcommand or its script.
_CHECKS = {
    "test": "test tests pytest unittest jest vitest mocha rspec phpunit ctest nextest tox nox bats e2e spec",
    "lint": "lint eslint ruff flake8 pylint clippy vet rubocop biome shellcheck staticcheck",
    "types": "typecheck tsc mypy pyright",
    "build": "build compile",
    "check": "check verify validate ci",
}
_KIND_OF_WORD = {word: kind for kind, words in _CHECKS.items() for word in words.split()}
# These run whatever their next words name. For any other program, its own name has to say that it checks.
_RUNNERS = frozenset((
    *("npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "node", "go", "cargo", "make", "just", "mise", "task"),
    *("mvn", "mvnw", "gradle", "gradlew", "dotnet", "swift", "mix", "rake", "bundle", "rails", "composer", "bazel"),
    *("sh", "bash", "hatch", "pdm", "nx", "turbo", "flutter", "dart", "zig", "sbt", "cabal", "stack", "manage.py"),
))  # fmt: skip
_NAMING_WORDS = 3
_INSTALLING = ("install", "add", "i", "remove", "get", "uninstall")

_FILE_CHANGERS = frozenset(("cp", "mv", "rm", "touch", "patch", "tee", "apply_patch"))
_GIT_EDITING = ("checkout", "switch", "restore", "reset", "stash", "apply", "revert", "merge", "rebase", "cherry-pick")


class Program:
    """One program and its arguments. `prefix` has the variables and launchers before it.

    `words` are all of these as they were typed, but without any redirection, and `text` joins them. `folder` is where
    `cd` and its own options have led, from where the line began.
    """

    def __init__(self, typed: list[str], folder: str) -> None:
        self.words, self.writes_a_file = _without_redirections(typed)
        self.text = " ".join(self.words)
        plain = [word.strip("'\"") for word in self.words or typed]
        name, *self.arguments = list(dropwhile(_precedes_a_program, plain)) or plain[:1]
        self.prefix = self.words[: max(0, len(plain) - len(self.arguments) - 1)]
        self.name = name.replace("\\", "/").rpartition("/")[2]
        # With no subcommand, or with a flag, `fish` is the shell.
        self.is_ours = self.name in _OUR_PROGRAMS and "".join(self.arguments[:1]).isalpha()
        pairs = pairwise(part for word in self.arguments for part in word.split("=", 1))
        self.folder = posixpath.join(folder, *(value for option, value in pairs if option in _FOLDER_OPTIONS))

    @property
    def git_command(self) -> str:
        """Which of git's commands this is. It is empty for any other program."""
        pairs = pairwise(["", *self.arguments]) if self.name == "git" else ()
        return next((word for before, word in pairs if before not in GIT_OPTIONS_WITH_A_VALUE and word[:1] != "-"), "")

    @property
    def does_work(self) -> bool:
        """Whether it can fail in a way that is worth a fix, and is more than a look at what is there."""
        is_a_look = self.name in LOOKING or self.git_command in _GIT_LOOKING
        return bool(self.words) and not is_a_look and "=" not in self.name and not self.is_ours

    @property
    def gist(self) -> list[str]:
        """The words that name a command without its flags and files, such as `uv run pytest` or `gh pr diff`."""
        length = len(self.prefix) + 1
        for place, word in enumerate(self.words[length : length + _MOST_SUBCOMMANDS]):
            is_a_script = place == 0 and self.name in _INTERPRETERS and not word.startswith(("-", "'", '"'))
            if not is_a_script and not re.fullmatch(_SUBCOMMAND, word):
                break
            length += 1
        return self.words[:length]

    @property
    def bare_gist(self) -> list[str]:
        """The gist without its prefix or any folder, so that it is the same however the program was started."""
        return [word.rpartition("/")[2] for word in self.gist[len(self.prefix) :]]

    def _name_parts(self) -> list[str]:
        """Split the gist into words, by which `lint:fix` and `setup-db.sh` are known. `ls build` names no work."""
        return re.findall(r"[a-z0-9]+", " ".join(self.bare_gist).lower()) if self.does_work else []

    @property
    def sets_up(self) -> bool:
        """Whether it prepares the surroundings: it installs, generates, migrates, starts a service, sets a variable."""
        if self.name in _SET_UP_PROGRAMS:
            return len(self.words) > 1
        if self.name == "cp":
            return any(re.search(_SAMPLE_FILE, word) for word in self.arguments)
        has_a_manager = self.name in _PACKAGE_MANAGERS or self.prefix[-1:] in (["uv"], ["poetry"])
        if has_a_manager and not _PACKAGE_ACTIONS.isdisjoint((self.name, *self.arguments[:1])):
            return True
        # The first known word decides: `pip install pytest` sets up, and `pytest build` does not.
        known = (word for word in self._name_parts() if word in _SET_UP_WORDS or word in _KIND_OF_WORD)
        return self.words == ["yarn"] or next(known, "") in _SET_UP_WORDS

    @property
    def formats(self) -> bool:
        """Whether it is a formatter, or a linter that is told to repair what it finds."""
        flags = {word for word in self.arguments if word.startswith("-")}
        if not flags.isdisjoint(_FORMATTING_FLAGS) or (self.name in _REWRITING_WITH_W and "-w" in flags):
            return True
        words = {*self._name_parts(), *(flag.lstrip("-") for flag in flags)}
        is_named_so = not words.isdisjoint(_FORMATTING_WORDS) and words.isdisjoint(_ONLY_CHECKING)
        return is_named_so and self.name != "git" and not self.sets_up

    @property
    def check_kind(self) -> str | None:
        """What it checks, such as "test" or "lint", if it is a check."""
        # A script is named for what it does last of all: `run-tests.sh` checks, and `test-server.sh` does not.
        names = [re.split(r"[-_]", self.name.removesuffix(".sh"))[-1]]
        if self.name in _RUNNERS:
            words = [word for word in self.arguments if not word.startswith("-")][:_NAMING_WORDS]
            if words and (words[0] in _INSTALLING or (self.name, words[0]) == ("npm", "ci")):
                return None
            if self.name == "make" and not words:
                return "build"
            names += [word.rpartition("/")[2] for word in words if " " not in word]
        # The first word that names a check decides, so that `go vet ./tests` is no test.
        found = (_KIND_OF_WORD.get(word) for name in names for word in re.split(r"[-_:.]", name))
        return next(filter(None, found), None)

    @property
    def edits(self) -> bool:
        """Whether it changes the project's own files, as an edit by the agent would."""
        if self.sets_up:
            return False
        if self.name in ("sed", "perl"):
            return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in self.arguments)
        runs_inline_code = self.words[-1:] in (["-"], ["python"], ["python3"]) or "-c" in self.prefix
        is_writing = self.writes_a_file and not self.does_work
        return is_writing or runs_inline_code or self.name in _FILE_CHANGERS or self.git_command in _GIT_EDITING

    @property
    def may_cure(self) -> bool:
        """Whether it changes anything, so that a command which failed before it may pass after it."""
        return self.sets_up or self.formats or self.edits or self.git_command == "pull"


class CommandLine:
    """A line's pipelines, and the separator that follows each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.pipelines: list[list[Program]] = []
        self._separators: list[str] = []
        pipeline: list[Program] = []
        words: list[str] = []
        folder = ""
        for token in [*_tokens(text), ""]:
            if token and token not in _PIPES and token not in _SEPARATORS:
                words.append(token)
                continue
            if words:
                pipeline.append(program := Program(words, folder))
                if program.name in ("cd", "pushd"):
                    folder = posixpath.join(folder, *program.arguments[-1:])
                words = []
            if pipeline and token not in _PIPES:
                self.pipelines.append(pipeline)
                self._separators.append(token)
                pipeline = []
        self.programs = [program for pipeline in self.pipelines for program in pipeline]
        self.does_work = any(map(_does_work, self.pipelines))
        ours = [program for program in self.programs if program.is_ours]
        # Whether goldenfish runs, and nothing else does any work but to feed it.
        self.is_ours = bool(ours) and not self.does_work
        self.prints_memories = any(program.arguments[0] not in _OUR_WRITES for program in ours)

    @property
    def main_programs(self) -> list[Program]:
        """The programs that a line is run for: those that do work, not counting those that are piped into."""
        first_of_each = (next((each for each in pipeline if each.does_work), None) for pipeline in self.pipelines)
        return [program for program in first_of_each if program and _ONLY_ASKING.isdisjoint(program.arguments)]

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
        printers = [each for each in self.programs if each.name in _FILE_PRINTERS]
        operands = ((each.folder, word) for each in printers for word in each.arguments if word[:1] not in "-")
        return [posixpath.join(folder, word) for folder, word in operands]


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
