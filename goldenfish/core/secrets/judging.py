"""Reading a secret's name, such as `DB_PASSWORD` or `--api-key`, and the value after it, and judging that value.

Most of what follows such a name is no secret, but a placeholder, code or an ordinary word.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from goldenfish.core.secrets import MARKER, Span

# A name is a secret's name if it ends in one of these words, each of which has its label. A new word needs
# its stem in `stems_in` as well.
_LABELS = {
    **dict.fromkeys(("password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw"), "password"),
    **dict.fromkeys(("secret", "secretkeybase", "secretid", "secretstring"), "secret"),
    **dict.fromkeys(("token", "pat", "auth", "credential", "credentials", "creds"), "token"),
    **dict.fromkeys(("key", "sig", "signature"), "key"),
}
_JAPANESE_LABELS = {"パスワード": "password", "トークン": "token", "シークレット": "secret", "キー": "key"}
_EXPLICIT_JAPANESE = ("パスワード", "シークレット")
# What may follow the word, as in `TOKEN_PROD`. Anything else makes another thing of it, as in `password_file`.
_SUFFIXES = ("", "prod", "production", "dev", "staging", "test", "old", "new", "value", "confirmation")
_WORD_OF_ENDING = {word + suffix: word for word in _LABELS for suffix in _SUFFIXES}
_LONGEST_ENDING = 32
_LONGEST_NAME = 60

_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_"
_NAME_CHARACTERS = _WORD_CHARACTERS + "ABCDEFGHIJKLMNOPQRSTUVWXYZ.-"

# Parsers have tokens and maps have keys, so it takes one of these before the word to make the name explicit.
_EXPLICIT_KINDS = (
    *("live", "api", "access", "secret", "private", "priv", "account", "auth", "encryption", "signing", "master"),
    *("license", "subscription", "client", "app", "アクセス"),
)
_EXPLICIT_TOKENS = (*_EXPLICIT_KINDS, "refresh", "bot")
# Keys that only identify something, however random they look.
_HARMLESS_KEYS = (
    *("public", "pub", "publishable", "host", "gpg", "site", "cache", "primary", "foreign", "partition", "sort"),
    *("row", "start", "end", "stop", "split", "object", "s3", "routing", "idempotency", "unique", "lock", "group"),
    *("project", "issue", "hash", "range", "first", "last", "next", "region", "message", "dedup", "mon", "hot"),
)
# Whose password a bare "pass" or "pw" is. Others are as in "first_pass" and "render.pass".
_OWNERS = (
    *("db", "database", "store", "key", "ssh", "require", "user", "admin", "root", "bind", "auth", "proxy", "ftp"),
    *("smtp", "mail", "ldap", "sql", "pg", "postgres", "redis", "mongo"),
)

_QUOTED = r"(?:[buN@](?=[\"']))?(?P<quote>\\?[\"'`])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n\\])){1,4000}+)(?P=quote)"
_BRACKETED = r"「(?P<value>[!-~]{1,200}+)」"

# Punctuation may be part of a password, so it ends a bare value only where something else plainly starts.
_PLAIN_CHARACTER = r"[!#-%(-+\--:=?-\[\]-_a-{}~]"
_NEXT_FIELD = r"[A-Za-z_.-]{1,40}[=:]|[A-Za-z]{1,20} [A-Z][A-Za-z]{1,20}=|amp;|quot;|br\b"
_SEPARATORS = r"(?!&&|\|\|)[,;&|<>]{1,3}+(?=[(\[{$+=~?-]?[\w!@#%^*])"
_INNER_QUOTE = r"(?:[\"'`]|\\(?![nrtux0]))(?=[\w!@#%^*])"
_INNER_PUNCTUATION = f"(?:{_SEPARATORS}|{_INNER_QUOTE})(?!{_NEXT_FIELD})"
_BARE_CHARACTER = f"(?:{_PLAIN_CHARACTER}|{_INNER_PUNCTUATION})"
# A longer value is judged by its start, and removed whole.
_LONGEST_JUDGED = 200


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PLACEHOLDERS = _words(
    "none null nil true false yes no undefined empty required optional string boolean number unknown object bytes "
    "password passwd pass pwd pw secret token key value redacted hidden masked missing invalid incorrect expired "
    "unset prompt stdin env str int any text varchar todo tbd n/a"
)
PROSE_WORDS = _words(
    "a an the this that these those my our their its his her some same not only also whatever what which "
    "is are was be has does will can should must to and or but in on of at by for from with if when as so then instead "
    "flag flags option options argument parameter switch"
)
# Names with a digit in them that describe a secret, as in "the password is sha256 hashed".
_ALGORITHM = (
    r"(?:hmac)?(?:sha|md|ripemd|blake|crc|base|b|utf|ucs|latin|iso|cp|aes|rsa|rc|des|3des|chacha|poly|salsa|pbkdf|argon"
    r"|bcrypt|scrypt|[hrep]s|ed|x|p|secp|pkcs|oauth|ntlmv|tlsv?|sslv?|uuidv?|u?int|rot|rfc|v)"
    r"#?\d{0,5}(?:url|id|sum|gcm|cbc|[abdisy]|[kr]1)?"
)
# As in "k8s-managed" and "2FA-protected".
_COMPOUND_ADJECTIVE = r"[A-Za-z0-9]{2,8}-(?:[a-z]{3,}ed|safe|only|aware|specific|compatible|compliant)"
_MEASURE = r"\d{1,4}\+?(?:bits?|bytes?|chars?|characters?|digits?|days?|hours?|min|[dhms]|%)?"
_CODE_ROOTS = _words("self this os process env config conf cfg settings options opts args params props var local data")
# A name with its attributes, and the bracket that opens a call or a subscript.
_EXPRESSION = r"[&*!@]?([A-Za-z_]\w{0,30}(?:(?:\??\.|::|->)[A-Za-z_]\w{0,30})*+)(?:([(\[<])|\Z|[,;])"
_SECRET_WORDS = ("pass", "pwd", "secret", "token", "key", "cred", "auth")

# The shortest values that count as secrets when nothing else says that they are.
_SHORTEST_PASSWORD = 6
_SHORTEST_KEY = 8
_SHORTEST_JUMBLE = 9
_SHORTEST_GENERATED = 16
# A value this long that starts with a slash is base64 more often than a path.
_SHORTEST_BASE64 = 32
# Hexadecimal is random from this length on, although its runs of digits can be long.
_LONG_HEXADECIMAL = r"[0-9a-fA-F]{24,}"
# Random text changes between capitals, small letters and digits every two characters or so. Names do far less often.
_LONGEST_MEAN_RUN = 2.8
_RUN = r"[A-Z]?[a-z]+|[A-Z]+|\d+"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Elsewhere these are ids, but under a name such as `MAPS_KEY` they are keys.
_KEY_IN_A_VARIABLE = rf"{_UUID}|(?=[A-Za-z]*\d)[A-Za-z0-9]{{24,}}"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A pattern is compiled when it is first needed, since most commands need none of them."""
    return re.compile(pattern, re.ASCII)


def places(text: str, literal: str) -> Iterator[int]:
    """Each index at which `literal` stands in the text."""
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + 1)


def preceding(text: str, at: int, length: int) -> str:
    """Up to `length` characters that come before an index."""
    return text[max(at - length, 0) : at]


def lower_in_place(text: str) -> str:
    """Lower case with every character at its old index. All but ASCII becomes `?`, which is quicker to search."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()


class Name:
    """A secret's name where it stands in a text.

    `word` is the word that makes it one, and `lead` is the text just before the name. A name that `is_explicit` is
    taken at its word. After any other, the value has to look like a secret as well.
    """

    def __init__(self, text: str, word: str, word_start: int, end: int, *, is_explicit: bool) -> None:
        before = preceding(text, word_start, _LONGEST_NAME)
        self.lead = before.rstrip(_NAME_CHARACTERS)
        self.text = before[len(self.lead) :] + text[word_start:end]
        self.word = word
        self.word_start = word_start
        self.end = end
        self.label = _LABELS.get(word) or _JAPANESE_LABELS[word]
        self.is_explicit = is_explicit
        self.is_flag = self.text.startswith("-") and not self.text.startswith(("--no-", "--ask-"))
        self.is_variable = self.text.isupper()  # it is written as environment variables are


def stems_in(text: str, lowered: str) -> list[str]:
    """The words in a text with which the last word of a secret's name can start. `lowered` is it in lower case."""
    stems = [stem for stem in ("pass", "pw", "token", "key", "auth", "secret", "cred") if stem in lowered]
    if "_PAT" in text:  # a personal access token
        stems.append("pat")
    if "=" in text and "sig" in lowered:
        stems.append("sig")
    if "IDENTIFIED" in text or ("'" in text and "identified " in lowered):
        stems.append("identified")
    return stems + [word for word in _JAPANESE_LABELS if word in text]


def secret_names(text: str, stems: Iterable[str]) -> Iterator[Name]:
    """The names of secrets in a text whose last words start with these stems, in no order."""
    lowered = lower_in_place(text)
    for stem in stems:
        for at in places(text if stem in _JAPANESE_LABELS else lowered, stem):
            if stem == "identified":  # SQL's word for a password
                yield Name(text, "password", at, at + len(stem), is_explicit=True)
            elif stem in _JAPANESE_LABELS:
                has_kind = _owner(text, at).lower().endswith(_EXPLICIT_KINDS)
                yield Name(text, stem, at, at + len(stem), is_explicit=has_kind or stem in _EXPLICIT_JAPANESE)
            elif name := _name_at(text, lowered, at):
                yield name


@lru_cache(maxsize=256)
def field_name(field: str) -> Name | None:
    """The secret's name that a key of structured data is, if it is one."""
    names = secret_names(field, [*_LABELS, *_JAPANESE_LABELS]) if stems_in(field, lower_in_place(field)) else ()
    return next((name for name in names if name.end == len(field)), None)


def _owner(text: str, word_start: int) -> str:
    """The text before a name's last word, which says whose secret it is."""
    return preceding(text, word_start, 20).rstrip("_-. ")


def _name_at(text: str, lowered: str, at: int) -> Name | None:
    """The name whose last word starts at an index, unless what is around the word shows it to be something else."""
    rest = lowered[at : at + _LONGEST_ENDING]
    end = at + len(rest) - len(rest.lstrip(_WORD_CHARACTERS))
    purpose_aside = lowered[at:end].partition("_for_")[0]  # "SECRET_KEY_FOR_JOBS"
    if not (word := _WORD_OF_ENDING.get(purpose_aside.rstrip("_0123456789").replace("_", ""))):
        return None
    owner = _owner(lowered, at)
    previous = preceding(text, at, 1)
    is_capitals = text[at:end].isupper()
    is_a_name = word != "pat" or previous == "_"
    if word == "key":
        is_explicit = owner.endswith(_EXPLICIT_KINDS)
        stands_alone = not previous.isalnum() and previous not in ("_", "-", ".", "?", "&") and not is_capitals
        is_a_name = is_explicit or not (stands_alone or owner.endswith(_HARMLESS_KEYS))
    elif word in ("pass", "pw"):
        is_explicit = owner.endswith(_OWNERS) or (is_capitals and previous == "_")
        is_a_name = is_explicit or not previous.isalpha()  # "bypass"
    elif word in ("sig", "signature"):  # of a signed link
        is_a_name = is_explicit = previous in ("?", "&") or owner.endswith(("&amp;", "x-amz", "x-goog"))
    elif word == "token":
        is_explicit = is_capitals or any(kind in owner.rpartition(" ")[2] for kind in _EXPLICIT_TOKENS)
    else:
        is_explicit = _LABELS[word] != "token" and word != "secretid"
    return Name(text, word, at, end, is_explicit=is_explicit) if is_a_name else None


class Value:
    """A value where it stands in a text. Quotes are not part of it."""

    def __init__(self, source: str, start: int, text: str, *, is_quoted: bool) -> None:
        self._source = source
        self.start = start
        self.text = text
        self.end = start + len(text)
        self.is_quoted = is_quoted

    @property
    def rest_of_line(self) -> str:
        return self._source[self.end : self.end + _LONGEST_JUDGED].partition("\n")[0].rstrip("\r")

    def span(self, label: str) -> Span:
        if not self.is_quoted and len(self.text) >= _LONGEST_JUDGED:
            whole = compiled(_BARE_CHARACTER + "++").match(self._source, self.start)
            assert whole
            return self.start, whole.end(), label
        return self.start, self.end, label


def read_value(text: str, at: int) -> Value | None:
    """The value that starts at an index, if one does."""
    opening = text[at : at + 2]
    if "'" in opening or '"' in opening or "`" in opening or opening.startswith("「"):
        pattern = _BRACKETED if opening.startswith("「") else _QUOTED
        if found := compiled(pattern).match(text, at):
            return Value(text, found.start("value"), found["value"], is_quoted=True)
    if opening.startswith(("'", '"')):  # a quote that is never closed
        at += 1
    found = compiled(f"(?={_PLAIN_CHARACTER}){_BARE_CHARACTER}{{1,{_LONGEST_JUDGED}}}+").match(text, at)
    if not found:
        return None
    bare = found[0] if len(found[0]) >= _LONGEST_JUDGED else _without_closing_marks(found[0])
    return Value(text, at, bare, is_quoted=False) if bare else None


def _without_closing_marks(value: str) -> str:
    """A full stop or a closing bracket belongs to the text around the value, unless the value opened the bracket."""
    bare = value.rstrip(".:)]}")
    closing = value[len(bare) : len(bare) + 1]
    opening = {")": "(", "]": "[", "}": "{"}.get(closing)
    return bare + closing if opening and bare.count(opening) > bare.count(closing) else bare


def read_element(text: str, at: int) -> Value | None:
    """The text of an XML element whose opening tag ends at an index."""
    found = compiled(r"\s{0,80}+(?:<!\[CDATA\[)?([^<\r\n]{1,4000}?)(?:\]\]>)?\s{0,80}+</").match(text, at)
    return Value(text, found.start(1), found[1], is_quoted=True) if found else None


def is_secret(name: Name, value: str, *, is_literal: bool) -> bool:
    """`is_literal` says that the value is certainly data, and no variable, type or word of a sentence."""
    if is_placeholder(value):
        return False
    if name.label in ("password", "secret"):
        return _is_password(name, value, is_literal=is_literal and name.is_explicit)
    if name.is_explicit:
        if is_literal:
            return looks_random(value, _SHORTEST_PASSWORD) or (len(value) >= _SHORTEST_KEY and value.isalnum())
        return looks_random(value, _SHORTEST_KEY) and not is_technical_term(value)
    if name.word in ("token", "トークン"):
        shortest = _SHORTEST_KEY if is_literal else _SHORTEST_GENERATED
        return looks_random(value, shortest) and not is_technical_term(value)
    return is_generated(value) or (name.is_variable and compiled(_KEY_IN_A_VARIABLE).fullmatch(value) is not None)


def _is_password(name: Name, value: str, *, is_literal: bool) -> bool:
    is_folder = value.startswith(("/", "~")) or value[1:3] in (":\\", ":/", ":")
    if is_folder and name.text.lower() in ("pwd", "oldpwd"):
        return False
    if name.word == "secretid":  # in Vault a secret, and in AWS the name of one
        return compiled(_UUID).fullmatch(value) is not None
    if not is_literal:
        return looks_like_password(value)
    is_message = value.count(" ") >= 2 and value[0].isupper()  # "Enter your password"
    return not is_message or name.word == "passphrase"


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret, or says where one is kept."""
    lowered = value.lower()
    if lowered in _PLACEHOLDERS or MARKER in value or "..." in value:
        return True
    if lowered.startswith(("<", "{", "***", "#{", "your", "op://", "vault:", "arn:", "env:", "file:")):
        return True
    is_expansion = value.startswith(("$", "%")) and compiled(r".(?:[{(]|\d?\Z|[A-Za-z_][\w:]*%?\Z)").match(value)
    is_masked = not lowered.strip("*.-_•…?#=:, ") or (len(value) > 2 and not lowered.strip("x"))
    is_variable_name = value.isupper() and "_" in value and value.replace("_", "").isalpha()
    return bool(is_expansion) or is_masked or is_variable_name


def is_technical_term(value: str) -> bool:
    """Whether a value names an algorithm, an encoding or a size: `sha256`, `AES-256-GCM`, `base64-encoded`, `8-64`."""
    if value.isdigit():
        return False
    if compiled(_COMPOUND_ADJECTIVE).fullmatch(value):
        return True
    parts = compiled(r"[-_/,]|with").split(value.lower())
    is_term = compiled(f"{_ALGORITHM}|{_MEASURE}").fullmatch
    is_word = compiled(r"[a-z]+ed|only|long|hash|hex|hmac|gcm|cbc|bits?|bytes?|char\w*|digits?|scram|\d{1,4}").fullmatch
    return any(map(is_term, parts)) and all(is_term(part) or is_word(part) for part in parts)


def looks_random(value: str, shortest: int) -> bool:
    """Whether a value mixes digits with other characters, or is long and about half capitals."""
    if len(value) < shortest or " " in value or not value.isascii():
        return False
    if any(map(str.isdigit, value)):
        return not value.isdigit()
    share_of_capitals = sum(map(str.isupper, value)) / len(value)
    return len(value) >= 20 and 0.3 < share_of_capitals < 0.7


def looks_like_password(value: str) -> bool:
    if len(value) < _SHORTEST_PASSWORD or " " in value:
        return False
    has_symbol = any(symbol in value[:-1] for symbol in "!@#")
    return (value.isdigit() or has_symbol or looks_random(value, _SHORTEST_PASSWORD)) and not is_technical_term(value)


def is_generated(value: str) -> bool:
    """Whether a machine plainly drew a value at random. This is a stricter test than `looks_random`."""
    if len(value) < _SHORTEST_GENERATED or not compiled(r"[\w+/=.~%:|!-]+").fullmatch(value):
        return False
    if any(looks_random(digits, _SHORTEST_GENERATED) for digits in compiled(_LONG_HEXADECIMAL).findall(value)):
        return True
    if compiled(_UUID).search(value):
        return False
    letters_and_digits = "".join(compiled(r"[A-Za-z0-9]{6,}").findall(value))
    return looks_random(letters_and_digits, _SHORTEST_GENERATED) and _changes_often(letters_and_digits)


def _changes_often(value: str) -> bool:
    runs = compiled(_RUN).findall(value)
    return sum(map(len, runs)) < _LONGEST_MEAN_RUN * len(runs)


def is_code(value: Value, *, is_shell: bool) -> bool:
    """Whether a bare value is a link, a path, a call, a subscript or an attribute.

    `is_shell` says that it stands where a shell or an environment file has data, so that less counts as code.
    """
    text = value.text
    if "://" in text:
        return True
    if text.startswith(("(", "[", "{", "/", "~/", "./", "../")):
        is_password = is_shell and "/" not in text[1:] and _is_jumbled(text)
        return not is_password and not looks_random(text, _SHORTEST_BASE64)
    found = compiled(_EXPRESSION).match(text)
    if not found:
        return False
    if found[2]:
        return _is_call(value, bracket=found[2], is_shell=is_shell)
    parts = compiled(r"\w+").findall(found[1])
    return len(parts) > 1 and _is_attribute(parts, is_shell=is_shell)


def _is_call(value: Value, bracket: str, *, is_shell: bool) -> bool:
    """A bracket in a password is seldom closed, and one in code seldom has letters right after its end."""
    has_digit = any(map(str.isdigit, value.text))
    if value.text.endswith(bracket) or not (has_digit or is_shell):
        return True
    closing = {"(": r"\)", "[": r"\]", "<": ">"}[bracket]
    is_closed = compiled(closing + r"(?!\w)").search(value.text + value.rest_of_line) is not None
    callee = value.text.partition(bracket)[0]
    return is_closed and ("." in callee or not _is_jumbled(value.text))


def _is_jumbled(value: str) -> bool:
    return looks_random(value, _SHORTEST_JUMBLE) and _changes_often(value)


def _is_attribute(parts: list[str], *, is_shell: bool) -> bool:
    """`settings.DB_PASSWORD` is an attribute, while `Summer.Rain2024` is a password."""
    if parts[0] in _CODE_ROOTS or (parts[-1].isupper() and "_" in parts[-1]):
        return True
    joined = "".join(parts)
    mentions_secret = any(word in joined.lower() for word in _SECRET_WORDS)
    has_digit = any(map(str.isdigit, joined))
    if is_shell:
        return mentions_secret and not has_digit
    ends_in_number = joined[-2:].isdigit()
    return mentions_secret or not (ends_in_number or (has_digit and _changes_often(joined)))
