"""Secrets that take several lines: private keys, and the data of a Kubernetes Secret."""

from collections.abc import Iterator

from goldenfish.text.secrets.judging import is_placeholder
from goldenfish.text.secrets.spans import Span, compiled

# What may part the lines of a key that was pasted from JSON, source code, a comment or a quotation.
_GAP = r"(?:[\s\"'+,>#]|\\{1,2}[nr])*+"
_HEADER_LINE = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
_FULL_LINE = r"(?:[A-Za-z0-9+/=]|\\/){16,}+"
_SHORT_LINE = r"[A-Za-z0-9+/=.]{1,15}+(?=[\"']?(?:[\r\n]|\\{1,2}[nr]|\Z| ?----[- ]END))"
_BODY = f"(?:{_GAP}(?:{_HEADER_LINE}|{_FULL_LINE}|{_SHORT_LINE}))++"
# The last line is optional, because a log may be cut short.
_ARMOURED_KEY = (
    rf"----[- ]BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?[- ]----{_BODY}"
    rf"(?:{_GAP}----[- ]END [A-Z0-9 ]{{0,50}}[- ]----)?"
)
_PUTTY_KEY = rf"Private-Lines: \d+{_GAP}({_BODY})"

_DATA_BLOCK = r"(?m)^( {0,40})(?:data|stringData):[ \t\r]*+((?:\n\1 .*+)++)"
_DATA_VALUE = r"(?m)^ ++[\w.-]++: ++[\"']?([^\s\"'|>#](?:[^\r\n\"']*[^\s\"'])?)"


def private_keys(text: str) -> Iterator[Span]:
    for found in compiled(_ARMOURED_KEY).finditer(text):
        yield *found.span(), "private-key"
    if "Private-Lines" in text:
        for found in compiled(_PUTTY_KEY).finditer(text):
            yield *found.span(1), "private-key"


def kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value in the data of a Secret, whatever its name. Other documents of the same YAML are left alone."""
    start = 0
    for document in text.split("\n---"):
        if compiled(r"kind: Secret\b").search(document):
            for block in compiled(_DATA_BLOCK).finditer(document):
                for found in compiled(_DATA_VALUE).finditer(document, *block.span(2)):
                    if not is_placeholder(found[1]):
                        yield start + found.start(1), start + found.end(1), "secret"
        start += len(document) + len("\n---")
