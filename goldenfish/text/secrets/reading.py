"""Reading one value from a text: where it starts and where it ends, in quotes or bare."""

from goldenfish.text.secrets.spans import Span, compiled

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
