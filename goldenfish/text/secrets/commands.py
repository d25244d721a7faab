"""Passwords on a command line that no name gives away, as in `mysql -pSECRET`. Long flags are assignments."""

from collections.abc import Iterator

from goldenfish.text.secrets.judging import is_placeholder, is_prose_word, looks_like_password
from goldenfish.text.secrets.reading import read_value
from goldenfish.text.secrets.spans import Span, compiled, preceding

# For each flag, the programs to which it gives a password. `login` stands for `docker login`, `az login` and the like,
# `enc` for `openssl enc`, and `secret` for `gh secret set`.
_PASSWORD_FLAGS = {
    "-p": "login sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport beeline cqlsh cypher-shell twine",
    "-P": "sqlcmd bcp osql zip unzip ipmitool mosquitto_pub mosquitto_sub",
    "-a": "redis-cli valkey-cli",
    "-w": "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami add-generic-password",
    "-k": "enc",
    "-b": "secret",
    "--body": "secret",
}
# These take `-pSECRET` only. After `-p` and a space comes the name of a database or an archive.
_JOINED_PASSWORD = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za rar unrar"
# For each flag, the programs to which it gives a user and a password, and the character between the two.
_USER_FLAGS = {
    "-u": ("curl", ":"),
    "--user": ("curl", ":"),
    "--proxy-user": ("curl", ":"),
    "-U": ("smbclient rpcclient", "%"),
    "-a": ("http https xh", ":"),
}
# Programs that are often run by one of the above, and whose flags mean something else.
_OTHER_PROGRAMS = "ssh scp sftp rsync mkdir cp"
_PROGRAMS = frozenset(
    " ".join(
        [*_PASSWORD_FLAGS.values(), _JOINED_PASSWORD, *(names for names, _ in _USER_FLAGS.values()), _OTHER_PROGRAMS]
    ).split()
)

_FLAG = r" (-[pPawkbuU]|--(?:user|proxy-user|body)(?=[ =]))"
_END_OF_COMMAND = r"(?<!\\)\n|\|+ |; |&&"
_PORTS = r"[\d.]+(?::[\d.]+)+(?:/\w+)?"
_PIPED_PASSWORD = r"\b(?:echo(?: -n)?|printf) (?=[^|\n]{1,200}\|[^|\n]{0,200}(?:--password-stdin|sudo -S))"
_HTPASSWD = r"\bhtpasswd(?: -\w+){0,3}? -\w*b\w*(?: [^\s|>;&]+){1,5} (?=[^\s|>;&]+)"
# How far before a flag its program is looked for.
_LONGEST_COMMAND = 300


def command_passwords(text: str) -> Iterator[Span]:
    for flag in compiled(_FLAG).finditer(text):
        command = compiled(_END_OF_COMMAND).split(preceding(text, flag.start(), _LONGEST_COMMAND))[-1]
        if span := _after_flag(text, flag[1], flag.end(), command.split()):
            yield span
    for cue, pattern in (("-stdin", _PIPED_PASSWORD), ("sudo -S", _PIPED_PASSWORD), ("htpasswd", _HTPASSWD)):
        if cue in text:
            for found in compiled(pattern).finditer(text):
                if span := _password_at(text, found.end()):
                    yield span


def _after_flag(text: str, flag: str, end: int, words: list[str]) -> Span | None:
    """The password that follows a flag, given the words of the command before it."""
    program = _last_program(words)
    is_joined = not text.startswith((" ", "="), end)
    at = end if is_joined else end + 1
    if flag in _USER_FLAGS and program in _USER_FLAGS[flag][0].split():
        return _after_user(text, at, separator=_USER_FLAGS[flag][1])
    if flag == "-p" and program in _JOINED_PASSWORD.split():
        return _password_at(text, at) if is_joined else _mistaken_password(text, at)
    if program in _PASSWORD_FLAGS.get(flag, "").split():
        return _password_at(text, at, must_look_it=is_joined)
    if flag == "-p" and not program and "-u" in words:  # any program that is given a user as well
        return _password_at(text, at, must_look_it=True)
    return None


def _mistaken_password(text: str, at: int) -> Span | None:
    """People do type `mysql -p SECRET`. A database's name seldom mixes capitals and digits."""
    span = _password_at(text, at, must_look_it=True)
    return span if span and not text[span[0] : span[1]].islower() else None


def _last_program(words: list[str]) -> str:
    for word in reversed(words):
        program = compiled(r"[/`\"'(}]").split(word)[-1].removesuffix(".exe")
        if program in _PROGRAMS:
            return program
    return ""


def _after_user(text: str, at: int, separator: str) -> Span | None:
    found = compiled(rf"[\"']?([^\s\"'{separator}]{{0,200}}+){separator}(?!, )[\"']?([^\s\"']*+)").match(text, at)
    if not found:
        return None
    part = 2 if found[2] else 1  # with no password, the user's name is a key
    if is_placeholder(found[part]) or (part == 1 and not looks_like_password(found[1])):
        return None
    return *found.span(part), "password"


def _password_at(text: str, at: int, *, must_look_it: bool = False) -> Span | None:
    value = read_value(text, at)
    if not value or is_placeholder(value.text) or compiled(_PORTS).fullmatch(value.text):
        return None
    if not value.is_quoted and (value.text.startswith("-") or is_prose_word(value.text)):
        return None
    if must_look_it and ("/" in value.text or not looks_like_password(value.text)):
        return None
    return value.span("password")
