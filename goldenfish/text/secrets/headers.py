"""Credentials in the HTTP headers `Authorization` and `Cookie`. Headers such as `X-Api-Key` are assignments."""

from collections.abc import Iterator

from goldenfish.text.secrets.judging import is_generated, is_placeholder, looks_random
from goldenfish.text.secrets.spans import Span, compiled, places

_CREDENTIAL = r"(?P<credential>[A-Za-z0-9._~+/-]{8,}+=*+)(?![(\[])"
_SCHEMES = "bearer|basic|token|api-?key|api-token|key|bot|oauth|ssws|negotiate|ntlm"
_AFTER_AUTHORIZATION = rf"[\\\"'`\]:=>,( \t]{{1,12}}+f?[\"']?(?P<scheme>(?i:{_SCHEMES})[ \t]{{1,8}})?{_CREDENTIAL}"
_AFTER_BEARER = r"[ \t]{0,8}" + _CREDENTIAL
_AFTER_COOKIE = r"\\?[\"']?[: ][ \\\"']{0,4}((?:[\w.-]{1,100}=[^\s;\"'\\]{0,4000}+;? ?){1,50})"
# Outside a header, "bearer" may be a word of a sentence.
_SHORTEST_LOOSE_BEARER = 12


def header_credentials(text: str, lowered: str) -> Iterator[Span]:
    for at in places(lowered, "authorization"):
        found = compiled(_AFTER_AUTHORIZATION).match(text, at + len("authorization"))
        if found and _is_credential(found["credential"], has_scheme=bool(found["scheme"])):
            yield *found.span("credential"), "authorization"
    for at in places(lowered, "bearer "):
        found = compiled(_AFTER_BEARER).match(text, at + len("bearer "))
        if found and looks_random(found["credential"], _SHORTEST_LOOSE_BEARER) and not is_placeholder(found[1]):
            yield *found.span("credential"), "authorization"
    yield from _cookies(text, lowered)


def _is_credential(value: str, *, has_scheme: bool) -> bool:
    if is_placeholder(value):
        return False
    if not has_scheme:
        return is_generated(value)
    is_a_word = value.isalpha() and value[1:].islower()  # "Authorization: Basic authentication"
    return not is_a_word


def _cookies(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for at in places(lowered, "cookie"):
        if at >= done and (header := compiled(_AFTER_COOKIE).match(text, at + len("cookie"))):
            done = header.end()
            for cookie in compiled(r"=([^\s;]+)").finditer(text, *header.span(1)):
                if is_generated(cookie[1]):
                    yield *cookie.span(1), "cookie"
