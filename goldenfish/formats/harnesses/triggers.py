"""Whether a command line runs what a rule's trigger names: a program and some of its words, as in `git push --force`.

The program may stand behind variables, wrappers and runners. The trigger's first word must be its subcommand, and the
later ones follow in order. An option may stand anywhere. Quoted text, comments and here-documents never match.
"""

from collections.abc import Iterator

from goldenfish.formats.harnesses.shell import GIT_OPTIONS_WITH_A_VALUE, KEYWORDS, LOOKING, CommandLine, Program

# Each of these runs its first operand.
_WRAPPERS = frozenset((
    *("env", "exec", "command", "time", "timeout", "sudo", "xargs", "nice", "nohup", "stdbuf", "watch", "xvfb-run"),
    *("npx", "pnpx", "bunx", "uvx", "pnpm", "yarn", "bun", "cross-env", "dotenv", "python", "py", "node", "sh", "bash"),
    *("zsh", "source", "eval", "caffeinate", "ionice", "setsid", "unbuffer"),
))  # fmt: skip
# A program with one of these subcommands runs what follows it, as `uv run` and `bundle exec` do.
_RUNNING = frozenset(("run", "exec", "dlx", "x"))
# These run what follows one of their options.
_RUNNING_OPTIONS = {
    "find": ("-exec",),
    "nix": ("-c", "--command"),
    "nix-shell": ("--run", "--command"),
    "cmd": ("/c", "/C", "//c", "/k", "/K"),
}
# After these programs' subcommands comes another, as in `gh pr create`. So it does after these, as in `git stash pop`.
_WITH_TWO_LEVELS = ("gh", "glab", "aws")
_GROUPS = ("compose", "container", "image", "volume", "system", "stash", "remote", "worktree", "submodule", "state")
# For these, `npm run test` is `npm test`.
_SCRIPT_RUNNERS = frozenset(("npm", "pnpm", "yarn", "bun"))
_ALIASES = {"i": "install", "t": "test", "run-script": "run"}
_LONG_OPTIONS = {"--force": "-f", "--recursive": "-r", "-R": "-r"}
# These take several targets, and no subcommand.
_WITH_TARGETS = frozenset(("make", "rake", "just", "gradle", "gradlew", "mvn", "mvnw", "rm", "cp", "mv"))
# Of any other option it is not known whether the next word is its value, so both readings are tried.
_WITH_A_VALUE = (*GIT_OPTIONS_WITH_A_VALUE, "--with", "--from", "--package", "--extra", "--group", "--filter")
_WITHOUT_A_VALUE = frozenset(("-", "--", "-m", "-y", "--yes", "-q", "--quiet", "--silent", "--frozen", "--rm"))
# Wrappers nest no deeper, and a line may have thousands of words.
_MOST_WRAPPERS = 6


def is_trigger(text: str) -> bool:
    programs = CommandLine(text).programs
    return len(programs) == 1 and bool(_bare(programs[0].words)) and not text.lstrip().startswith("-")


def program_of(trigger: str) -> str:
    """Name a trigger's program. A line that lacks this text need not be parsed."""
    return "".join(map(_name, _bare(trigger.split())[:1]))


def runs(program: Program, trigger: str) -> bool:
    wanted = [word for each in CommandLine(trigger).programs[:1] for word in _bare(each.words) if word != "*"]
    return bool(wanted) and any(_matches(words, wanted) for words in _commands_in(program.words, _MOST_WRAPPERS))


def _commands_in(words: list[str], depth: int) -> Iterator[list[str]]:
    """Yield a command, and each that it runs in turn."""
    if not (words := _bare(words)) or not depth:
        return
    yield words
    name, arguments = _name(words[0]), words[1:]
    inner = []
    if name in _WRAPPERS and [name, *arguments[:1]] not in (["command", "-v"], ["command", "-V"]):
        inner = list(_from_first_operand(arguments))
    if name in ("docker", "podman"):  # the container's name comes first
        after = next((arguments[at + 1 :] for at, word in enumerate(arguments) if word in _RUNNING), [])
        inner = [rest[1:] for rest in _from_first_operand(after)]
    elif option := next((word for word in arguments if word in _RUNNING_OPTIONS.get(name, ())), None):
        after = arguments[arguments.index(option) + 1 :]
        script = after[0][1:-1] if after and after[0][0] in "'\"" and name in ("cmd", "nix-shell") else ""
        inner = [after, *(program.words for program in CommandLine(script).programs)]
    elif name not in LOOKING:
        for subcommand, *after in _from_first_operand(arguments[1:] if arguments[:1] == ["tool"] else arguments):
            if subcommand == "exec" and "--" in after and name not in _SCRIPT_RUNNERS:  # as in `kubectl exec POD --`
                inner.append(after[after.index("--") + 1 :])
            if subcommand in _RUNNING:
                inner += _from_first_operand(after)
    for command in inner:
        yield from _commands_in(command, depth - 1)


def _from_first_operand(arguments: list[str]) -> Iterator[list[str]]:
    """Yield the arguments from each that may be the first after a program's own options."""
    for at, word in enumerate(arguments):
        before = arguments[at - 1] if at else ""
        is_a_number = word.rstrip("smh").replace(".", "").isdecimal()
        if word.startswith(("-", "+")) or before in _WITH_A_VALUE or "=" in word or is_a_number:
            continue
        yield arguments[at:]
        is_a_flag = before in _WITHOUT_A_VALUE or before.startswith("--no-") or "=" in before
        if not before.startswith("-") or is_a_flag or word in LOOKING:
            return


def _matches(words: list[str], wanted: list[str]) -> bool:
    name = _name(wanted[0])
    if _name(words[0]) != name or not _options(wanted) <= _options(words) or "--help" in set(words) - set(wanted):
        return False
    arguments, operands = _plain(name, words[1:]), [word for word in _plain(name, wanted[1:]) if word[:1] != "-"]
    if not operands:
        return True
    # A file's name, or the value of one of the trigger's options, is no subcommand either.
    is_anywhere = name in _WITH_TARGETS or wanted[1].startswith("-") or not set("./=").isdisjoint(operands[0])
    levels = 0 if is_anywhere else 2 if name in _WITH_TWO_LEVELS or operands[0] in _GROUPS else 1
    rests = [arguments]
    for subcommand in operands[:levels]:
        rests = [after for rest in rests for first, *after in _from_first_operand(rest) if first == subcommand]
    return any(all(word in remaining for word in operands[levels:]) for remaining in map(iter, rests))


def _options(words: list[str]) -> set[str]:
    """`-rf` is `-r` and `-f`, but a word such as `-delete` is one option."""
    options = set()
    for option in (word.partition("=")[0] for word in words if word.startswith("-")):
        is_a_word = option.startswith("--") or len(option) > len("-xzvf")
        options |= {option} if is_a_word else {f"-{letter}" for letter in option[1:]}
    return {_LONG_OPTIONS.get(option, option) for option in options}


def _plain(name: str, arguments: list[str]) -> list[str]:
    """Give arguments without quotes, and `--env=prod` as two words."""
    parts = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    words = [word.strip("'\"").removeprefix("./").rstrip("/") or word for word in parts]
    if name in _SCRIPT_RUNNERS:
        return [word for word in map(_ALIASES.get, words, words) if word != "run"]
    return words


def _bare(words: list[str]) -> list[str]:
    """Take off the shell's keywords and the variables that come before a program. Spell `docker compose` one way."""
    start = next((at for at, word in enumerate(words) if word not in KEYWORDS and "=" not in word), len(words))
    if words[start:] and _name(words[start]) == "docker-compose":
        return ["docker", "compose", *words[start + 1 :]]
    return words[start:]


def _name(word: str) -> str:
    name = word.strip("'\"").replace("\\", "/").rpartition("/")[2].partition("@")[0]
    name = name.removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")
    return name.rstrip("0123456789.") if name.startswith(("python", "pip")) else name
