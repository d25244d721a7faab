"""What kind of work a program does, going by the words of its command line. A quiet hook uses this too."""

import re

from goldenfish.formats.harnesses.shell import CommandLine, Program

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
_GIT_EDITING = frozenset(
    ("checkout", "switch", "restore", "reset", "stash", "apply", "revert", "merge", "rebase", "cherry-pick")
)


def gist(program: Program) -> list[str]:
    """Give the words that name a command without its flags and files, such as `uv run pytest` or `gh pr diff`."""
    length = len(program.prefix) + 1
    for place, word in enumerate(program.words[length : length + _MOST_SUBCOMMANDS]):
        is_a_script = place == 0 and program.name in _INTERPRETERS and not word.startswith(("-", "'", '"'))
        if not is_a_script and not re.fullmatch(_SUBCOMMAND, word):
            break
        length += 1
    return program.words[:length]


def bare_gist(program: Program) -> list[str]:
    """Give the gist without its prefix or any folder, so that it is the same however the program was started."""
    return [word.rpartition("/")[2] for word in gist(program)[len(program.prefix) :]]


def working_programs(line: CommandLine) -> list[Program]:
    """List the programs that a line is run for: those that do work, not counting those that are piped into."""
    first_of_each = (next((each for each in pipeline if each.does_work), None) for pipeline in line.pipelines)
    return [program for program in first_of_each if program and _ONLY_ASKING.isdisjoint(program.arguments)]


def sets_up(program: Program) -> bool:
    """Whether it prepares the surroundings: it installs, generates, migrates, starts a service or sets a variable."""
    arguments = program.arguments
    if program.name in _SET_UP_PROGRAMS:
        return bool(arguments) or len(program.words) > 1
    if program.name == "cp":
        return any(re.search(_SAMPLE_FILE, word) for word in arguments)
    has_a_manager = program.name in _PACKAGE_MANAGERS or program.prefix[-1:] in (["uv"], ["poetry"])
    if has_a_manager and not _PACKAGE_ACTIONS.isdisjoint((program.name, *arguments[:1])):
        return True
    # The first known word decides: `pip install pytest` sets up, and `pytest build` does not.
    known = (word for word in _name_parts(program) if word in _SET_UP_WORDS or word in _KIND_OF_WORD)
    return program.words == ["yarn"] or next(known, "") in _SET_UP_WORDS


def formats(program: Program) -> bool:
    """Whether it is a formatter, or a linter that is told to repair what it finds."""
    flags = {word for word in program.arguments if word.startswith("-")}
    if not flags.isdisjoint(_FORMATTING_FLAGS) or (program.name in _REWRITING_WITH_W and "-w" in flags):
        return True
    if program.name == "git" or sets_up(program):
        return False
    words = {*_name_parts(program), *(flag.lstrip("-") for flag in flags)}
    return not words.isdisjoint(_FORMATTING_WORDS) and words.isdisjoint(_ONLY_CHECKING)


def check_kind(program: Program) -> str | None:
    """Say what it checks, such as "test" or "lint", if it is a check."""
    # A script is named for what it does last of all: `run-tests.sh` checks, and `test-server.sh` does not.
    names = [re.split(r"[-_]", program.name.removesuffix(".sh"))[-1]]
    if program.name in _RUNNERS:
        words = [word for word in program.arguments if not word.startswith("-")][:_NAMING_WORDS]
        if words and (words[0] in _INSTALLING or (program.name, words[0]) == ("npm", "ci")):
            return None
        if program.name == "make" and not words:
            return "build"
        names += [word.rpartition("/")[2] for word in words if " " not in word]
    # The first word that names a check decides, so that `go vet ./tests` is no test.
    found = (_KIND_OF_WORD.get(word) for name in names for word in re.split(r"[-_:.]", name))
    return next(filter(None, found), None)


def edits(program: Program) -> bool:
    """Whether it changes the project's own files, as an edit by the agent would."""
    if sets_up(program):
        return False
    if program.name in ("sed", "perl"):
        return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in program.arguments)
    runs_inline_code = program.words[-1:] in (["-"], ["python"], ["python3"]) or "-c" in program.prefix
    is_writing = program.writes_a_file and not program.does_work
    return is_writing or runs_inline_code or program.name in _FILE_CHANGERS or program.git_command in _GIT_EDITING


def may_cure(program: Program) -> bool:
    """Whether it changes anything, so that a command which failed before it may pass after it."""
    return sets_up(program) or formats(program) or edits(program) or program.git_command == "pull"


def _name_parts(program: Program) -> list[str]:
    """Split the gist into plain words, so that `lint:fix` and `setup-db.sh` are known by their parts."""
    return re.findall(r"[a-z0-9]+", " ".join(bare_gist(program)).lower())
