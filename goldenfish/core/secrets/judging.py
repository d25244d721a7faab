"""Telling a secret from the other things that follow a secret's name: placeholders, code and ordinary words."""

from goldenfish.core.secrets.names import Name, Value
from goldenfish.core.secrets.spans import MARKER, compiled


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PLACEHOLDERS = _words(
    "none null nil true false yes no undefined empty required optional string boolean number unknown object bytes "
    "password passwd pass pwd pw secret token key value redacted hidden masked missing invalid incorrect expired "
    "unset prompt stdin env str int any text varchar todo tbd n/a"
)
_PROSE_WORDS = _words(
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


def is_prose_word(value: str) -> bool:
    return value in _PROSE_WORDS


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
    if not (value.isdigit() or has_symbol or looks_random(value, _SHORTEST_PASSWORD)):
        return False
    return not is_technical_term(value)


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
    found = compiled(r"[&*!@]?([A-Za-z_]\w{0,30}(?:(?:\??\.|::|->)[A-Za-z_]\w{0,30})*+)(?:([(\[<])|\Z|[,;])").match(
        text
    )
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
