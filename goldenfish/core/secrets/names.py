"""Reading the names that secrets go by, such as `DB_PASSWORD` and `--api-key`, and the values that follow them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from goldenfish.core.secrets.spans import Span, compiled, lower_in_place, places, preceding

# A name is a secret's name if it ends in one of these words, each of which has its label. A new word needs
# its stem in `stems_in` as well.
_LABELS = {
    **dict.fromkeys(("password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw"), "password"),
    **dict.fromkeys(("secret", "secretkeybase", "secretid", "secretstring"), "secret"),
    **dict.fromkeys(("token", "pat", "auth", "credential", "credentials", "creds"), "token"),
    **dict.fromkeys(("key", "sig", "signature"), "key"),
}
_JAPANESE_LABELS = {"パスワード": "password", "トークン": "token", "シークレット": "secret", "キー": "key"}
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

    @property
    def is_flag(self) -> bool:
        return self.text.startswith("-") and not self.text.startswith(("--no-", "--ask-"))

    @property
    def is_variable(self) -> bool:
        """Whether it is written as environment variables are."""
        return self.text.isupper()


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
        if stem == "identified":  # SQL's word for a password
            yield from (Name(text, "password", at, at + len(stem), is_explicit=True) for at in places(lowered, stem))
        elif stem in _JAPANESE_LABELS:
            yield from (_japanese_name(text, stem, at) for at in places(text, stem))
        else:
            yield from filter(None, (_name_at(text, lowered, at) for at in places(lowered, stem)))


def _japanese_name(text: str, word: str, at: int) -> Name:
    is_explicit = word in ("パスワード", "シークレット") or _owner(text, at).lower().endswith(_EXPLICIT_KINDS)
    return Name(text, word, at, at + len(word), is_explicit=is_explicit)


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
    if word == "key":
        is_explicit = owner.endswith(_EXPLICIT_KINDS)
        stands_alone = not previous.isalnum() and previous not in ("_", "-", ".", "?", "&") and not is_capitals
        if not is_explicit and (stands_alone or owner.endswith(_HARMLESS_KEYS)):
            return None
    elif word in ("pass", "pw"):
        is_explicit = owner.endswith(_OWNERS) or (is_capitals and previous == "_")
        if previous.isalpha() and not is_explicit:  # "bypass"
            return None
    elif word in ("sig", "signature"):  # of a signed link
        is_explicit = True
        if previous not in ("?", "&") and not owner.endswith(("&amp;", "x-amz", "x-goog")):
            return None
    elif word == "pat":
        is_explicit = False
        if previous != "_":
            return None
    elif word == "token":
        is_explicit = is_capitals or any(kind in owner.rpartition(" ")[2] for kind in _EXPLICIT_TOKENS)
    else:
        is_explicit = _LABELS[word] != "token" and word != "secretid"
    return Name(text, word, at, end, is_explicit=is_explicit)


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
