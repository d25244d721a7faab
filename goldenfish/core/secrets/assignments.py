"""Secrets that are given to a name or a flag: `DB_PASSWORD=x`, `"token": "x"`, `--password x`, `mysql -px`.

There is one function for each way of writing that. Each decides whether the value is a literal, which is certainly
data, or might be a variable, a type or the next word of a sentence. `judging` has the last word.
"""

from collections.abc import Iterator

from goldenfish.core.secrets import MARKER, Span, judging
from goldenfish.core.secrets.judging import Name, Value, compiled, preceding, read_element, read_value, secret_names

_SIGNS = (":", "=", "?=", "：", "＝", "は", "を", "is ")
# The end of a quoted or bold name, the sign, and the space after it.
_ASSIGNMENT = (
    r"\\?[\"'`]?\]?\*{0,2}[ \t]{0,20}"
    r"(?::=|\?=|=>|=(?![=~])|:(?!:)(?:\*\*(?= )| ?&?[Ss]tr(?:ing)? ?=| [|>]-?\r?\n)?|[：＝はを]|(?<= )is )[ \t　]{0,20}"
)
# From the name in a name and value pair to its value, in JSON, YAML, XML, flags or a function's arguments.
_NAME_TO_VALUE = (
    r"\\?[\"']?(?:</\w+>)?(?:[\s,;]|\\n){0,80}+(?:(?![Vv]alue)\w{1,20}=\"[^\"\n]{0,80}\"\s{1,40}){0,3}"
    r"(?:<|--|\\?[\"'])?(?:Parameter)?(?:[Vv]alue|(?<=<)string)\\?[\"']?(?: ?[:=>]| ) {0,20}"
)
_VALUE_BEFORE_NAME = r"\bvalue\"?[:=] ?(?=\"[^\"\n]+\"[\s,]+\"?\w+\"?[:=] ?\"\Z)"
_SQL_BY = r"(?i) (?:with \w{1,40} )?by (?:password )?(?!random )"
_SQL_FOR = r"(?i) for \S{1,100} ?= ?(?=')"
# What comes before a name that is followed by a space and its value.
_SETTER = (
    r"(?:\b(?:ENV|ARG|[Ss]et[Ee]nv|setx|[Ss]et(?: -\w+)?|config(?: --\w+)?) +"
    r"|\b(?:login|user) \S+\s+(?=password\Z)|(?m:^) *(?=(?:requirepass|masterauth)\Z))[\w./:-]+\Z"
)
_SQL_BEFORE_PASSWORD = r"(?i)\b(?:with|encrypted|login|superuser|createdb|(?:user|role) \S+) \Z"
_SQL_USER = r"(?i)(?:\b(?:create|alter) user (?:if not exists )?\S+|@\S+|\bto '\w+')\s+\Z"
_SETTING_CALL = r"(?i)(?:set|put|define|env|add|option|config)\w*\( ?[\"']\Z"
# In `"password=" + value + "&"`, the quote closes a string instead of opening one.
_AFTER_A_STRING = (" ", "+", ",", ")", ";")
# A longer run of letters is no word of a sentence.
_LONGEST_WORD = 20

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
_KNOWN = (*_PASSWORD_FLAGS.values(), _JOINED_PASSWORD, *(names for names, _ in _USER_FLAGS.values()), _OTHER_PROGRAMS)
_PROGRAMS = frozenset(" ".join(_KNOWN).split())

_FLAG = r" (-[pPawkbuU]|--(?:user|proxy-user|body)(?=[ =]))"
_END_OF_COMMAND = r"(?<!\\)\n|\|+ |; |&&"
_PORTS = r"[\d.]+(?::[\d.]+)+(?:/\w+)?"
_PIPED_PASSWORD = r"\b(?:echo(?: -n)?|printf) (?=[^|\n]{1,200}\|[^|\n]{0,200}(?:--password-stdin|sudo -S))"
_HTPASSWD = r"\bhtpasswd(?: -\w+){0,3}? -\w*b\w*(?: [^\s|>;&]+){1,5} (?=[^\s|>;&]+)"
# How far before a flag its program is looked for.
_LONGEST_COMMAND = 300


def assigned_secrets(text: str, stems: list[str]) -> Iterator[Span]:
    done = 0
    for name in sorted(secret_names(text, stems), key=lambda name: name.word_start):
        if name.word_start >= done and not name.lead.endswith(MARKER) and (value := _secret_of(text, name)):
            span = value.span(name.label)
            done = span[1]
            yield span


def _secret_of(text: str, name: Name) -> Value | None:
    following = text[name.end : name.end + 24]
    if following.lstrip(" \t\\\"'`]*").startswith(_SIGNS):
        return _after_sign(text, name)
    if _is_name_of_pair(name) and (value := _in_pair(text, name)):
        return value
    if following.startswith((">", '">')):
        return _in_element(text, name)
    if following.startswith(("(", '",', "',")):
        return _in_call(text, name)
    if following.startswith('" "'):
        return _in_quoted_setting(text, name)
    return _after_space(text, name) if following.startswith((" ", "\t")) else None


def _if_secret(name: Name, value: Value | None, *, is_literal: bool) -> Value | None:
    return value if value and judging.is_secret(name, value.text, is_literal=is_literal) else None


def _after_sign(text: str, name: Name) -> Value | None:
    """`password=x`, `"password": "x"`, `the password is x`, `パスワードはx`."""
    found = compiled(_ASSIGNMENT).match(text, name.end)
    value = read_value(text, found.end()) if found else None
    if not found or not value or (name.text == "pwd" and name.lead.endswith("`")):
        return None
    sign = found[0]
    if value.is_quoted:
        may_be_words = not value.text.isascii() or judging.is_technical_term(value.text)
        is_prose = sign.strip() in ("is", "は", "を") and may_be_words
        return None if value.text.startswith(_AFTER_A_STRING) or is_prose else _if_secret(name, value, is_literal=True)
    if sign == ":" and name.lead.endswith("${") and value.text.startswith("-"):  # a shell's `${NAME:-default}`
        return _if_secret(name, read_value(text, value.start + 1), is_literal=False)
    if sign == " :" and not name.is_explicit:  # "pass :data:`x`"
        return None
    if sign.startswith(":") and _is_place(name, sign, value):
        return None
    is_shell = sign == "=" and (name.is_variable or name.is_flag)
    if judging.is_code(value, is_shell=is_shell) or _continues_sentence(value):
        return None
    return _if_secret(name, value, is_literal=is_shell or _is_bare_literal(name, sign, value))


def _is_place(name: Name, sign: str, value: Value) -> bool:
    """Whether a colon follows a file, a variable or a test, as in `/etc/passwd: denied` and `testPassword:153`."""
    if name.lead.endswith(("/", "$", "${")) or name.text == "PASS":
        return True
    is_camel_case = not name.text.islower() and not name.is_variable
    return sign == ":" and value.text[0].isdigit() and is_camel_case


def _continues_sentence(value: Value) -> bool:
    """As in "password=the usual one" and "the secret is Foo2 encoded"."""
    words = value.rest_of_line.split(maxsplit=1)
    if not words or not value.rest_of_line.startswith(" "):
        return False
    describes = words[0].rstrip(".,;:)") in ("hashed", "encoded", "encrypted", "signed", "salted", "characters")
    return value.text in judging.PROSE_WORDS or (describes and not judging.is_generated(value.text))


def _is_bare_literal(name: Name, sign: str, value: Value) -> bool:
    rest = value.rest_of_line
    if sign == "=":
        is_keyword_argument = rest.startswith((",", ")")) or name.lead.endswith(("(", ", "))
        return not is_keyword_argument
    if sign.rstrip().endswith(('":', "':")) and value.text.isdigit():  # a number in JSON
        return True
    has_line_to_itself = name.lead.rstrip(" -")[-1:] in ("", "\n") and not rest
    is_no_type = len(value.text) > len("bytes") and value.text.isalpha() and value.text.islower()
    return has_line_to_itself and sign.startswith(": ") and is_no_type  # YAML


def _is_name_of_pair(name: Name) -> bool:
    is_parameter_path = name.lead.endswith("/") and "--name " in name.lead
    return is_parameter_path or name.lead.rstrip(" \\\"':=>-").lower().endswith(("name", "key", "type"))


def _in_pair(text: str, name: Name) -> Value | None:
    """`{"name": "DB_PASSWORD", "value": "x"}`, `<property name="password" value="x"/>`, in either order."""
    found = compiled(_NAME_TO_VALUE).match(text, name.end)
    if not found:
        name_start = name.end - len(name.text)
        found = compiled(_VALUE_BEFORE_NAME).search(text, max(name_start - 300, 0), name_start)
    if not found:
        return None
    read = read_element if found[0].endswith(">") else read_value
    return _if_secret(name, read(text, found.end()), is_literal=True)


def _in_element(text: str, name: Name) -> Value | None:
    """`<password>x</password>`, `<entry key="password">x</entry>`."""
    is_tag = name.lead.endswith("<") and text[name.end] == ">"
    if not is_tag and not name.lead.endswith(('name="', 'key="')):
        return None
    return _if_secret(name, read_element(text, text.index(">", name.end) + 1), is_literal=True)


def _in_call(text: str, name: Name) -> Value | None:
    """`setPassword("x")`, `PASSWORD('x')`, `put("password", "x")`."""
    if text[name.end] == "(":
        at = name.end + 1
        is_setter = name.is_variable or name.text.rpartition(".")[2].startswith(("set", "with", "password"))
        if not is_setter:
            return None
    elif name.lead.endswith(('("', "('", "( '", '( "')):
        at = name.end + len('", ') if text.startswith(" ", name.end + 2) else name.end + len('",')
        is_setter = compiled(_SETTING_CALL).search(name.lead) is not None
    else:
        return None
    value = read_value(text, at)
    if not value or not value.is_quoted or " " in value.text or not value.rest_of_line[1:].lstrip().startswith(")"):
        return None
    return _if_secret(name, value, is_literal=is_setter)


def _after_space(text: str, name: Name) -> Value | None:
    """`--password x`, `ENV DB_PASSWORD x`, `WITH PASSWORD 'x'`, and a value that is plainly generated."""
    if name.text.lower() == "identified":
        return _after_identified(text, name)
    if name.lead.endswith(("SET ", "set ")) and (found := compiled(_SQL_FOR).match(text, name.end)):
        return _if_secret(name, read_value(text, found.end()), is_literal=True)
    if name.label == "password" and name.is_explicit and text.startswith(" to ", name.end):  # "set the password to x"
        return _if_secret(name, read_value(text, name.end + len(" to ")), is_literal=False)
    following = text[name.end : name.end + 60]
    at = name.end + len(following) - len(following.lstrip(" \t"))
    next_word = following.lstrip(" \t").partition(" ")[0]
    is_one_word = name.text.lower() == name.word and not name.is_variable
    if is_one_word and len(next_word) < _LONGEST_WORD and next_word.rstrip(".,").isalpha():
        return None  # a sentence, which is by far the commonest case
    value = read_value(text, at)
    if value is None:
        return None
    if value.is_quoted:
        return _quoted_after_space(name, value)
    if value.text.startswith("-") or value.text in judging.PROSE_WORDS or judging.is_code(value, is_shell=True):
        return None
    if name.is_flag:
        return _if_secret(name, value, is_literal=True)
    if compiled(_SETTER).search(name.lead + name.text):
        is_docker = name.lead.endswith(("ENV ", "ARG "))
        return _if_secret(name, value, is_literal=is_docker or name.text == "requirepass")
    if (name.is_explicit or name.word == "token") and judging.is_generated(value.text):
        return _if_secret(name, value, is_literal=False)
    return None


def _in_quoted_setting(text: str, name: Name) -> Value | None:
    """`config set "Db:Password" "x"`."""
    if not compiled(r'\bsetx? "[\w:./-]*\Z').search(name.lead):
        return None
    return _if_secret(name, read_value(text, name.end + len('" ')), is_literal=True)


def _after_identified(text: str, name: Name) -> Value | None:
    """SQL's `IDENTIFIED BY 'x'`, but not the English "an index identified by 'x'"."""
    if not name.is_variable and not compiled(_SQL_USER).search(name.lead):
        return None
    found = compiled(_SQL_BY).match(text, name.end)
    return _if_secret(name, read_value(text, found.end()), is_literal=True) if found else None


def _quoted_after_space(name: Name, value: Value) -> Value | None:
    is_sql = name.text == "PASSWORD" or (name.text == "password" and compiled(_SQL_BEFORE_PASSWORD).search(name.lead))
    if value.text.startswith(_AFTER_A_STRING):
        return None
    if is_sql or name.is_flag or compiled(_SETTER).search(name.lead + name.text):
        return _if_secret(name, value, is_literal=True)
    if name.is_explicit and judging.looks_like_password(value.text):
        return _if_secret(name, value, is_literal=False)
    return None


def command_passwords(text: str) -> Iterator[Span]:
    """Passwords on a command line that no name gives away."""
    if " -" not in text:
        return
    for flag in compiled(_FLAG).finditer(text):
        command = compiled(_END_OF_COMMAND).split(preceding(text, flag.start(), _LONGEST_COMMAND))[-1]
        if span := _after_flag(text, flag[1], flag.end(), command.split()):
            yield span
    for hint, pattern in (("-stdin", _PIPED_PASSWORD), ("sudo -S", _PIPED_PASSWORD), ("htpasswd", _HTPASSWD)):
        if hint in text:
            yield from filter(None, (_password_at(text, found.end()) for found in compiled(pattern).finditer(text)))


def _after_flag(text: str, flag: str, end: int, words: list[str]) -> Span | None:
    """The password that follows a flag, given the words of the command before it."""
    named = (compiled(r"[/`\"'(}]").split(word)[-1].removesuffix(".exe") for word in reversed(words))
    program = next((name for name in named if name in _PROGRAMS), "")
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


def _after_user(text: str, at: int, separator: str) -> Span | None:
    found = compiled(rf"[\"']?([^\s\"'{separator}]{{0,200}}+){separator}(?!, )[\"']?([^\s\"']*+)").match(text, at)
    if not found:
        return None
    part = 2 if found[2] else 1  # with no password, the user's name is a key
    if judging.is_placeholder(found[part]) or (part == 1 and not judging.looks_like_password(found[1])):
        return None
    return *found.span(part), "password"


def _password_at(text: str, at: int, *, must_look_it: bool = False) -> Span | None:
    value = read_value(text, at)
    if not value or judging.is_placeholder(value.text) or compiled(_PORTS).fullmatch(value.text):
        return None
    if not value.is_quoted and (value.text.startswith("-") or value.text in judging.PROSE_WORDS):
        return None
    if must_look_it and ("/" in value.text or not judging.looks_like_password(value.text)):
        return None
    return value.span("password")
