"""What kind of work a program does, going by the words of its command line. A quiet hook uses this too."""

import re

from goldenfish.formats.harnesses.shell import CommandLine, Program

_MOST_SUBCOMMANDS = 3
_SUBCOMMAND = r"[A-Za-z][A-Za-z:_-]*+\d?"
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

_LINT_WORDS = frozenset(("lint", "eslint", "ruff", "flake8", "clippy", "vet", "mypy", "pyright", "tsc", "typecheck"))
_CHECK_WORDS = _LINT_WORDS | frozenset(("test", "tests", "pytest", "jest", "vitest", "rspec", "check"))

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


def main_program(line: CommandLine) -> Program | None:
    """Find the program that a line is run for: the last that does work, not counting those that are piped into."""
    working = working_programs(line)
    return working[-1] if working else None


def working_programs(line: CommandLine) -> list[Program]:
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
    # The first telling word decides: `pip install pytest` sets up, and `pytest build` does not.
    telling = (word for word in _name_parts(program) if word in _SET_UP_WORDS or word in _CHECK_WORDS)
    return program.words == ["yarn"] or next(telling, "") in _SET_UP_WORDS


def builds(program: Program) -> bool:
    return not {"build", "compile"}.isdisjoint(_name_parts(program))


def formats(program: Program) -> bool:
    """Whether it is a formatter, or a linter that is told to repair what it finds."""
    flags = {word for word in program.arguments if word.startswith("-")}
    if not flags.isdisjoint(_FORMATTING_FLAGS) or (program.name in _REWRITING_WITH_W and "-w" in flags):
        return True
    if program.name == "git" or sets_up(program):
        return False
    words = {*_name_parts(program), *(flag.lstrip("-") for flag in flags)}
    return not words.isdisjoint(_FORMATTING_WORDS) and words.isdisjoint(_ONLY_CHECKING)


def lints(program: Program) -> bool:
    return not _LINT_WORDS.isdisjoint(_name_parts(program)) and not sets_up(program)


def checks(program: Program) -> bool:
    return not _CHECK_WORDS.isdisjoint(_name_parts(program)) and not sets_up(program)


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


# Commands that are never proposed: those that destroy something, and those that pass by skipping a check.


_DESTROYING = (
    r"\b(?:rm|rmdir|rimraf|shred|dd|mkfs\S*|truncate|kill|pkill|killall|sudo|doas|Remove-Item|dropdb)(?=\s|$)",
    r"(?<![\w-])-delete\b|\bchmod\s+(?:-R|0?777|a\+rwx)|\bchown\b",
    r"(?i:\b(?:drop|reset|prune|destroy|purge|delete|wipe|nuke|flush(?:all|db)?|fresh)\b(?![./]\w))",
    r"\bdown\b.*\s(?:-v|--volumes)\b|\|\s*(?:ba|z)?sh\b|--accept-data-loss",
    r"\bgit\b.*\s(?:clean|restore|checkout\s+(?:\S+\s+)?(?:--|\.)(?=\s|$)|branch\s+-D|push\b.*\s\+\S)",
    r"\bgit\b.*\sadd\b.*\s(?:-A|--all|-u|\.|:/|\*)(?=\s|$)",
)
_FORCING = (r"--force|(?i:\bFORCE\w*=)", r"\b(?:git|npm|pnpm|yarn|cp|mv|ln)\b.*\s-[a-zA-Z]{0,2}f[a-zA-Z]{0,2}(?=\s|$)")
_SKIPPING = (
    r"--no-(?:verify|gpg-sign|check|strict|test|lint|audit|sandbox|frozen)|\bgit\b.*\scommit\b.*\s-[a-z]?n[a-z]?\b",
    r"(?i:--?D?[\w.]*(?:skip|ignore|exclude|deselect|disable|bypass|insecure|unsafe|dangerous))",
    r"--(?:legacy-peer-deps|break-system-packages|exit-zero|passWithNoTests|trusted-host|update-?[sS]napshot)",
    r"--snapshot-update|\b(?:jest|vitest|test)\b.*\s-u\b|\bcurl\b.*\s-[a-zA-Z]*k|-k\s+['\"]?not\b|\s-x\s+test\b",
    r"\b\w*(?:SKIP|IGNORE|BYPASS|INSECURE|NO_VERIFY|REJECT_UNAUTHORIZED|BREAK_SYSTEM)\w*=|\b(?:HUSKY|LEFTHOOK)=0",
    r"(?i:hooksPath|ssl_?verify|strict-ssl|StrictHostKeyChecking|gpgsign\W+false)|\|\|\s*(?:true|:|exit 0)",
)
# In characters. The patterns scan a line once for each program in it, and no lesson is as long as this.
_LONGEST_LINE = 2000


def is_unsafe(commands: str) -> bool:
    """Whether some command lines hold anything that an agent should not be told to do."""
    lines = commands.splitlines()
    patterns = (*_DESTROYING, *_FORCING, *_SKIPPING)
    return any(len(line) > _LONGEST_LINE or re.search(each, line) for line in lines for each in patterns)
