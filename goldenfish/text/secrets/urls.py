"""Credentials before the `@` of an address. Those in a query string are assignments."""

from collections.abc import Iterator

from goldenfish.text.secrets.judging import is_generated, is_placeholder
from goldenfish.text.secrets.spans import Span, compiled

_USER_AND_PASSWORD = r"://([^\s/:@\"'<>\[]{0,200}+)(?::([^\s/\"'<>]{0,500}))?@[\w\[]"
# Database addresses that have no `://`, or whose password has a slash in it, each after its cue.
_OTHER_ADDRESSES = (
    ("://", r"://\w{1,100}:(?![\d$%{]|port\b)([^\s/@\"'<>]{1,100}/[^\s@\"'<>]{0,100})@[\w.-]+[:/]"),
    ("@tcp(", r":([^\s:\"']{1,200})@tcp\("),
    ("jdbc:oracle:", r"jdbc:oracle:\w{1,10}:\w{1,100}/([^\s@]{1,200})@"),
)


def url_credentials(text: str) -> Iterator[Span]:
    if "://" in text:
        for found in compiled(_USER_AND_PASSWORD).finditer(text):
            user, password = found.groups()
            if is_generated(user):  # git hosts take a token in place of the user's name
                yield *found.span(1), "token"
            if password and not is_placeholder(password) and not _is_host_and_port(user, password):
                yield *found.span(2), "password"
    for cue, pattern in _OTHER_ADDRESSES:
        if cue in text:
            for found in compiled(pattern).finditer(text):
                if not is_placeholder(found[1]):
                    yield *found.span(1), "password"


def _is_host_and_port(user: str, password: str) -> bool:
    """Some logs name a connection as in `tcp://10.0.0.1:61616@38805`."""
    return "." in user and password.isdigit() and len(password) <= len("65535")
